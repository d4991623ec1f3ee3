"""COCO JSON: one file of images, annotations and categories."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from detector.base.errors import PedhogError
from detector.base.files.documents import (
    flag,
    four_numbers,
    identifier,
    number,
    objects,
    read_json,
    wrong_value,
)
from detector.io.labels.entries import Entry, Mark, ReadContext, corners, stated_size, turned
from detector.io.labels.labelled import LabelledImage

IMAGE_FOLDER = "images/default"


def read_coco(path: Path, context: ReadContext) -> list[Entry]:
    document = _document(path)
    entries = {}
    for where, image_id, name, image in _images(document, path):
        size = stated_size(image.get("width"), image.get("height"), where)
        entries[image_id] = Entry(where, name, size, label_file=path, image_id=image_id)
    names = {
        identifier(category.get("id"), "id", where): str(category.get("name", category["id"]))
        for where, category in objects(document.get("categories", []), "categories", str(path))
    }
    for where, annotation in objects(document.get("annotations"), "annotations", str(path)):
        image_id = identifier(annotation.get("image_id"), "image_id", where)
        if image_id in entries:
            entries[image_id].marks.append(_mark(annotation, names, where))
        else:  # a file cut down to some of its images often keeps the other annotations
            context.notes.append(f"{where}: box left out: no image has the id {image_id}")
    return list(entries.values())


def read_image_ids(coco_json: str | Path) -> dict[str, int | str]:
    """Each image's id by its `file_name`. Ids are integers unless the file has other strings."""
    path = Path(coco_json)
    return {name: image_id for _, image_id, name, _ in _images(_document(path), path)}


def coco_files(images: Sequence[LabelledImage], label: str) -> Iterator[tuple[str, str]]:
    """The name and text of the label file for images in `IMAGE_FOLDER`, as CVAT lays them out."""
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


def _document(path: Path) -> dict[str, Any]:
    document = read_json(path)
    if not isinstance(document, dict) or "images" not in document:
        raise PedhogError(f"{path}: not a COCO label file: it has no 'images'")
    return document


def _images(
    document: dict[str, Any], path: Path
) -> Iterator[tuple[str, int | str, str, dict[str, Any]]]:
    seen = set()
    for where, image in objects(document["images"], "images", str(path)):
        image_id = identifier(image.get("id"), "id", where)
        if image_id in seen:
            raise PedhogError(f"{where}: an earlier image has the same id, {image_id}")
        seen.add(image_id)
        name = image.get("file_name")
        if not isinstance(name, str):
            raise wrong_value(name, "file_name", "a string", where)
        yield where, image_id, name, image


def _mark(annotation: dict[str, Any], names: dict[int | str, str], where: str) -> Mark:
    category = identifier(annotation.get("category_id"), "category_id", where)
    if names and category not in names:
        raise PedhogError(f"{where}: category_id {category} is not among the categories")
    # Tools write an empty box for an empty mask. That is unusable rather than malformed.
    bbox = [0] * 4 if annotation.get("bbox") == [] else annotation.get("bbox")
    box = corners(*four_numbers(bbox, "bbox", where))
    if isinstance(attributes := annotation.get("attributes"), dict):  # CVAT's
        box = turned(box, number(attributes.get("rotation") or 0, "rotation", where))
    ignored = any(flag(annotation.get(key), key, where) for key in ("iscrowd", "ignore"))
    return Mark(where, names.get(category, str(category)), box, ignored, category)
