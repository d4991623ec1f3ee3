"""Labels in JSON: COCO, LabelMe and Label Studio."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from detector.base.errors import PedhogError
from detector.base.files import documents
from detector.base.files.documents import flag, identifier, number, objects, wrong_value
from detector.base.files.folders import is_image
from detector.io.labels.labelled import IGNORE_FLAGS, Entry, Mark, ReadContext, stated_size
from detector.io.labels.locating import image_names, path_parts
from detector.io.labels.outlines import Box, bounds, corners, ellipse_bounds, point_list, turned

_Object = dict[str, Any]
_CLASS_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels", "labels")


def read_coco(path: Path, context: ReadContext) -> list[Entry]:
    """One file of images, annotations and categories."""
    document = documents.read_json(path)
    entries = _coco_images(document, path)
    names = {
        identifier(category.get("id"), "id", where): str(category.get("name", category["id"]))
        for where, category in objects(document.get("categories", []), "categories", str(path))
    }
    for where, annotation in objects(document.get("annotations"), "annotations", str(path)):
        image_id = identifier(annotation.get("image_id"), "image_id", where)
        if image_id in entries:
            entries[image_id].marks.append(_coco_mark(annotation, names, where))
        else:  # a file cut down to some of its images often keeps the other annotations
            context.notes.append(f"{where}: box left out: no image has the id {image_id}")
    return list(entries.values())


def read_image_ids(path: Path) -> dict[str, int | str]:
    """Each image's id by its `file_name`. Ids are integers unless the file has other strings."""
    return {entry.name: key for key, entry in _coco_images(documents.read_json(path), path).items()}


def _coco_images(document: Any, path: Path) -> dict[int | str, Entry]:
    if not isinstance(document, dict) or "images" not in document:
        raise PedhogError(f"{path}: not a COCO label file: it has no 'images'")
    entries = {}
    for where, image in objects(document["images"], "images", str(path)):
        if (image_id := identifier(image.get("id"), "id", where)) in entries:
            raise PedhogError(f"{where}: an earlier image has the same id, {image_id}")
        if not isinstance(name := image.get("file_name"), str):
            raise wrong_value(name, "file_name", "a string", where)
        size = stated_size(image.get("width"), image.get("height"), where)
        entries[image_id] = Entry(where, name, size, label_file=path, image_id=image_id)
    return entries


def _coco_mark(annotation: _Object, names: dict[int | str, str], where: str) -> Mark:
    category = identifier(annotation.get("category_id"), "category_id", where)
    if names and category not in names:
        raise PedhogError(f"{where}: category_id {category} is not among the categories")
    # Tools write an empty box for an empty mask. That is unusable rather than malformed.
    bbox = [0] * 4 if annotation.get("bbox") == [] else annotation.get("bbox")
    box = corners(*documents.four_numbers(bbox, "bbox", where))
    if isinstance(attributes := annotation.get("attributes"), dict):  # CVAT's
        box = turned(box, number(attributes.get("rotation") or 0, "rotation", where))
    ignored = any(flag(annotation.get(key), key, where) for key in ("iscrowd", "ignore"))
    return Mark(where, names.get(category, str(category)), box, ignored, category)


def read_labelme(path: Path, context: ReadContext) -> list[Entry]:
    """A file for each image."""
    document = documents.read_json(path)
    if not isinstance(document, dict):
        raise PedhogError(f"{path}: not a LabelMe file: it has no 'shapes'")
    marks: dict[object, Mark] = {}
    outlines: dict[object, list[tuple[float, float]]] = {}
    for where, shape in objects(document.get("shapes"), "shapes", str(path)):
        label = documents.text_value(shape.get("label"), "label", where)
        kind, group = shape.get("shape_type") or "polygon", shape.get("group_id")
        # The polygons of one group are the visible parts of one object.
        key = (label, str(group)) if kind == "polygon" and group is not None else where
        points = outlines.setdefault(key, [])
        points += point_list(shape.get("points"), where)
        box = None if kind in ("point", "points", "line", "linestrip") else bounds(points)
        if kind == "circle":
            radius = math.dist(points[0], points[-1])
            box = ellipse_bounds(*points[0], radius, radius)
        if label == "__ignore__":
            marks[key] = Mark(where, None, box, ignored=True)
        else:
            flags = shape | shape["flags"] if isinstance(shape.get("flags"), dict) else shape
            ignored = any(flag(flags.get(name), name, where) for name in IGNORE_FLAGS)
            marks[key] = Mark(where, label, box, ignored)
    name = str(document.get("imagePath") or path.stem)
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"), str(path))
    spellings = image_names(path, name)
    return [Entry(str(path), name, size, [*marks.values()], label_file=path, spellings=spellings)]


