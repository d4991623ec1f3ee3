"""dlib's imglab XML: one file for all images."""

from pathlib import Path
from xml.etree.ElementTree import Element

from detector.base.errors import PedhogError
from detector.base.files.documents import flag, number, read_xml
from detector.io.labels.entries import Entry, Mark, ReadContext, corners, stated_size


def read_imglab(path: Path, context: ReadContext) -> list[Entry]:
    entries = []
    for index, image in enumerate(read_xml(path).findall("images/image"), 1):
        where = f"{path}, image {index}"
        name = image.get("file")
        if not name:
            raise PedhogError(f"{where}: file is missing")
        size = stated_size(image.get("width"), image.get("height"), where)
        marks = [_mark(box, f"{where}, box {n}") for n, box in enumerate(image.findall("box"), 1)]
        entries.append(Entry(where, name, size, marks, label_file=path))
    return entries


def _mark(box: Element, where: str) -> Mark:
    values = [number(box.get(key), key, where) for key in ("left", "top", "width", "height")]
    ignored = any(flag(box.get(key), key, where) for key in ("ignore", "difficult"))
    label = box.findtext("label", "").strip() or (None if ignored else "object")
    return Mark(where, label, corners(*values), ignored)
