"""What a label file says, before a class is chosen and the images are checked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from detector.files.documents import number

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Mark:
    """One labelled box."""

    where: str
    """The file, and its line or entry, for messages."""
    label: str | None
    """None for a region that is ignored whatever the class."""
    box: Box
    """x0, y0, x1, y1, from 0 at the image's top left corner."""
    ignored: bool = False
    category_id: int | str | None = None


@dataclass(frozen=True)
class Entry:
    """One image and its boxes."""

    where: str
    name: str
    """The image as the label file names it."""
    path: Path | None
    """Where it was found."""
    size: tuple[float, float] | None = None
    """The width and height that the label file states."""
    marks: list[Mark] = field(default_factory=list)
    image_id: int | str | None = None
    relative: bool = False
    """Whether boxes are shares of the image's size instead of pixels."""


def corners(left: float, top: float, width: float, height: float) -> Box:
    return left, top, left + width, top + height


def from_inclusive(xmin: float, ymin: float, xmax: float, ymax: float) -> Box:
    """PASCAL's boxes count pixels from 1 and include the last one."""
    return xmin - 1, ymin - 1, xmax, ymax


def stated_size(width: Any, height: Any, where: str) -> tuple[float, float] | None:
    """Labelling tools leave the size out, or write 0, when they do not know it."""
    size = number(width or 0, "width", where), number(height or 0, "height", where)
    return size if all(size) else None
