"""Labelled images, whatever format they came from."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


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
    """A message for each box or image that could not be used, and for each doubt."""
    category_id: int | str | None = None
    """The class's id, if the labels are a COCO file."""
    unreadable: int = 0
    """How many images were left out."""
    files: tuple[Path, ...] = ()
    """The set's label files and images, which no output may replace."""
