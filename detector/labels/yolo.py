"""YOLO text: one file for each image, in a plain folder or as a YAML file describes them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detector.errors import PedhogError
from detector.files.documents import (
    number,
    read_lines,
    read_start,
    read_yaml,
    whole_number,
    wrong_value,
)
from detector.files.folders import find_images, iter_files
from detector.labels.entries import Entry, Mark
from detector.labels.locating import Locator
from detector.labels.splits import SplitChoice, split_word

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_YAML_FILES = ("data.yaml", "dataset.yaml", "config.yaml", "data.yml")


@dataclass(frozen=True)
class _Rows:
    """What a set says about the rows of its label files."""

    names: dict[int, str]
    key_points: bool = False
    """Whether the values after a box are key points, rather than the rest of a polygon."""


def is_label_text(path: Path) -> bool:
    """Whether a file starts as YOLO's rows do: a class, then a share of the image."""
    return path.suffix.lower() == ".txt" and bool(re.match(r"[\d.]+\s+-?[\d.]", read_start(path)))


def read_yolo_yaml(path: Path, splits: SplitChoice, locator: Locator) -> list[Entry]:
    config = _config(path)
    parts = {
        key: value
        for key, value in config.items()
        if key == split_word(key) and value not in ("", "null", "~")
    }
    rows = _yaml_rows(config, path)
    if not parts:
        return read_yolo_folder(path.parent, splits, locator, rows)
    root = locator.find(str(config.get("path", "")), [path.parent])
    homes = [root, path.parent] if root else [path.parent]
    entries = []
    for key in sorted(splits.among(parts)):
        for place in map(str, parts[key] if isinstance(parts[key], list) else [parts[key]]):
            found = path.parent if place in (".", "./") else locator.find(place, homes)
            if found is None:
                raise PedhogError(f"{path}: cannot find the {key} images, {place}")
            if found.is_dir():
                images = find_images(found)
                entries += _entries(images, rows, locator)
                entries += _without_images(_label_files(found, locator), images, locator)
            else:
                entries += _listed_entries(found, homes, rows, locator)
    return entries


def read_yolo_folder(
    folder: Path, splits: SplitChoice, locator: Locator, rows: _Rows | None = None
) -> list[Entry]:
    """`folder` holds the images, the label files, or both."""
    image_folder = _swapped(folder, "labels", "images", locator) or folder
    label_folder = _swapped(folder, "images", "labels", locator) or folder
    label_files = _label_files(label_folder, locator)
    if not label_files:
        raise PedhogError(
            f"{folder}: found no labels in COCO, VOC, YOLO, PASCAL 1.00, imglab or MOT format; "
            "if it has a label file, name that"
        )
    images = splits.files(find_images(image_folder), image_folder)
    chosen = {split_word(str(image.relative_to(image_folder).parent)) for image in images}
    label_files = [
        file
        for file in label_files
        if split_word(str(file.relative_to(label_folder).parent)) in chosen
    ]
    homes = [file.parent for file in label_files[:1]] + [label_folder]
    entries = _entries(images, rows or _rows_near(homes, locator), locator)
    return entries + _without_images(label_files, images, locator)


def _entries(images: list[Path], rows: _Rows, locator: Locator) -> list[Entry]:
    """An image without a label file has no objects."""
    entries = []
    for image in images:
        file = _label_file(image, locator)
        marks = [_mark(line, rows, where) for where, line in read_lines(file)] if file else []
        entries.append(Entry(str(file or image), image.name, image, marks=marks, relative=True))
    return entries


def _listed_entries(listing: Path, homes: list[Path], rows: _Rows, locator: Locator) -> list[Entry]:
    entries = []
    for where, name in read_lines(listing):
        image = locator.find(name, [listing.parent, *homes])
        entries += _entries([image], rows, locator) if image else [Entry(where, name, None)]
    return entries


def _without_images(files: list[Path], images: list[Path], locator: Locator) -> list[Entry]:
    used = {_label_file(image, locator) for image in images}
    return [Entry(str(file), file.stem, None) for file in files if file not in used]


def _label_files(folder: Path, locator: Locator) -> list[Path]:
    files = iter_files(_swapped(folder, "images", "labels", locator) or folder)
    return [file for file in files if file.name not in _NAME_FILES and is_label_text(file)]


def _label_file(image: Path, locator: Locator) -> Path | None:
    name = [f"{image.stem}.txt"]
    labels = _swapped(image.parent, "images", "labels", locator)
    return (labels and locator.below(labels, name)) or locator.below(image.parent, name)


def _swapped(folder: Path, old: str, new: str, locator: Locator) -> Path | None:
    """The folder whose path has `new` for the last `old`, if there is one."""
    parts = [part.lower() for part in folder.parts]
    if old not in parts:
        return None
    index = len(parts) - 1 - parts[::-1].index(old)
    return locator.below(Path(*folder.parts[:index]), [new, *folder.parts[index + 1 :]])


def _mark(line: str, rows: _Rows, where: str) -> Mark:
    kind, *rest = line.split()
    index = whole_number(kind, "the class", where)
    values = [number(value, "a coordinate", where) for value in rest]
    if len(values) >= 6 and len(values) % 2 == 0 and not rows.key_points:  # a polygon
        box = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    elif len(values) >= 4:  # a score or key points may follow
        x, y, width, height = values[:4]
        box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        raise PedhogError(f"{where}: expected a class, then centre x, centre y, width and height")
    if min(box[2:]) > 2:
        raise PedhogError(f"{where}: coordinates should be shares of the image, from 0 to 1")
    return Mark(where, rows.names.get(index, str(index)), box)


def _config(path: Path) -> dict[str, Any]:
    config = read_yaml(path)
    if not isinstance(config, dict):
        raise PedhogError(f"{path}: not a YOLO data file: it has no 'names' or 'train'")
    return {key.lower(): value for key, value in config.items()}


def _yaml_rows(config: dict[str, Any], path: Path) -> _Rows:
    names = config.get("names") or []
    if isinstance(names, str):
        raise wrong_value(names, "names", "a list or a mapping", str(path))
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    by_index = {whole_number(key, "a key of names", str(path)): str(name) for key, name in pairs}
    return _Rows(by_index, "kpt_shape" in config)


def _rows_near(homes: list[Path], locator: Locator) -> _Rows:
    folders = [*homes, *homes[-1].parents[:2]]
    for folder in folders:
        for name in (*_NAME_FILES, *_YAML_FILES):
            if file := locator.below(folder, [name]):
                if name in _YAML_FILES:
                    return _yaml_rows(_config(file), file)
                return _Rows(dict(enumerate(line for _, line in read_lines(file))))
    return _Rows({})
