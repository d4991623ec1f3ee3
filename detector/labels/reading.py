"""Read labelled images of one class, in any format."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from detector.errors import OptionError, PedhogError
from detector.labels.entries import Entry, Mark
from detector.labels.formats import read_entries
from detector.labels.labelled import LabelledImage, LabelSet
from detector.labels.locating import Locator, folded
from detector.labels.splits import Purpose, SplitChoice
from detector.media.images import image_size

_MAX_OVERSIZE = 10
"""A box more than this many times as wide or tall as its image is a mistake."""


def read_labels(
    path: str | Path,
    label: str | None = None,
    split: str | None = None,
    purpose: Purpose = "train",
    *,
    need_pixels: bool = True,
) -> LabelSet:
    """The images at `path` with their boxes of the class `label`.

    An image that is missing, unreadable or of another size than its labels state is left out of
    training, but stops an evaluation, whose figure would otherwise be that of another set.
    Without `need_pixels`, a missing image stays in if its labels state its size.
    """
    # The folders above a label file matter: its images may be there.
    path = Path(os.path.realpath(path)) if ".." in Path(path).parts else Path(path).absolute()
    skipped: list[str] = []
    locator = Locator()
    entries = read_entries(path, SplitChoice(path, split, purpose), locator, skipped)
    chosen = _chosen_class(entries, label, path)
    images, faults = [], []
    for place, entry in enumerate(entries, 1):
        try:
            size = _checked_size(entry, need_pixels, skipped)
        except PedhogError as error:
            faults.append(str(error))
            continue
        boxes, ignored = _boxes(entry, folded(chosen.label or ""), size, skipped)
        image_id = place if entry.image_id is None else entry.image_id
        images.append(
            LabelledImage(entry.path or Path(entry.name), *size, boxes, ignored, image_id)
        )
    if faults and (purpose == "evaluate" or not images):
        raise PedhogError(f"{faults[0]} ({len(faults)} of {len(entries)} images are unusable)")
    skipped += [f"{fault}; image left out" for fault in faults]
    if not any(len(image.boxes) for image in images):
        raise PedhogError(f"{path}: no box of '{chosen.label}' is usable: {skipped[-1]}")
    files = (path, *locator.found, *(entry.path for entry in entries if entry.path))
    return LabelSet(images, chosen.label or "", skipped, chosen.category_id, len(faults), files)


def _chosen_class(entries: list[Entry], label: str | None, path: Path) -> Mark:
    """The first box of the class to read."""
    counts: Counter[str] = Counter()
    first: dict[str, Mark] = {}
    for mark in (mark for entry in entries for mark in entry.marks):
        if mark.label is not None and not mark.ignored:
            counts[name := folded(mark.label)] += 1
            first.setdefault(name, mark)
    if not first:
        raise PedhogError(f"{path}: there are no labelled objects, other than ignored ones")
    if label is None and len(first) == 1:
        return first.popitem()[1]
    if label is not None and folded(label) in first:
        return first[folded(label)]
    problem = "it has several classes" if label is None else f"it has no class '{label}'"
    classes = ", ".join(f"{first[name].label} ({count})" for name, count in counts.most_common())
    raise OptionError(f"{path}: {problem}; choose one with --label: {classes}")


def _checked_size(entry: Entry, need_pixels: bool, skipped: list[str]) -> tuple[int, int]:
    if entry.path is None:
        missing = f"{entry.where}: cannot find the image {entry.name}"
        if need_pixels or entry.size is None or not all(0 < side < 2**31 for side in entry.size):
            raise PedhogError(missing)
        skipped.append(f"{missing}; its labels count all the same")
        return round(entry.size[0]), round(entry.size[1])
    width, height = image_size(entry.path)
    if entry.size in (None, (width, height)):
        return width, height
    stated = "{:g}×{:g}".format(*entry.size or ())
    hint = ", so they may predate its EXIF rotation" if entry.size == (height, width) else ""
    raise PedhogError(
        f"{entry.where}: {entry.path} is {width}×{height} pixels, but the labels say {stated}{hint}"
    )


def _boxes(
    entry: Entry, label: str, size: tuple[int, int], skipped: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The usable boxes that count, and those that are ignored."""
    scale = size * 2 if entry.relative else (1, 1, 1, 1)
    counting: list[list[float]] = []
    ignored: list[list[float]] = []
    for mark in entry.marks:
        if mark.label is None or folded(mark.label) == label:
            box = [edge * factor for edge, factor in zip(mark.box, scale, strict=True)]
            if fault := _box_fault(box, *size):
                skipped.append(f"{mark.where}: box left out: {fault}")
            else:
                (ignored if mark.ignored else counting).append(box)
    return np.array(counting, float).reshape(-1, 4), np.array(ignored, float).reshape(-1, 4)


def _box_fault(box: list[float], width: int, height: int) -> str | None:
    x0, y0, x1, y1 = box
    if not np.isfinite(box).all():
        return "a coordinate is not finite"
    if x1 - x0 < 1 or y1 - y0 < 1:
        return "it is less than a pixel wide or tall"
    if x1 <= 0 or y1 <= 0 or x0 >= width or y0 >= height:
        return "it lies outside the image"
    if x1 - x0 > _MAX_OVERSIZE * width or y1 - y0 > _MAX_OVERSIZE * height:
        return "it is far larger than the image"
    return None
