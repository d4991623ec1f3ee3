"""Pair a detector's saved results with the labelled images."""

from collections import defaultdict
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.base.files.documents import read_start, stream_lines
from detector.io.labels.labelled import LabelledImage, LabelSet
from detector.io.labels.locating import IMAGE_FOLDERS, folded
from detector.io.records.reading import json_records, read_coco_results
from detector.io.records.record import Failure, Record

SavedRecord = Record | Failure
_NOTHING = Detections(np.empty((0, 4)), np.empty(0))
_FRAME_FOLDERS = ("img1", "frames", *IMAGE_FOLDERS)


class _Name(NamedTuple):
    stem: str
    folders: tuple[str, ...]
    """From the innermost out."""
    file: str = ""


def saved_detections(path: Path, labels: LabelSet, notes: list[str]) -> list[Detections]:
    """The detections of each labelled image. What does not pair up is added to `notes`."""
    if read_start(path).startswith("["):  # COCO results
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
    records = list(json_records(stream_lines(path)))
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
    """Pair equal stems or frames. Where those repeat, the paths that end most alike win."""
    paired: dict[LabelledImage, SavedRecord] = {}
    stills = [(_name(record.source), record) for record in records if record.frame is None]
    _pair_alike([(_name(str(image.path)), image) for image in images], stills, paired)

    # A video is called after its sequence, as in door.mp4, or lies in it, as in door/video.mp4.
    frames = [(_frame_name(image), image) for image in images if image not in paired]
    sequences = {name.folders[:1] for name, _ in frames}
    moving: list[tuple[_Name, SavedRecord]] = []
    for record in records:
        if record.frame is not None:
            own, video = (PureWindowsPath(record.source).stem,), _name(record.source)
            folders = own + video.folders if own in sequences else video.folders
            moving.append((_Name(str(record.frame + 1), folders), record))
    _pair_alike(frames, moving, paired)
    return paired


def _pair_alike(
    images: list[tuple[_Name, LabelledImage]],
    records: list[tuple[_Name, SavedRecord]],
    paired: dict[LabelledImage, SavedRecord],
) -> None:
    """First by the most folders that any could share, then by fewer; each time by ending first."""
    deepest = min(
        max((len(name.folders) for name, _ in named), default=0) for named in (images, records)
    )
    for depth, by_file in product(range(deepest, -1, -1), (True, False)):
        alike, used = _grouped(images, depth, by_file), set()
        for key, (record, *more_records) in _grouped(records, depth, by_file).items():
            if not (paths := [str(image.path) for image in alike[key][:2]]):
                continue
            if more_records:
                raise PedhogError(f"{more_records[0].where}: this is a second record of {paths[0]}")
            if len(paths) > 1:
                raise PedhogError(f"{record.where}: this could be of {' or of '.join(paths)}")
            paired[alike[key][0]] = record
            used.add(record.where)
        images = [(name, image) for name, image in images if image not in paired]
        records = [(name, record) for name, record in records if record.where not in used]


def _grouped(named: list[tuple[_Name, Any]], depth: int, by_file: bool) -> defaultdict[tuple, list]:
    groups = defaultdict(list)
    for name, item in named:
        if len(name.folders) >= depth:
            groups[name.stem, name.folders[:depth], by_file and name.file].append(item)
    return groups


def _name(text: str) -> _Name:
    path = PureWindowsPath(text)
    stem = folded(path.stem)
    return _Name(stem.lstrip("0") if stem.isdecimal() else stem, path.parts[-2::-1], path.name)


def _frame_name(image: LabelledImage) -> _Name:
    """Frame 0 of a video is the image 000001 of its sequence, unless the labels say which."""
    stem, folders, _ = _name(str(image.path))
    inner = folders[1:] if folders and folders[0] in _FRAME_FOLDERS else folders
    return _Name(stem if image.frame is None else str(image.frame + 1), inner)


def _checked(record: SavedRecord, image: LabelledImage) -> Detections:
    if isinstance(record, Failure):
        raise PedhogError(f"{record.where}: the detector failed on {record.source}")
    if record.width and (record.width, record.height) != (image.width, image.height):
        raise PedhogError(
            f"{record.where}: its image is {record.width}×{record.height} pixels, "
            f"but {image.path} is {image.width}×{image.height}"
        )
    return record.found[~np.isnan(record.found.scores)]  # a filled-in box has no score to rank by