def read_label_studio(path: Path, context: ReadContext) -> list[Entry]:
    """JSON or JSON-MIN: a list of tasks, with coordinates in percent."""
    entries: dict[object, Entry] = {}
    unlabelled = repeated = 0
    for where, task in objects(documents.read_json(path), "tasks", str(path)):
        is_full = isinstance(task.get("data"), dict)
        annotations = _annotations(task, where) if is_full else _flat_annotations(task, where)
        if not annotations:
            unlabelled += 1
            continue
        name = _image_name(task["data"] if is_full else task, where)
        # JSON-MIN has a task once for each annotation, the latest first.
        key = where if is_full else (str(task.get("id")), name)
        repeated += len(annotations) > 1 or key in entries
        entries.setdefault(key, _task_entry(annotations[0], name, path, where))
    if unlabelled:
        context.notes.append(f"{path}: {unlabelled} tasks are not annotated, and are left out")
    if repeated:
        choice = "the one marked as ground truth is read, or else the latest"
        context.notes.append(f"{path}: {repeated} tasks have several annotations; {choice}")
    return list(entries.values())


def _annotations(task: _Object, where: str) -> list[dict[str, _Object]]:
    """The regions of each annotation by their place, the annotation to trust first."""
    listed = task.get("annotations") or task.get("completions") or []
    done = [
        (place, annotation)
        for place, annotation in objects(listed, "annotations", where)
        if not (annotation.get("was_cancelled") or annotation.get("skipped"))
    ]
    done.sort(key=lambda each: (bool(each[1].get("ground_truth")), str(each[1].get("created_at"))))
    return [_regions(annotation, place) for place, annotation in reversed(done)]


def _regions(annotation: _Object, where: str) -> dict[str, _Object]:
    """A region's shape and its class may be two results with one id."""
    regions: dict[str, _Object] = defaultdict(dict)
    places: dict[str, str] = {}
    for place, result in objects(annotation.get("result") or [], "result", where):
        value = result.get("value", {})
        if not isinstance(value, dict):
            raise wrong_value(value, "value", "an object", place)
        regions[places.setdefault(str(result.get("id") or place), place)] |= result | value
    return regions


def _flat_annotations(task: _Object, where: str) -> list[dict[str, _Object]]:
    regions = {
        f"{where}, {key}[{index}]": region
        for key, value in task.items()
        if isinstance(value, list)
        for index, region in enumerate(value)
        if isinstance(region, dict)
    }
    return [regions] if regions or task.get("annotation_id") else []


def _image_name(data: _Object, where: str) -> str:
    for value in (data.get("image"), *data.values()):
        parts = path_parts(value) if isinstance(value, str) else ()
        if parts and is_image(Path(parts[-1])):
            return str(value)
    raise PedhogError(f"{where}: the task's data names no image file")


def _task_entry(regions: dict[str, _Object], name: str, path: Path, where: str) -> Entry:
    entry = Entry(where, name, label_file=path, relative=True)
    for place, region in regions.items():
        size = stated_size(region.get("original_width"), region.get("original_height"), place)
        entry.size = entry.size or size
        box = _region_box(region, size, place)
        classes: Any = next((region[key] for key in _CLASS_KEYS if region.get(key)), [])
        if not isinstance(classes, list):
            raise wrong_value(classes, "the labels", "a list", place)
        for label in classes or ["object"] * bool(box):
            entry.marks.append(Mark(place, str(label).strip(), box))
    return entry


def _region_box(region: _Object, size: tuple[float, float] | None, where: str) -> Box | None:
    """As shares of the image. Turning needs pixels, since percent differ between the axes."""
    rotation = number(region.get("rotation") or 0, "rotation", where)
    if rotation and not size:
        raise PedhogError(f"{where}: a turned shape needs original_width and original_height")
    width, height = size or (1, 1)

    def pixels(across: str, down: str) -> tuple[float, float]:
        x, y = number(region.get(across), across, where), number(region.get(down), down, where)
        return x * width / 100, y * height / 100

    if "points" in region:
        return bounds((x / 100, y / 100) for x, y in point_list(region["points"], where))
    if "radiusX" in region:
        box = ellipse_bounds(*pixels("x", "y"), *pixels("radiusX", "radiusY"), rotation)
    elif "height" in region:  # a key point has a width too
        corner = pixels("x", "y")
        box = turned(corners(*corner, *pixels("width", "height")), rotation, corner)
    else:
        return None
    return box[0] / width, box[1] / height, box[2] / width, box[3] / height
