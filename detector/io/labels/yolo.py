"""YOLO text: a file for each image, in a plain folder or as a YAML or Darknet file lists them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from detector.base.errors import PedhogError
from detector.base.files import documents
from detector.base.files.folders import find_images, is_image, iter_files
from detector.io.labels.labelled import Entry, Mark, ReadContext
from detector.io.labels.locating import Locator, before_upload, folded, path_parts, set_folders
from detector.io.labels.pairing import find_entry_images
from detector.io.labels.splits import split_word
from detector.io.labels.yolo_rows import RowMeanings, read_rows

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_YAML_FILES = ("data.yaml", "dataset.yaml", "config.yaml", "data.yml")
# After a comma or a semicolon it takes a fraction, since MOT's rows begin with a frame and an id.
_FIRST_ROW = re.compile(r"[\d.]+(?:[ \t]+-?[\d.]| *, *-?\d?\.\d| *(?:;|, ) *-?\d?[.,]\d)")


@dataclass(frozen=True)
class _Classes:
    names: dict[int, str]
    have_key_points: bool = False


def is_label_text(path: Path) -> bool:
    """Whether a file starts as YOLO's rows do: a class, then a share of the image."""
    if path.suffix.lower() != ".txt" or path.name in _NAME_FILES:
        return False
    return bool(_FIRST_ROW.match(documents.read_start(path).replace('"', "")))


def read_yolo_yaml(path: Path, context: ReadContext) -> list[Entry]:
    config = _config(path)
    classes, parts = _yaml_classes(config, path), _yaml_parts(config, path, context.locator)
    if not parts:
        return read_yolo_folder(path.parent, context, classes)
    entries = []
    for key in sorted(context.splits.among(parts)):
        for place, found in parts[key].items():
            if found is None:
                raise PedhogError(f"{path}: cannot find the {key} images, {place}")
            if found.is_dir():
                files = list(label_texts(found, context.locator))
                entries += _paired([*find_images(found)], files, context.locator)
            else:
                entries += _listed(found, _homes(config, path, context.locator), context)
    return _with_marks(entries, classes, context)


def describes_a_set(path: Path, locator: Locator) -> bool:
    """Whether any images or lists that a YAML or `.data` file names are there."""
    if path.suffix.lower() == ".data":
        return any(map(split_word, _darknet_files(path, locator)))
    try:
        return any(any(p.values()) for p in _yaml_parts(_config(path), path, locator).values())
    except PedhogError:
        return False


def read_darknet(path: Path, context: ReadContext) -> list[Entry]:
    """The lists and the class names that a `.data` file points to."""
    files = _darknet_files(path, context.locator)
    lists = {key: file for key, file in files.items() if key == split_word(key)}
    classes = _named_classes(files["names"]) if "names" in files else None
    if not lists:
        return read_yolo_folder(path.parent, context, classes)
    return _read_lists(lists, classes, context)


def _darknet_files(path: Path, locator: Locator) -> dict[str, Path]:
    """Those of the files that a `.data` file names which are there."""
    homes, settings = [path.parent, path.parent.parent], documents.read_settings(path)
    found = {key: locator.find(value.partition("#")[0], homes) for key, value in settings.items()}
    return {key: file for key, file in found.items() if key and file and file.is_file()}


def read_yolo_folder(
    folder: Path, context: ReadContext, classes: _Classes | None = None
) -> list[Entry]:
    """`folder` holds the images, the label files, or both."""
    locator, splits = context.locator, context.splits
    image_folder = _swapped(folder, "labels", "images", locator) or folder
    label_folder = _swapped(folder, "images", "labels", locator) or folder
    files = list(iter_files(label_folder))
    label_files = list(filter(is_label_text, files))
    if not label_files:
        return []
    classes = classes or _classes_near(
        [home for home in label_files[0].parents if home.is_relative_to(label_folder)], locator
    )
    if len(lists := {file.stem: file for file in files if _is_split_list(file)}) > 1:
        return _read_lists(lists, classes, context)

    images = splits.files([*find_images(image_folder)], image_folder)
    chosen = {split_word(str(image.parent.relative_to(image_folder))) for image in images}
    words = {file: split_word(str(file.parent.relative_to(label_folder))) for file in label_files}
    label_files = [file for file in label_files if words[file] in chosen]
    entries = _without_strays(_paired(images, label_files, locator), folder, context.notes)
    return _with_marks(entries, classes, context)


def label_texts(folder: Path, locator: Locator) -> Iterator[Path]:
    labels = _swapped(folder, "images", "labels", locator) or folder
    return filter(is_label_text, iter_files(labels))


def _is_split_list(file: Path) -> bool:
    if file.suffix.lower() != ".txt" or file.stem != split_word(file.stem):
        return False
    return is_image(Path(documents.read_start(file).partition("\n")[0].strip()))


def _read_lists(
    lists: Mapping[str, Path], classes: _Classes | None, context: ReadContext
) -> list[Entry]:
    chosen = [lists[key] for key in sorted(context.splits.among(lists))]
    entries = [entry for file in chosen for entry in _listed(file, [], context)]
    classes = classes or _classes_near([chosen[0].parent], context.locator)
    return _with_marks(entries, classes, context)


def _listed(listing: Path, homes: list[Path], context: ReadContext) -> list[Entry]:
    """The images of a list, whose paths start at its own folder or at one of `homes`."""
    lines = {name: where for where, name in documents.read_lines(listing)}
    entries = [Entry(where, name) for name, where in lines.items()]
    for home in dict.fromkeys([listing.parent, *homes]):
        if not any(entry.path for entry in entries):
            for entry in entries:
                entry.label_file = home / listing.name
            find_entry_images(entries, context)
    for entry in entries:
        entry.label_file = entry.path and _label_file(entry.path, context.locator)
    return entries


