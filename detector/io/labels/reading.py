"""Read labelled images of one class, in any format."""

import os
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from detector.base.errors import OptionError, PedhogError
from detector.base.wording import printable
from detector.io.labels.formats import read_entries
from detector.io.labels.labelled import Entry, LabelledImage, LabelSet, Mark, ReadContext
from detector.io.labels.locating import folded, path_parts
from detector.io.labels.pairing import find_entry_images
from detector.io.labels.splits import Purpose, SplitChoice
from detector.io.media.images import image_size, is_stored_sideways

_MAX_OVERSIZE = 10  # a box more than this many times as wide or tall as its image is a mistake
_SIZE_TOLERANCE = 0.01  # a stated size may be off by this share, which moves no box by more
_FAULTS_SHOWN = 3  # how many unusable images a message names


def read_labels(
    path: str | Path,
    label: str | None = None,
    split: str | None = None,
    purpose: Purpose = "train",
    *,
    need_pixels: bool = True,
    images: str | Path | None = None,
    model_label: str | None = None,
) -> LabelSet:
    """The images at `path` with their boxes of the class `label`, or else of `model_label`.

    An image that is missing, unreadable or of another size than its labels state is left out of
    training, but stops an evaluation, whose figure would otherwise be that of another set.
    Without `need_pixels`, a missing image stays in if its labels state its size. `images` is
    the folder that holds them, if it is none of the usual ones.
    """
    # The folders above a label file matter: its images may be there.
    path = Path(os.path.realpath(path)) if ".." in Path(path).parts else Path(path).absolute()
    folder = None if images is None else Path(os.path.realpath(images))
    if folder and not folder.is_dir():
        raise PedhogError(f"{images}: no such folder")
    context = ReadContext(SplitChoice(path, split, purpose), images=folder)
    entries, notes = read_entries(path, context), context.notes
    find_entry_images(entries, context)
    chosen = _chosen_class(entries, label, model_label, path, notes)
    name = printable(chosen.label or "")
    claims = defaultdict(list)  # the entries that came to one image, however it is spelled
    for entry in entries:
        claims[entry.path and os.path.normpath(entry.path)].append(entry)
    usable, faults = [], []
    for place, entry in enumerate(entries, 1):
        try:
            if entry.path and _is_a_repeat(entry, claims[os.path.normpath(entry.path)], notes):
                continue
            size = _checked_size(entry, need_pixels, notes)
        except PedhogError as error:
            faults.append(str(error))
            continue
        boxes, ignored = _boxes(entry, folded(chosen.label or ""), size, notes)
        image_id = place if entry.image_id is None else entry.image_id
        file = entry.path or _stand_in(entry)
        usable.append(LabelledImage(file, *size, boxes, ignored, image_id, entry.frame))
    if faults and (purpose == "evaluate" or not usable):
        listed = "; ".join(faults[:_FAULTS_SHOWN])
        message = f"{listed} ({len(faults)} of {len(entries)} images are unusable)"
        if folder and not any(entry.path for entry in entries):
            message += f"; none is in {images}"
        elif not any(entry.path or entry.relative for entry in entries):
            message += "; name their folder with --images"
        raise PedhogError(message)
    notes += [f"{fault}; image left out" for fault in faults]
    if not any(len(image.boxes) for image in usable):
        raise PedhogError(f"{path}: no box of '{name}' is usable: {notes[-1]}")
    files = (path, *context.locator.found, *(entry.path for entry in entries if entry.path))
    skipped = [printable(note) for note in notes]
    return LabelSet(usable, name, skipped, chosen.category_id, len(faults), files)


