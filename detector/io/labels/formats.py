"""Find the label files of a set, recognise their format, and hand them to its reader."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from detector.base.errors import OptionError, PedhogError
from detector.base.files.documents import read_start, read_text
from detector.base.files.folders import is_image, iter_files
from detector.io.labels import json_formats, mot, text_formats, xml_formats, yolo
from detector.io.labels.labelled import Entry, ReadContext
from detector.io.labels.splits import split_word

_READERS: dict[str, Callable[[Path, ReadContext], list[Entry]]] = {
    "COCO": json_formats.read_coco,
    "VOC": xml_formats.read_voc,
    "YOLO": yolo.read_yolo_yaml,
    "Darknet": yolo.read_darknet,
    "PASCAL": text_formats.read_pascal,
    "imglab": xml_formats.read_imglab,
    "MOT": mot.read_mot,
    "CVAT": xml_formats.read_cvat,
    "LabelMe": json_formats.read_labelme,
    "Label Studio": json_formats.read_label_studio,
    "KITTI": text_formats.read_kitti,
    "TensorFlow CSV": text_formats.read_tensorflow_csv,
    "OpenCV": text_formats.read_opencv_info,
}
_NAMES = ", ".join(_READERS)
_YOLO_TEXT = "YOLO text"
# A set often lies beside its conversions. The first of these groups that a folder holds is read.
_PRECEDENCE = (
    ("COCO", "VOC", "YOLO", "PASCAL", "imglab", "MOT"),
    ("Darknet",),
    (_YOLO_TEXT,),
    tuple(_READERS),
)
_FILE_PER_IMAGE = ("VOC", "PASCAL", "LabelMe", "KITTI")
# A file that is named outright and fits no pattern goes to a reader that then says what is wrong.
_BY_ENDING = {".json": "COCO", ".xml": "VOC", ".yaml": "YOLO", ".yml": "YOLO"}
_BY_ENDING |= {".csv": "TensorFlow CSV", ".dat": "OpenCV"}
_NOT_LABELS = ("readme", "license", "licence", text_formats.ADDED_OBJECTS)
_EXPORTS = {
    "Datumaro": "export from CVAT as 'COCO 1.0'",
    "LabelMe XML": "export from CVAT as 'COCO 1.0', or import it there first",
    "Label Studio CSV": "export from Label Studio as 'JSON'",
    "Label Studio video": "label the frames as images, and export as 'JSON'",
    "VIA": "use VIA's 'Export Annotations (COCO format)'",
    "CreateML": "export as Pascal VOC or COCO instead",
}

_NUMBER = r"-?[\d.,]+(?:e[-+]?\d+)?"
_IMAGE = r"\.(?:jpe?g|png|bmp|p[gp]m|tiff?|webp)"
_YAML = {"YOLO": r"(?m)^[ \t\"'{]*names\W*:|^train[ \t]*:[ \t]*\S"}
_OPENCV = {"OpenCV": rf"(?m){_IMAGE}\"?[ \t]+[1-9]\d*(?:(?:[ \t]+-?\d+){{4}})+[ \t]*$"}
_CSV = {
    "Open Images CSV": r"ImageID,Source,LabelName",
    "TensorFlow CSV": r"(?m)^(?=.*x[_ -]?min)(?=.*y[_ -]?max).*(?:file|image|path|frame)",
    "Label Studio CSV": r"annotation_id.*lead_time",
    "VIA": r"region_shape_attributes",
}
# A format is known by its ending and a pattern in its start. The first that fits decides.
_SIGNATURES = {
    ".json": {
        "Label Studio video": r'"videorectangle"|"framesCount"',
        "COCO": r'(?s)^\{.*"(?:images|annotations|categories|licenses)"\s*:\s*\[',
        "LabelMe": r'(?s)^\{.*(?:"shapes"\s*:\s*\[|"imageData"\s*:)',
        "Label Studio": r'(?s)^\[(?=.*(?:"(?:annotations|completions)"\s*:|"annotation_id"))'
        r'(?=.*"(?:result|lead_time|file_upload|data)"\s*:)|^\[(?!.*"predictions").*"original_width"',
        "CreateML": r'(?s)^\[.*"coordinates"\s*:\s*\{',
        "Datumaro": r'(?s)^\{.*"categories"\s*:\s*\{\s*"label"',
        "VIA": r'"_via_|"shape_attributes"',
    },
    ".xml": {
        "LabelMe XML": r"(?s)^(?!.*<bndbox).*<annotation>.*<(?:imagesize|pt)>",
        "VOC": r"<annotation[\s>/]",
        "CVAT": r"<annotations[\s>]",
        "imglab": r"<dataset[\s>]",
    },
    ".txt": {
        "PASCAL": r"(?m)^\s*Image\s+filename\s*:",
        "KITTI": rf"^[^\W\d][\w -]*?(?:[ \t]+{_NUMBER}){{14,15}}[ \t]*(?:\n|$)",
        **_OPENCV,
    },
    **dict.fromkeys((".yaml", ".yml"), _YAML),
    ".data": {"Darknet": r"(?m)^\s*(?:train|valid|names)\s*="},
    **dict.fromkeys((".csv", ".tsv"), _CSV),
    **dict.fromkeys((".dat", ".info", ".lst"), _OPENCV),
}
LABEL_ENDINGS = frozenset({*_SIGNATURES, ".names", ".labels", ".ini"})


def read_entries(path: Path, context: ReadContext) -> list[Entry]:
    if path.name.lower() == "seqinfo.ini" and path.exists():
        path = path.parent
    kind, files = _labels_in(path, context) if path.is_dir() else (_format_of_file(path), [path])
    splits = context.splits
    if context.images and kind in (_YOLO_TEXT, "YOLO", "Darknet"):
        raise OptionError(
            f"{path}: --images does not go with YOLO labels; "
            "put the images beside their label files, or in images/ beside labels/"
        )
    if kind == _YOLO_TEXT:
        return yolo.read_yolo_folder(path, context)
    if kind in ("YOLO", "Darknet"):
        return _READERS[kind](_only(files), context)

    places = [str(file.relative_to(path)) for file in files]
    states_subsets = kind in ("CVAT", "TensorFlow CSV") and not any(map(split_word, places))
    if kind in ("VOC", "KITTI") and path.is_dir():
        files = splits.of_lists(files, path, context.locator)
    elif not states_subsets:
        files = splits.files(files, path, by_file_name=kind not in (*_FILE_PER_IMAGE, "MOT"))
    # Several files side by side are versions of one set, rather than parts of it.
    side_by_side = len({file.parent for file in files}) < len(files)
    if kind in ("COCO", "imglab") or (side_by_side and kind not in _FILE_PER_IMAGE):
        files = [_only(files)]
    entries = [entry for file in files for entry in _READERS[kind](file, context)]
    return _of_subset(entries, context) if states_subsets else entries


def _of_subset(entries: list[Entry], context: ReadContext) -> list[Entry]:
    subsets = {entry.subset for entry in entries}
    if not context.splits.name and not any(map(split_word, subsets)):  # such as CVAT's `default`
        return entries
    chosen = context.splits.among(subsets)
    return [entry for entry in entries if entry.subset in chosen]


def _format_of_file(path: Path) -> str:
    if not path.exists():
        raise PedhogError(f"{path}: no such file or folder")
    kind = format_of(path)
    if not kind and yolo.is_label_text(path):
        raise OptionError(f"{path}: for YOLO labels, name their folder or YAML file")
    if path.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"):
        raise PedhogError(f"{path}: unpack this archive, and name its folder")
    kind = kind or _BY_ENDING.get(path.suffix.lower())
    if kind is None:
        raise PedhogError(f"{path}: not a label file in any of these formats: {_NAMES}")
    if kind not in _READERS:
        raise _not_read(kind, path)
    return kind


def _labels_in(folder: Path, context: ReadContext) -> tuple[str, list[Path]]:
    """The one format to read below `folder`, and its files."""
    files, locator = list(iter_files(folder)), context.locator
    locator.found.update(_of_any_split(files, folder))
    found = defaultdict(list)
    for file in files:
        if kind := format_of(file):
            found[kind].append(file)
    # The repositories of Darknet and YOLO, which people copy, describe sets that are not there.
    found["Darknet"] = [file for file in found["Darknet"] if yolo.describes_a_set(file, locator)]
    if len(yamls := found["YOLO"]) > 1:
        found["YOLO"] = [file for file in yamls if yolo.describes_a_set(file, locator)] or yamls
    # Any table of numbers looks like YOLO text, so beside other labels it must go with an image.
    stems = {file.stem for file in files if is_image(file)}
    is_alone = not any(found[kind] for kind in _READERS)
    if any(is_alone or file.stem in stems for file in yolo.label_texts(folder, locator)):
        found[_YOLO_TEXT] = [folder]
    held = {kind: paths for kind, paths in found.items() if paths}

    groups = ([kind for kind in held if kind in group] for group in _PRECEDENCE)
    kinds = next(filter(None, groups), [])
    if not kinds:
        for kind, paths in held.items():
            raise _not_read(kind, paths[0])
        remedy = "if it has a label file, name that"
        raise PedhogError(f"{folder}: found no labels in any of these formats: {_NAMES}; {remedy}")
    if len(kinds) > 1:
        examples = ", ".join(f"{kind} in {held[kind][0]}" for kind in kinds)
        raise OptionError(f"{folder}: name one of the label formats that it holds: {examples}")
    (kind,) = kinds
    for other in sorted(held.keys() & _READERS.keys() - {kind, "Darknet"}):
        context.notes.append(
            f"{folder}: its {kind} labels are read, and not the {other} ones in {held[other][0]}"
        )
    return kind, _with_damaged(held[kind], kind, files) if kind in _FILE_PER_IMAGE else held[kind]


def _with_damaged(known: list[Path], kind: str, files: list[Path]) -> list[Path]:
    """An empty or damaged file among the good ones fits no pattern, but must not be passed over."""
    places = {(file.parent, file.suffix.lower()) for file in known}
    stems = {file.stem for file in files if is_image(file)}
    stems |= {file.stem for file in known}
    return [
        file
        for file in files
        if (file.parent, file.suffix.lower()) in places
        and not file.name.lower().startswith(_NOT_LABELS)
        and (kind in ("VOC", "PASCAL") or file.stem in stems or file.stem.isdecimal())
    ]


def _of_any_split(files: list[Path], folder: Path) -> list[Path]:
    """What looks like a label file or a labelled image, though this run may not read it."""
    labels = [file for file in files if file.suffix.lower() in LABEL_ENDINGS]
    stems = {file.stem for file in labels if file.suffix.lower() in (".txt", ".xml")}
    homes = {file.parent for file in files}
    in_split = {h for h in homes if any(p == split_word(p) for p in h.relative_to(folder).parts)}
    images = filter(is_image, files)
    return labels + [file for file in images if file.stem in stems or file.parent in in_split]


def _only(files: list[Path]) -> Path:
    # COCO's own download has captions and key points beside the boxes.
    files = [file for file in files if file.name.startswith("instances_")] or files
    if len(files) > 1:
        raise OptionError(f"name one of these label files: {', '.join(map(str, files))}")
    return files[0]


def _not_read(kind: str, path: Path) -> PedhogError:
    remedy = _EXPORTS.get(kind, "convert them to COCO, VOC or YOLO")
    return PedhogError(f"{path}: these are {kind} labels, which pedhog does not read; {remedy}")


def format_of(path: Path) -> str | None:
    """The name of a file's format, whether or not it can be read. Bare YOLO text has none."""
    ending = path.suffix.lower()
    if ending not in _SIGNATURES:
        return None
    start = read_start(path)
    if path.name.lower() == "gt.txt" and not re.search(_OPENCV["OpenCV"], start, re.I):
        return "MOT"
    for name, pattern in _SIGNATURES[ending].items():
        if re.search(pattern, start, re.I) and (name != "COCO" or _lists_images(path, start)):
            return name
    return None


def _lists_images(path: Path, start: str) -> bool:
    """Other files have categories too, such as the notes.json beside Label Studio's YOLO."""
    pattern = re.compile(r'"images"\s*:\s*\[')
    return bool(pattern.search(start) or pattern.search(read_text(path)))
