"""Tell a label format from its files, and hand them to its reader."""

import re
from collections import defaultdict
from pathlib import Path

from detector.errors import OptionError, PedhogError
from detector.files.documents import read_start
from detector.files.folders import iter_files
from detector.labels.coco import read_coco
from detector.labels.entries import Entry
from detector.labels.imglab import read_imglab
from detector.labels.locating import Locator
from detector.labels.mot import read_mot
from detector.labels.pascal import ADDED_OBJECTS, read_pascal
from detector.labels.splits import SplitChoice
from detector.labels.voc import files_of_split, read_voc
from detector.labels.yolo import is_label_text, read_yolo_folder, read_yolo_yaml

# By ending, each format and a pattern in the start of its files. A file that is named outright
# and has no such pattern goes to the first format, whose reader then says what is wrong.
_YAML = {"YOLO": r"(?m)^\W*(names|train)\W*:"}
_SIGNS = {
    ".json": {"COCO": r'(?s)^\{.*"(images|annotations|categories|licenses)"\s*:\s*\['},
    ".xml": {"VOC": r"<annotation[\s>/]", "imglab": r"<dataset[\s>]"},
    ".txt": {"PASCAL": r"(?m)^\s*Image\s+filename\s*:"},
    ".yaml": _YAML,
    ".yml": _YAML,
}
_NOT_LABELS = ("readme", "license", "licence", ADDED_OBJECTS)


def read_entries(
    path: Path, splits: SplitChoice, locator: Locator, skipped: list[str]
) -> list[Entry]:
    if path.name.lower() == "seqinfo.ini" and path.exists():
        path = path.parent
    if path.is_dir():
        kind, files = _labels_in(path)
        locator.found.update(files)
        if not files:
            return read_yolo_folder(path, splits, locator)
        if kind == "VOC":
            files = files_of_split(files, path, splits, locator)
        elif kind != "YOLO":
            files = splits.files(files, path, by_file_name=kind in ("COCO", "imglab"))
    else:
        kind, files = _format_of_file(path), [path]
        if kind != "YOLO":
            splits.among([])

    match kind:
        case "COCO":
            return read_coco(_only(files), locator, skipped)
        case "imglab":
            return read_imglab(_only(files), locator)
        case "YOLO":
            return read_yolo_yaml(_only(files), splits, locator)
        case "VOC":
            return [read_voc(file, locator) for file in files]
        case "MOT":
            return [entry for file in files for entry in read_mot(file, locator)]
        case _:
            return read_pascal(files, locator)


def _recognised(path: Path) -> str | None:
    if path.name.lower() == "gt.txt":
        return "MOT"
    signs = _SIGNS.get(path.suffix.lower(), {})
    start = read_start(path) if signs else ""
    return next((kind for kind, sign in signs.items() if re.search(sign, start, re.I)), None)


def _format_of_file(path: Path) -> str:
    if not path.exists():
        raise PedhogError(f"{path}: no such file or folder")
    if kind := _recognised(path):
        return kind
    if is_label_text(path):
        raise OptionError(f"{path}: for YOLO labels, name their folder or YAML file")
    if path.suffix.lower() not in _SIGNS:
        raise PedhogError(f"{path}: not a COCO, VOC, YOLO, PASCAL 1.00, imglab or MOT label file")
    return next(iter(_SIGNS[path.suffix.lower()]))


def _labels_in(folder: Path) -> tuple[str, list[Path]]:
    """The one format below `folder`, and its files. Bare YOLO text does not count here."""
    files = list(iter_files(folder))
    found = defaultdict(list)
    for file in files:
        if kind := _recognised(file):
            found[kind].append(file)
    if len(found) > 1:
        examples = ", ".join(f"{kind} in {paths[0]}" for kind, paths in found.items())
        raise OptionError(f"{folder}: name one of the label formats that it holds: {examples}")
    kind, known = next(iter(found.items()), ("", []))
    if kind not in ("VOC", "PASCAL"):
        return kind, known
    # A damaged file among the good ones shows no sign of its format, but must not be passed over.
    places = {(file.parent, file.suffix.lower()) for file in known}
    return kind, [
        file
        for file in files
        if (file.parent, file.suffix.lower()) in places
        and not file.name.lower().startswith(_NOT_LABELS)
    ]


def _only(files: list[Path]) -> Path:
    # COCO's own download has captions and key points beside the boxes.
    files = [file for file in files if file.name.startswith("instances_")] or files
    if len(files) > 1:
        raise OptionError(f"name one of these label files: {', '.join(map(str, files))}")
    return files[0]
