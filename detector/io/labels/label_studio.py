"""Label Studio's JSON and JSON-MIN: a list of tasks, with coordinates in percent."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from detector.base.errors import PedhogError
from detector.base.files.documents import number, objects, read_json, wrong_value
from detector.base.files.folders import IMAGE_ENDINGS
from detector.io.labels.entries import (
    Box,
    Entry,
    Mark,
    ReadContext,
    bounds,
    corners,
    ellipse_bounds,
    point_list,
    stated_size,
    turned,
)
from detector.io.labels.locating import path_parts

_Object = dict[str, Any]
_CLASS_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels", "labels")


def read_label_studio(path: Path, context: ReadContext) -> list[Entry]:
    entries: dict[object, Entry] = {}
    unlabelled = repeated = 0
    for where, task in objects(read_json(path), "tasks", str(path)):
        is_full = isinstance(task.get("data"), dict)
        annotations = _annotations(task, where) if is_full else _flat_annotations(task, where)
        if not annotations:
            unlabelled += 1
            continue
        name = _image_name(task["data"] if is_full else task, where)
        # JSON-MIN has a task once for each annotation, the latest first.
        key = where if is_full else (str(task.get("id")), name)
        repeated += len(annotations) > 1 or key in entries
        entries.setdefault(key, _entry(annotations[0], name, path, where))
    if unlabelled:
        context.notes.append(f"{path}: {unlabelled} tasks are not annotated, and are left out")
    if repeated:
        context.notes.append(
            f"{path}: {repeated} tasks have several annotations; "
            "the one marked as ground truth is read, or else the latest"
        )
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
        if parts and Path(parts[-1]).suffix.lower() in IMAGE_ENDINGS:
            return str(value)
    raise PedhogError(f"{where}: the task's data names no image file")


def _entry(regions: dict[str, _Object], name: str, path: Path, where: str) -> Entry:
    entry = Entry(where, name, label_file=path, relative=True)
    for place, region in regions.items():
        size = stated_size(region.get("original_width"), region.get("original_height"), place)
        entry.size = entry.size or size
        box = _box(region, size, place)
        classes: Any = next((region[key] for key in _CLASS_KEYS if region.get(key)), [])
        if not isinstance(classes, list):
            raise wrong_value(classes, "the labels", "a list", place)
        entry.marks += [
            Mark(place, str(each).strip(), box) for each in classes or ["object"] * bool(box)
        ]
    return entry


def _box(region: _Object, size: tuple[float, float] | None, where: str) -> Box | None:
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
