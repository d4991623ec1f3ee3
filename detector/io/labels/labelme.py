"""LabelMe JSON: one file for each image."""

import math
from pathlib import Path
from typing import Any

from detector.base.errors import PedhogError
from detector.base.files.documents import flag, objects, read_json, text_value
from detector.io.labels.entries import (
    IGNORE_FLAGS,
    Entry,
    Mark,
    Point,
    ReadContext,
    bounds,
    ellipse_bounds,
    image_names,
    point_list,
    stated_size,
)

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read_labelme(path: Path, context: ReadContext) -> list[Entry]:
    document = read_json(path)
    if not isinstance(document, dict):
        raise PedhogError(f"{path}: not a LabelMe file: it has no 'shapes'")
    marks: dict[object, Mark] = {}
    outlines: dict[object, list[Point]] = {}
    for where, shape in objects(document.get("shapes"), "shapes", str(path)):
        label = text_value(shape.get("label"), "label", where)
        kind, group = shape.get("shape_type") or "polygon", shape.get("group_id")
        # The polygons of one group are the visible parts of one object.
        key = (label, str(group)) if kind == "polygon" and group is not None else where
        points = outlines.setdefault(key, [])
        points += point_list(shape.get("points"), where)
        box = None if kind in _WITHOUT_AREA else bounds(points)
        if kind == "circle":
            radius = math.dist(points[0], points[-1])
            box = ellipse_bounds(*points[0], radius, radius)
        if label == "__ignore__":
            marks[key] = Mark(where, None, box, ignored=True)
        else:
            marks[key] = Mark(where, label, box, _is_flagged(shape, where))
    name = str(document.get("imagePath") or path.stem)
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"), str(path))
    spellings = image_names(path, name)
    return [Entry(str(path), name, size, [*marks.values()], label_file=path, spellings=spellings)]


def _is_flagged(shape: dict[str, Any], where: str) -> bool:
    flags = shape | shape["flags"] if isinstance(shape.get("flags"), dict) else shape
    return any(flag(flags.get(name), name, where) for name in IGNORE_FLAGS)
