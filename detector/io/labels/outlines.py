"""The upright box around each kind of shape that labelling tools draw."""

import math
from collections.abc import Iterable
from typing import Any

from detector.base.files.documents import number, wrong_value

Box = tuple[float, float, float, float]
Point = tuple[float, float]
EDGES = ("xmin", "ymin", "xmax", "ymax")


def corners(left: float, top: float, width: float, height: float) -> Box:
    return left, top, left + width, top + height


def from_inclusive(xmin: float, ymin: float, xmax: float, ymax: float) -> Box:
    """PASCAL's boxes count pixels from 1 and include the last one."""
    return xmin - 1, ymin - 1, xmax, ymax


def bounds(points: Iterable[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def turned(box: Box, degrees: float, pivot: Point | None = None) -> Box:
    """The bounds of a box that is turned clockwise about `pivot`, or else about its centre."""
    if not degrees:
        return box
    x0, y0, x1, y1 = box
    px, py = pivot or ((x0 + x1) / 2, (y0 + y1) / 2)
    cos, sin = _cos_sin(degrees)
    offsets = [(x - px, y - py) for x in (x0, x1) for y in (y0, y1)]
    return bounds((px + dx * cos - dy * sin, py + dx * sin + dy * cos) for dx, dy in offsets)


def ellipse_bounds(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Box:
    cos, sin = _cos_sin(degrees)
    dx, dy = math.hypot(radius_x * cos, radius_y * sin), math.hypot(radius_x * sin, radius_y * cos)
    return x - dx, y - dy, x + dx, y + dy


def point_list(value: Any, where: str) -> list[Point]:
    if not (value and isinstance(value, list)) or any(
        not isinstance(point, list) or len(point) != 2 for point in value
    ):
        raise wrong_value(value, "points", "a list of x, y pairs", where)
    return [(number(x, "x", where), number(y, "y", where)) for x, y in value]


def _cos_sin(degrees: float) -> tuple[float, float]:
    angle = math.radians(degrees % 360)  # infinity becomes NaN, and the box is then left out
    return math.cos(angle), math.sin(angle)