def _chosen_class(
    entries: list[Entry], label: str | None, model_label: str | None, path: Path, notes: list[str]
) -> Mark:
    """The first box of the class to read."""
    counts: Counter[str] = Counter()
    first: dict[str, Mark] = {}
    for mark in (mark for entry in entries for mark in entry.marks):
        if mark.label is not None and mark.box and not mark.ignored:
            counts[name := folded(printable(mark.label))] += 1
            first.setdefault(name, mark)
    if not first:
        hint = f": {notes[-1]}" if notes else ""
        raise PedhogError(f"{path}: there are no labelled objects, other than ignored ones{hint}")
    if label is None and len(first) == 1:
        return first.popitem()[1]
    wanted = model_label if label is None else label
    if wanted is not None and folded(wanted) in first:
        return first[folded(wanted)]
    problem = "it has several classes" if label is None else f"it has no class '{label}'"
    classes = ", ".join(f"{first[name].label} ({count})" for name, count in counts.most_common())
    if "\\x" in (classes := printable(classes)):
        classes += ". The file that names them is not UTF-8: save it as UTF-8 to see the names"
    raise OptionError(f"{path}: {problem}; choose one with --label: {classes}")


def _is_a_repeat(entry: Entry, claims: list[Entry], notes: list[str]) -> bool:
    """Whether an earlier entry says the same of the image. Entries that disagree are unusable."""
    first, last = claims[0], claims[-1]
    for other in (first, last, *claims[1:2]):
        if other.marks != entry.marks:
            raise PedhogError(
                f"{entry.where}: its image, {entry.path}, has other labels in {other.where}"
            )
    if entry is not first:
        notes.append(f"{entry.where}: left out, as it repeats {first.where}")
    return entry is not first


def _stand_in(entry: Entry) -> Path:
    """A path for an image that is not there, by which saved detections can be paired with it."""
    if entry.frame is None:
        return Path(*path_parts(entry.name))
    folder = Path(entry.where).parent
    return (folder.parent if folder.name == "gt" else folder) / f"frame {entry.frame + 1}"


def _checked_size(entry: Entry, need_pixels: bool, notes: list[str]) -> tuple[int, int]:
    if entry.path is None:
        missing = f"{entry.where}: cannot find the image {entry.name}"
        if need_pixels or entry.size is None or not all(0 < side < 2**31 for side in entry.size):
            raise PedhogError(missing)
        notes.append(f"{missing}; its labels count all the same")
        return round(entry.size[0]), round(entry.size[1])
    size = width, height = image_size(entry.path)
    if entry.size is None or entry.size == size:
        return size
    stated = "{:g}×{:g}".format(*entry.size)
    message = f"{entry.where}: {entry.path} is {width}×{height} pixels, but the labels say {stated}"
    ends = (mark.box[2:] for mark in entry.marks if mark.box)
    if np.allclose(entry.size, size, rtol=0, atol=max(2, _SIZE_TOLERANCE * min(size))):
        notes.append(f"{message}; its boxes are taken as they are")
    elif entry.size != (height, width) or not is_stored_sideways(entry.path):
        raise PedhogError(message)
    # Some tools show the upright image, but copy the size from its header.
    elif entry.relative or all(max(x / width, y / height) <= 1 + _SIZE_TOLERANCE for x, y in ends):
        notes.append(f"{message}, as before its EXIF rotation; its boxes are taken as upright")
    else:
        raise PedhogError(f"{message}, and their boxes predate its EXIF rotation too")
    return size


def _boxes(
    entry: Entry, label: str, size: tuple[int, int], notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The usable boxes that count, and those that are ignored."""
    scale = size * 2 if entry.relative else (1, 1, 1, 1)
    counting: list[list[float]] = []
    ignored: list[list[float]] = []
    for mark in entry.marks:
        if mark.label is None or folded(mark.label) == label:
            box = [edge * factor for edge, factor in zip(mark.box or (), scale, strict=False)]
            if fault := _box_fault(box, *size):
                notes.append(f"{mark.where}: box left out: {fault}")
            else:
                (ignored if mark.ignored else counting).append(box)
    return np.array(counting, float).reshape(-1, 4), np.array(ignored, float).reshape(-1, 4)


def _box_fault(box: list[float], width: int, height: int) -> str | None:
    if not box:
        return "it is a point, a line or another shape without bounds"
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
