"""Recognise a label format by a file's ending and a pattern in its start."""

import re
from pathlib import Path

from detector.base.files.documents import read_start, read_text

_NUMBER = r"-?[\d.,]+(?:e[-+]?\d+)?"
_IMAGE = r"\.(?:jpe?g|png|bmp|p[gp]m|tiff?|webp)"
_YAML = {"YOLO": r"(?m)^[ \t\"'{]*names\W*:|^train[ \t]*:[ \t]*\S"}
_OPENCV = {"OpenCV": rf"(?m){_IMAGE}\"?[ \t]+[1-9]\d*(?:(?:[ \t]+-?\d+){{4}})+[ \t]*$"}
_CSV = {
    "Open Images CSV": r"ImageID,Source,LabelName",
    "TensorFlow CSV": r"(?m)^(?=.*x[_ -]?min)(?=.*y[_ -]?max).*(?:file|image|path|frame)",
    "Label Studio CSV": r"annotation_id.*lead_time",
    "VIA": r"region_shape_attributes",
    "RetinaNet CSV": rf"{_IMAGE}(?:,\d+){{4}},",
}
# The first pattern that fits decides.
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
        "Supervisely": r'"classTitle"',
        "VoTT": r'(?s)"asset"\s*:.*"regions"',
        "BDD100K": r'"box2d"',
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
        "KITTI tracking": rf"^\d+ -?\d+ [a-z_]+(?: {_NUMBER}){{14}}",
        "Keras YOLO": rf"{_IMAGE} \d+(?:,\d+){{4}}",
        "WIDER FACE": rf"^\S+{_IMAGE}\n\d+\n\d+ \d+ \d+ \d+",
        **_OPENCV,
    },
    **dict.fromkeys((".yaml", ".yml"), _YAML),
    ".data": {"Darknet": r"(?m)^\s*(?:train|valid|names)\s*="},
    **dict.fromkeys((".csv", ".tsv"), _CSV),
    **dict.fromkeys((".dat", ".info", ".lst"), _OPENCV),
}
_OWN_ENDINGS = {
    **dict.fromkeys((".tfrecord", ".record"), "TFRecord"),
    ".vbb": "Caltech VBB",
    ".odgt": "CrowdHuman",
    ".ndjson": "Labelbox",
}
LABEL_ENDINGS = frozenset({*_SIGNATURES, ".names", ".labels", ".ini"})


def format_of(path: Path) -> str | None:
    """The name of a file's format, whether or not it can be read. Bare YOLO text has none."""
    ending = path.suffix.lower()
    if ending not in _SIGNATURES:
        return _OWN_ENDINGS.get(ending)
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
