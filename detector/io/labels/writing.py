"""Write a labelled set as COCO, YOLO or VOC, laid out as CVAT imports them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import yaml

from detector.io.labels.labelled import LabelledImage


def _coco_files(images: Sequence[LabelledImage], label: str) -> Iterator[tuple[str, str]]:
    listed, annotations = [], list[dict[str, object]]()
    for image_id, image in enumerate(images, 1):
        size = {"width": image.width, "height": image.height}
        listed.append({"id": image_id, "file_name": image.path.name, **size})
        for x0, y0, x1, y1 in image.boxes.tolist():
            ids = {"id": len(annotations) + 1, "image_id": image_id, "category_id": 1}
            bbox = [round(value, 1) for value in (x0, y0, x1 - x0, y1 - y0)]
            shape = {"bbox": bbox, "area": round(bbox[2] * bbox[3], 1), "segmentation": []}
            annotations.append({**ids, **shape, "iscrowd": 0})
    document = {
        "info": {"description": "Boxes proposed by a pedhog model"},
        "licenses": [],
        "categories": [{"id": 1, "name": label, "supercategory": ""}],
        "images": listed,
        "annotations": annotations,
    }
    yield "annotations/instances_default.json", json.dumps(document) + "\n"


def _yolo_files(images: Sequence[LabelledImage], label: str) -> Iterator[tuple[str, str]]:
    """For images in `images/train` and `images/val`."""
    lists: dict[str, str] = defaultdict(str)
    for image in images:
        shares = image.boxes / ([image.width, image.height] * 2)
        rows = (
            f"0 {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n"
            for x0, y0, x1, y1 in shares.tolist()
        )
        subset = image.path.parent.name
        lists[subset] += f"./images/{subset}/{image.path.name}\n"
        yield f"labels/{subset}/{image.path.stem}.txt", "".join(rows)
    yield from ((f"{subset}.txt", text) for subset, text in lists.items())
    yield "classes.txt", f"{label}\n"
    val = "val.txt" if "val" in lists else "train.txt"  # Ultralytics needs an image in each
    # Without `path`, Ultralytics starts at this file. It takes "." for the working folder.
    yield "data.yaml", yaml.safe_dump({"train": "train.txt", "val": val, "names": {0: label}})


def _voc_files(images: Sequence[LabelledImage], label: str) -> Iterator[tuple[str, str]]:
    for image in images:
        root = _filled(Element("annotation"), folder="JPEGImages", filename=image.path.name)
        _filled(SubElement(root, "size"), width=image.width, height=image.height, depth=3)
        for x0, y0, x1, y1 in image.boxes.round().astype(int).tolist():
            shape = _filled(SubElement(root, "object"), name=label, truncated=0, difficult=0)
            _filled(SubElement(shape, "bndbox"), xmin=x0 + 1, ymin=y0 + 1, xmax=x1, ymax=y1)
        indent(root)
        yield f"Annotations/{image.path.stem}.xml", tostring(root, "unicode") + "\n"
    yield "ImageSets/Main/default.txt", "".join(f"{image.path.stem}\n" for image in images)
    yield "labelmap.txt", f"background:0,0,0::\n{label}:128,0,0::\n"


def _filled(parent: Element, **children: object) -> Element:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
    return parent


WRITERS = {
    "coco": ("images/default", _coco_files),
    "yolo": ("images/train", _yolo_files),
    "voc": ("JPEGImages", _voc_files),
}
"""Each format's folder of images, and what gives the name and text of each label file."""
