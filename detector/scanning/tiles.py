"""Where the sliding window goes: the levels of the pyramid, in tiles of bounded size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from detector.features.extractor import BORDER
from detector.model.window import Window
from detector.scanning.presets import Preset

OVERHANG = (0.25, 0.08)
"""The share of an object's width and height that may lie outside the image."""
_TILE = 192  # windows along a tile's side


@dataclass(frozen=True)
class Run:
    """A tile's extent along one axis."""

    start: float
    """Where its pixels begin, in the pixels of the level."""
    cells: int
    skipped: int
    """Cells before its first window, which are there as context."""
    windows: int


@dataclass(frozen=True)
class Tile:
    scale: float
    """Image pixels to one pixel of the level."""
    across: Run
    down: Run


@lru_cache(maxsize=8)  # a video asks the same for every frame
def plan_tiles(
    window: Window, width: int, height: int, heights: tuple[float, float], preset: Preset
) -> tuple[Tile, ...]:
    """Every tile of every level, for objects within `heights`."""
    highest = min(heights[1], tallest_object(window, width, height))
    return tuple(
        tile
        for object_height in level_heights(heights[0], highest, preset.step)
        for shift in preset.shifts
        for tile in plan_level(window, width, height, object_height, shift)
    )


def level_heights(lowest: float, highest: float, step: float) -> list[float]:
    """Object heights from `lowest`, each `step` times the one before."""
    if highest < lowest:
        return []
    return [
        lowest * step**level for level in range(int(math.log(highest / lowest, step) + 1e-9) + 1)
    ]


def tallest_object(window: Window, width: int, height: int) -> float:
    aspect = window.object_aspect
    return min(width / (1 - 2 * OVERHANG[0]) / aspect, height / (1 - 2 * OVERHANG[1]))


def plan_level(
    window: Window,
    width: int,
    height: int,
    object_height: float,
    shift: tuple[float, float] = (0, 0),
) -> Iterator[Tile]:
    """Tiles with every window for objects of one height, moved by `shift` cells."""
    scale = object_height / window.object_height
    room_x = width / scale - window.object_width * (1 - 2 * OVERHANG[0])
    room_y = height / scale - window.object_height * (1 - 2 * OVERHANG[1])
    for down, across in product(
        _runs(window, window.rows, height / scale, room_y, shift[1]),
        _runs(window, window.columns, width / scale, room_x, shift[0]),
    ):
        yield Tile(scale, across, down)


def _runs(window: Window, cells: int, extent: float, room: float, shift: float) -> Iterator[Run]:
    cell, context = window.extractor.cell, window.extractor.context
    windows = max(round(room / cell), 0) + 1
    all_cells = windows + cells - 1
    # Centred on the image, but on whole pixels: the level at scale 1 is then not blurred.
    origin = round((extent - (all_cells + 1) * cell) / 2 + shift * cell) - BORDER
    for first in range(0, windows, _TILE):
        count = min(_TILE, windows - first)
        low, high = max(first - context, 0), min(first + count + cells - 1 + context, all_cells)
        yield Run(origin + low * cell, high - low, first - low, count)


def tile_region(window: Window, tile: Tile) -> tuple[np.ndarray, int, int]:
    """The part of the image under a tile, and the width and height to resample it to."""
    width, height = (window.extractor.pixels(run.cells) for run in (tile.across, tile.down))
    x, y = tile.across.start, tile.down.start
    return np.array([[x, y, x + width, y + height]]) * tile.scale, width, height
