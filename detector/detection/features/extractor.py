"""Families of channels side by side on one grid, and the mapping from pixels to its cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.base.runtime.scratch import scratch
from detector.detection.features.colour import COLOUR, COLOUR_FAR, COLOUR_NEAR
from detector.detection.features.dalal import DALAL, DALAL_LINEAR
from detector.detection.features.family import Family
from detector.detection.features.fhog import FHOG
from detector.detection.features.texture import TEXTURE

FAMILIES = {
    family.name: family
    for family in (DALAL, DALAL_LINEAR, FHOG, COLOUR, COLOUR_NEAR, COLOUR_FAR, TEXTURE)
}

BORDER = 1
"""Pixels that the gradient needs around what it describes."""


@dataclass(frozen=True)
class Extractor:
    """Cell (row, column) describes a square of two cells' side.

    That square is centred (column + 1, row + 1) cells from the corner of the image less its
    border. So neighbours overlap by half, and n cells span n + 1 cells' worth of pixels.
    """

    names: tuple[str, ...]
    cell: int
    """Pixels from one cell to the next."""

    @cached_property
    def families(self) -> tuple[tuple[Family, slice], ...]:
        """Each family, with its share of the channels."""
        chosen = [FAMILIES[name] for name in self.names]
        ends = np.cumsum([family.channels for family in chosen]).tolist()
        return tuple((f, slice(end - f.channels, end)) for f, end in zip(chosen, ends, strict=True))

    @cached_property
    def channels(self) -> int:
        return self.families[-1][1].stop

    @cached_property
    def context(self) -> int:
        return max(family.context for family, _ in self.families)

    def pixels(self, cells: int) -> int:
        """The side of the image that gives this many cells, border included."""
        return (cells + 1) * self.cell + 2 * BORDER

    def cells(self, pixels: int) -> int:
        return max((pixels - 2 * BORDER) // self.cell - 1, 0)

    def __call__(self, planes: np.ndarray) -> np.ndarray:
        """From (n, 3, height, width) uint8 RGB to (n, rows, columns, channels) float32."""
        count, _, height, width = planes.shape
        grid = scratch((count, self.cells(height), self.cells(width), self.channels), np.float32)
        if grid.size:
            for family, channels in self.families:
                family.fill(planes, self.cell, grid, channels.start)
        return grid
