"""The geometry of a detection window: its cells, its pixels and the object inside it."""

from dataclasses import dataclass

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.detection.features.extractor import BORDER, Extractor


@dataclass(frozen=True)
class Window:
    extractor: Extractor
    rows: int
    columns: int
    object_width: float
    object_height: float
    """The object is centred. Its size is in the window's pixels."""
    overhang: tuple[float, float, float] = (0.25, 0.08, 0.08)
    """The share of the object that may lie outside the image: at a side, the top and the bottom."""
    max_gain: float = 1.0
    """The most that a dim image is brightened before it is read."""
    gamma: float = 1.0
    """The power to which its levels, from 0 to 1, are then raised. Below 1 it opens up shadows."""

    @property
    def width(self) -> int:
        return self.extractor.pixels(self.columns) - 2 * BORDER

    @property
    def height(self) -> int:
        return self.extractor.pixels(self.rows) - 2 * BORDER

    @property
    def object_aspect(self) -> float:
        return self.object_width / self.object_height

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.rows, self.columns, self.extractor.channels

    @property
    def length(self) -> int:
        return self.rows * self.columns * self.extractor.channels

    def pixels(self, context: int = 0) -> tuple[int, int]:
        """Width and height of the image that holds the window and `context` more cells a side."""
        pixels = self.extractor.pixels
        return pixels(self.columns + 2 * context), pixels(self.rows + 2 * context)

    def regions(self, boxes: np.ndarray, context: int = 0) -> np.ndarray:
        """What to cut from a photo to get that image for the objects in `boxes`."""
        scales = sizes(boxes)[:, 1:] / self.object_height
        return around(centres(boxes), scales * self.pixels(context))
