"""What every family of channels provides."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Family:
    name: str
    """Stored in model files, so what a name computes never changes."""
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

    @property
    def channels(self) -> int:
        return len(self.labels)
