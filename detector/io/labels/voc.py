"""Pascal VOC XML: one file for each image."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from detector.base.errors import PedhogError
from detector.base.files.documents import flag, number, read_xml, text_value
from detector.io.labels.entries import (
    Entry,
    Mark,
    ReadContext,
    from_inclusive,
    image_names,
    stated_size,
    turned,
)
from detector.io.labels.labelled import LabelledImage

IMAGE_FOLDER = "JPEGImages"

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(path: Path, context: ReadContext) -> list[Entry]:
    root = read_xml(path)
    if root.tag != "annotation":
        raise PedhogError(
            f"{path}: not a VOC, CVAT or imglab label file: it starts with <{root.tag}>"
        )
    where = str(path)
    stated = [name for tag in ("filename", "path") if (name := root.findtext(tag, "").strip())]
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"), where)
    marks = [
        _mark(element, f"{where}, object {index}")
        for index, element in enumerate(root.findall("object"), 1)
    ]
    name, spellings = stated[0] if stated else path.stem, image_names(path, *stated)
    return [Entry(where, name, size, marks, label_file=path, spellings=spellings)]


def voc_files(images: Sequence[LabelledImage], label: str) -> Iterator[tuple[str, str]]:
    """The name and text of each label file for images in `IMAGE_FOLDER`, as CVAT lays them out."""
    for image in images:
        root = _filled(Element("annotation"), folder=IMAGE_FOLDER, filename=image.path.name)
        _filled(SubElement(root, "size"), width=image.width, height=image.height, depth=3)
        for x0, y0, x1, y1 in image.boxes.round().astype(int).tolist():
            shape = _filled(SubElement(root, "object"), name=label, truncated=0, difficult=0)
            _filled(SubElement(shape, "bndbox"), xmin=x0 + 1, ymin=y0 + 1, xmax=x1, ymax=y1)
        indent(root)
        yield f"Annotations/{image.path.stem}.xml", tostring(root, "unicode") + "\n"
    yield "ImageSets/Main/default.txt", "".join(f"{image.path.stem}\n" for image in images)
    yield "labelmap.txt", f"background:0,0,0::\n{label}:128,0,0::\n"


def _mark(element: Element, where: str) -> Mark:
    label = text_value(element.findtext("name"), "name", where)
    box = from_inclusive(*(number(element.findtext(f"bndbox/{e}"), e, where) for e in _EDGES))
    rotation = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's
    difficult = flag(element.findtext("difficult"), "difficult", where)
    return Mark(where, label, turned(box, number(rotation or 0, "rotation", where)), difficult)


def _filled(parent: Element, **children: object) -> Element:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
    return parent
