"""Families of channels side by side on one grid, and the mapping from pixels to its cells."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from detector.base.runtime.scratch import scratch
from detector.detection.features import colour, dalal, fhog, texture

BORDER = 1
"""Pixels that the gradient needs around what it describes."""


@dataclass(frozen=True)
class Family:
    """Channels that are computed together."""

    labels: tuple[str, ...]
    """What each channel measures, for pictures. Related channels share a label."""
    fill: Callable[[np.ndarray, int, np.ndarray, int], None] = field(repr=False)
    """`fill(planes, cell, grid, first)` writes the channels from `grid[..., first]` on."""
    context: int = 0
    """How many neighbouring cells a cell's values depend on, in each direction."""
    angles: tuple[float, ...] = ()
    """For the leading channels, the gradient direction at the bin's centre.

    In degrees from the x axis towards the y axis, which points down.
    """
    places: tuple[tuple[float, float], ...] = ()
    """If those channels describe a place beside the cell's centre: its x and y, in cells."""


def _dalal(gamma: bool) -> Family:
    fill = partial(dalal.fill, gamma=gamma)
    return Family(("edges",) * dalal.CHANNELS, fill, angles=dalal.ANGLES, places=dalal.PLACES)


def _colour(offsets: np.ndarray) -> Family:
    labels = ("lightness", "colour", "colour") + ("colour likeness",) * len(offsets)
    return Family(labels, partial(colour.fill, offsets=offsets), int(offsets.max(initial=0)))


FAMILIES = {
    "dalal": _dalal(gamma=True),
    "dalal-linear": _dalal(gamma=False),
    "fhog": Family(("edges",) * 27 + ("edge energy",) * 4, fhog.fill, 1, fhog.ANGLES),
    "colour": _colour(colour.NEAR[:0]),
    "colour-near": _colour(colour.NEAR),
    "colour-far": _colour(np.vstack([colour.NEAR, colour.FAR])),
    "texture": Family(("texture",) * texture.PATTERNS, texture.fill),
}
"""Model files store these names, so what a name computes never changes."""


@dataclass(frozen=True)
class Extractor:
    """Cell (row, column) describes a square of two cells' side.

    That square is centred (column + 1, row + 1) cells from the corner of the image less its
    border. So neighbours overlap by half, and n cells span n + 1 cells' worth of pixels.
    """

    names: tuple[str, ...]
    """A model's begin with a kind of HOG."""
    cell: int
    """Pixels from one cell to the next."""

    @cached_property
    def families(self) -> tuple[tuple[Family, slice], ...]:
        """Each family, with its share of the channels."""
        chosen = [FAMILIES[name] for name in self.names]
        edges = pairwise(accumulate((len(family.labels) for family in chosen), initial=0))
        return tuple((family, slice(*pair)) for family, pair in zip(chosen, edges, strict=True))

    @property
    def channels_by_label(self) -> dict[str, np.ndarray]:
        labels = [label for family, _ in self.families for label in family.labels]
        return {label: np.flatnonzero(np.array(labels) == label) for label in labels}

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