def _paired(images: list[Path], label_files: list[Path], locator: Locator) -> list[Entry]:
    """An entry for each image, and for each label file whose image is missing."""
    entries = [Entry(str(i), i.name, path=i, label_file=_label_file(i, locator)) for i in images]
    used = {entry.label_file for entry in entries}
    left_over = [file for file in label_files if file not in used]

    # Label Studio renames label files, and other tools have other names for the two folders.
    free = defaultdict(list)
    for entry, image in zip(entries, images, strict=True):
        if not entry.label_file:
            free[set_folders(image), folded(image.stem)].append(entry)
    stems = before_upload([(path_parts(unquote(file.stem)) or ("",))[-1] for file in left_over])
    claims = defaultdict(list)
    for file, stem in zip(left_over, stems, strict=True):
        claims[set_folders(file), folded(stem)].append(file)
    for key, files in claims.items():
        if len(files) == len(free[key]) == 1:
            free[key][0].label_file = files[0]
        else:
            entries += [Entry(str(file), file.stem) for file in files]
    return entries


def _without_strays(entries: list[Entry], top: Path, notes: list[str]) -> list[Entry]:
    """Where the labelled images are all in `images`, pictures elsewhere are not of the set."""
    labelled = {entry.path.parent for entry in entries if entry.path and entry.label_file}
    bare = {entry.path.parent for entry in entries if entry.path} - labelled

    def in_images(folder: Path) -> bool:
        return "images" in (part.lower() for part in folder.parts[len(top.parts) :])

    keep_to_images = bool(labelled) and all(map(in_images, labelled))
    strays = {folder for folder in bare if keep_to_images and not in_images(folder)}
    for folder in sorted(bare):
        fate = "are left out" if folder in strays else "count as having no objects"
        notes.append(f"{folder}: no image here has a label file, so they {fate}")
    return [entry for entry in entries if not entry.path or entry.path.parent not in strays]


def _with_marks(entries: list[Entry], classes: _Classes, context: ReadContext) -> list[Entry]:
    """Read each entry's label file. An image without one has no objects."""
    rows = [read_rows(entry.label_file) if entry.label_file else [] for entry in entries]
    undeclared = [] if classes.have_key_points else [row for own in rows for row in own]
    meanings = RowMeanings(undeclared, context.notes)
    for entry, own in zip(entries, rows, strict=True):
        entry.where, entry.relative = str(entry.label_file or entry.where), True
        entry.label_file = None  # the search for its image is over
        for row in own:
            name = classes.names.get(row.class_index, str(row.class_index))
            entry.marks.append(Mark(row.where, name, meanings.box(row)))
    return entries


def _label_file(image: Path, locator: Locator) -> Path | None:
    folders = [_swapped(image.parent, old, "labels", locator) for old in ("images", "jpegimages")]
    found = (locator.below(f, [f"{image.stem}.txt"]) for f in (*folders, image.parent) if f)
    return next(filter(None, found), None)


def _swapped(folder: Path, old: str, new: str, locator: Locator) -> Path | None:
    """The folder whose path has `new` for the last `old`, if there is one."""
    parts = [part.lower() for part in folder.parts]
    if old not in parts:
        return None
    index = len(parts) - 1 - parts[::-1].index(old)
    return locator.below(Path(*folder.parts[:index]), [new, *folder.parts[index + 1 :]])


def _config(path: Path) -> dict[str, Any]:
    config = documents.read_yaml(path)
    if not isinstance(config, dict):
        raise PedhogError(f"{path}: not a YOLO data file: it has no 'names' or 'train'")
    return {key.lower(): value for key, value in config.items()}


def _homes(config: dict[str, Any], path: Path, locator: Locator) -> list[Path]:
    root = locator.find(str(config.get("path", "")), [path.parent])
    return [root, path.parent] if root else [path.parent]


def _yaml_parts(
    config: dict[str, Any], path: Path, locator: Locator
) -> dict[str, dict[str, Path | None]]:
    """For each split, its folders or lists as they are written, and where they are."""
    homes = _homes(config, path, locator)

    def find(place: str) -> Path | None:
        found = path.parent if place in (".", "./") else locator.find(place, homes)
        # A missing valid/images is not the folder images.
        splits = {folded(part) for part in path_parts(place)[-2:] if part == split_word(part)}
        return found if found and splits <= set(map(folded, found.parts)) else None

    places = {
        key: map(str, value if isinstance(value, list) else [value])
        for key, value in config.items()
        if key and key == split_word(key) and value not in ("", "null", "~")
    }
    return {key: {place: find(place) for place in written} for key, written in places.items()}


def _yaml_classes(config: dict[str, Any], path: Path) -> _Classes:
    names = config.get("names") or []
    if isinstance(names, str):
        raise documents.wrong_value(names, "names", "a list or a mapping", str(path))
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    by_index = {
        documents.whole_number(key, "a key of names", str(path)): str(name) for key, name in pairs
    }
    return _Classes(by_index, "kpt_shape" in config)


def _named_classes(path: Path) -> _Classes:
    return _Classes(dict(enumerate(line for _, line in documents.read_lines(path, comments=False))))


def _classes_near(homes: list[Path], locator: Locator) -> _Classes:
    for folder in (*homes, *homes[-1].parents[:2]):
        for name in (*_NAME_FILES, *_YAML_FILES):
            if file := locator.below(folder, [name]):
                if name in _YAML_FILES:
                    return _yaml_classes(_config(file), file)
                return _named_classes(file)
        if folder in homes and len(others := list(folder.glob("*.names"))) == 1:
            return _named_classes(others[0])
    return _Classes({})
