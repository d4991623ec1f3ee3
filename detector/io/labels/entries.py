"""What a label file says, before a class is chosen and the images are checked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from detector.base.files.documents import number, wrong_value
from detector.io.labels.locating import Locator
from detector.io.labels.splits import SplitChoice

Box = tuple[float, float, float, float]
Point = tuple[float, float]

IGNORE_FLAGS = ("ignore", "ignored", "difficult", "iscrowd", "is_crowd")
"""What people call such an attribute, in the tools that let them define their own."""


@dataclass(frozen=True)
class Mark:
    """One labelled shape."""

    where: str = field(compare=False)
    """The file, and its line or entry, for messages."""
    label: str | None
    """None for a region that is ignored whatever the class."""
    box: Box | None
    """x0, y0, x1, y1, from 0 at the image's top left corner. None for a point, a line or such."""
    ignored: bool = False
    category_id: int | str | None = None


@dataclass
class Entry:
    """One image and its shapes."""

    where: str
    name: str
    """The image as the label file names it."""
    size: tuple[float, float] | None = None
    """The width and height that the label file states."""
    marks: list[Mark] = field(default_factory=list)
    path: Path | None = None
    """Where the image is. Either the reader knows, or it gives `label_file`."""
    label_file: Path | None = None
    """The image is to be looked for near this file."""
    spellings: tuple[str, ...] = ()
    """For a label file of one image: the names to try in turn. `a.*` is any image called `a`."""
    subset: str = ""
    """The part of the set, if the label file states one."""
    image_id: int | str | None = None
    frame: int | None = None
    """The image's index in its video, from 0."""
    relative: bool = False
    """Whether boxes are shares of the image's size instead of pixels."""


@dataclass(frozen=True)
class ReadContext:
    """What the readers of one set share."""

    splits: SplitChoice
    locator: Locator = field(default_factory=Locator)
    notes: list[str] = field(default_factory=list)
    images: Path | None = None
    """The folder of the images, if the user has named it. No other is searched then."""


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


def image_names(label_file: Path, *stated: str) -> tuple[str, ...]:
    """The names that the image of a label file may have.

    The file's own comes first: renaming a pair of files leaves the names inside stale.
    """
    written = [PureWindowsPath(name) for name in stated if name]
    agreeing = [name.name for name in written if name.stem == label_file.stem]
    own = f"{label_file.stem}.*"
    return (*(agreeing[:1] or [own]), own, *stated, *(f"{name.stem}.*" for name in written))


def stated_size(width: Any, height: Any, where: str) -> tuple[float, float] | None:
    """Labelling tools leave the size out, or write 0, when they do not know it."""
    size = number(width or 0, "width", where), number(height or 0, "height", where)
    return size if all(size) else None


def _cos_sin(degrees: float) -> tuple[float, float]:
    angle = math.radians(degrees % 360)  # infinity becomes NaN, and the box is then left out
    return math.cos(angle), math.sin(angle)
