"""Labelled images: as callers get them, and as a label file states them (`Entry` and `Mark`)."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from detector.base.files.documents import number
from detector.io.labels.locating import Locator
from detector.io.labels.outlines import Box
from detector.io.labels.splits import SplitChoice

IGNORE_FLAGS = ("ignore", "ignored", "difficult", "iscrowd", "is_crowd")
"""What people call such an attribute, in the tools that let them define their own."""


@dataclass(frozen=True, eq=False)
class LabelledImage:
    path: Path
    width: int
    height: int
    boxes: np.ndarray
    """(n, 4): x0, y0, x1, y1 of the objects that count. They may reach beyond the image."""
    ignored: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """(m, 4): regions in which a detection is neither right nor wrong."""
    image_id: int | str = 0
    """The id in a COCO file; for other formats, the place in the set, counted from 1."""
    frame: int | None = None
    """The index from 0 in its video, if the labels are of a sequence."""


@dataclass(frozen=True, eq=False)
class LabelSet:
    images: list[LabelledImage]
    label: str
    """The class that the boxes belong to."""
    skipped: list[str]
    """A message for each box or image that could not be used, and for each guess."""
    category_id: int | str | None = None
    """The class's id, if the labels are a COCO file."""
    unreadable: int = 0
    """How many images were left out."""
    files: tuple[Path, ...] = ()
    """The set's label files and images, which no output may replace."""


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


def stated_size(width: Any, height: Any, where: str) -> tuple[float, float] | None:
    """Labelling tools leave the size out, or write 0, when they do not know it."""
    size = number(width or 0, "width", where), number(height or 0, "height", where)
    return size if all(size) else None
