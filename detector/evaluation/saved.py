"""Pair a detector's saved results with the labelled images."""

from collections import defaultdict
from itertools import product
from pathlib import Path, PureWindowsPath

import numpy as np

from detector.detections import Detections
from detector.errors import PedhogError
from detector.labels.labelled import LabelledImage, LabelSet
from detector.labels.locating import folded
from detector.results.reading import (
    SavedRecord,
    holds_coco_results,
    read_coco_results,
    read_records,
)

_NOTHING = Detections(np.empty((0, 4)), np.empty(0))


def saved_detections(path: Path, labels: LabelSet, notes: list[str]) -> list[Detections]:
    """The detections of each labelled image. What does not pair up is added to `notes`."""
    if holds_coco_results(path):
        return _by_id(path, labels, notes)
    return _by_name(path, labels.images, notes)


def _by_id(path: Path, labels: LabelSet, notes: list[str]) -> list[Detections]:
    categories = read_coco_results(path)
    if len(categories) > 1 and labels.category_id not in categories:
        raise PedhogError(f"{path}: cannot tell which of its categories is '{labels.label}'")
    if labels.category_id in categories:
        found = categories[labels.category_id]
    else:
        category, found = next(iter(categories.items()), (None, {}))
        if found and labels.category_id is not None:
            notes.append(f"{path}: its only category, {category}, is taken as '{labels.label}'")
    ids = [image.image_id for image in labels.images]
    if unknown := sorted(found.keys() - set(ids), key=str):
        if labels.category_id is None:
            raise PedhogError(
                f"{path}: no image has the id {unknown[0]}; these labels have no ids of their own, "
                f"so their images count from 1 to {len(ids)}. JSON lines go by name instead"
            )
        if len(unknown) == len(found):
            raise PedhogError(f"{path}: none of its image ids is in the labels")
        notes.append(f"{path}: {len(unknown)} of its images are not labelled, and are left out")
    return [found.get(image_id, _NOTHING) for image_id in ids]


def _by_name(path: Path, images: list[LabelledImage], notes: list[str]) -> list[Detections]:
    records = read_records(path)
    paired = _pairs(records, images)
    if not paired:
        raise PedhogError(f"{path}: no record is of a labelled image, such as {images[0].path}")
    if unused := len(records) - len(paired):
        notes.append(f"{path}: {unused} of its images are not labelled, and are left out")
    if absent := [image for image in images if image not in paired]:
        notes.append(
            f"{path}: {len(absent)} labelled images, such as {absent[0].path}, have no record; "
            "their objects count as missed"
        )
    return [_checked(paired[image], image) if image in paired else _NOTHING for image in images]


def _pairs(
    records: list[SavedRecord], images: list[LabelledImage]
) -> dict[LabelledImage, SavedRecord]:
    """Pair equal stems. Where those repeat, the paths that end most alike go together."""
    groups: dict[str, tuple[list[LabelledImage], list[SavedRecord]]] = defaultdict(lambda: ([], []))
    for image in images:
        groups[_stem(str(image.path))][0].append(image)
    for record in records:
        # Frame 0 of a video is the image 000001 of its sequence.
        stem = _stem(record.source) if record.frame is None else str(record.frame + 1)
        groups[stem][1].append(record)

    paired: dict[LabelledImage, SavedRecord] = {}
    for same_images, same_records in groups.values():
        candidates = [(_likeness(*pair), *pair) for pair in product(same_images, same_records)]
        while candidates:
            best, image, record = max(candidates, key=lambda candidate: candidate[0])
            rivals = [c for c in candidates if (c[1] is image) != (c[2] is record) and c[0] == best]
            if rivals:
                _, other_image, other_record = rivals[0]
                raise PedhogError(
                    f"{other_record.where}: this is a second record of {image.path}"
                    if other_image is image
                    else f"{record.where}: this could be of {image.path} or of {other_image.path}"
                )
            paired[image] = record
            candidates = [c for c in candidates if c[1] is not image and c[2] is not record]
    return paired


def _stem(name: str) -> str:
    stem = folded(PureWindowsPath(name).stem)
    return stem.lstrip("0") if stem.isdecimal() else stem


def _likeness(image: LabelledImage, record: SavedRecord) -> tuple[int, bool]:
    """How many folders the two paths end in alike, then whether their endings are equal too."""
    ours, theirs = PureWindowsPath(image.path), PureWindowsPath(record.source)
    same = [a == b for a, b in zip(ours.parts[-2::-1], theirs.parts[-2::-1], strict=False)]
    return [*same, False].index(False), ours.name == theirs.name


def _checked(record: SavedRecord, image: LabelledImage) -> Detections:
    if record.found is None:
        raise PedhogError(f"{record.where}: the detector failed on {record.source}")
    if record.size and record.size != (image.width, image.height):
        raise PedhogError(
            f"{record.where}: its image is {record.size[0]:g}×{record.size[1]:g} pixels, "
            f"but {image.path} is {image.width}×{image.height}"
        )
    return record.found
