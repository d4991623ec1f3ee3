"""Where the sliding window goes: the levels of the pyramid, in tiles of bounded size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from detector.base.runtime.compiling import brief_kernel, inner_kernel
from detector.detection.features.extractor import BORDER
from detector.detection.model import Window
from detector.detection.scanning.presets import Preset

_Grid = tuple[float, float, int]
_TILE = 192  # windows along a tile's side


class Span(NamedTuple):
    """A tile's extent along one axis."""

    start: float
    """Where its pixels begin, in the pixels of the level."""
    cells: int
    skipped: int
    """Cells before its first window, which are there as context."""
    windows: int


class Tile(NamedTuple):
    scale: float
    """Image pixels to one pixel of the level."""
    across: Span
    down: Span


@dataclass(frozen=True)
class Region:
    """A part of the search: the objects of these heights whose centre lies in the box."""

    box: tuple[float, float, float, float]
    min_height: float = 0
    max_height: float = math.inf


def table_of(regions: Sequence[Region]) -> np.ndarray:
    """A row for each: its box, and its two heights."""
    return np.reshape([(*each.box, each.min_height, each.max_height) for each in regions], (-1, 6))


@dataclass(frozen=True)
class _Axis:
    """A level's windows along x or y. Lengths are in the pixels of the level."""

    origin: float
    windows: int
    window_cells: int
    cell: int
    context: int

    def grid(self, scale: float) -> _Grid:
        """The first window's centre and the step to the next, in image pixels, and their number."""
        centre = self.origin + BORDER + (self.window_cells + 1) * self.cell / 2
        return centre * scale, self.cell * scale, self.windows

    def spans(self, windows: range) -> Iterator[Span]:
        all_cells = self.windows + self.window_cells - 1
        for first in windows[::_TILE]:
            count = min(_TILE, windows.stop - first)
            low = max(first - self.context, 0)
            high = min(first + count + self.window_cells - 1 + self.context, all_cells)
            yield Span(self.origin + low * self.cell, high - low, first - low, count)


class _Level(NamedTuple):
    """One scale of the pyramid."""

    object_height: float
    scale: float
    across: _Axis
    down: _Axis


def plan_tiles(
    window: Window,
    width: int,
    height: int,
    heights: tuple[float, float],
    preset: Preset,
    regions: Sequence[Region] | None = None,
) -> list[Tile]:
    """Tiles with each window for objects within `heights` once: all, or those of the regions."""
    tiles: list[Tile] = []
    reach = math.sqrt(preset.step)  # a level serves the heights that are nearest to its own
    table, margins = table_of(regions or []), (window.columns + 2, window.rows + 2)
    found = np.empty((len(table), 4), np.int64)
    for level in _levels(window, width, height, heights, preset):
        rectangles = [[0, level.across.windows, 0, level.down.windows]]
        if regions is not None:
            served = level.object_height / reach, level.object_height * reach
            grids = level.across.grid(level.scale), level.down.grid(level.scale)
            rectangles = found[: _cover(table, served, *grids, margins, found)].tolist()
        for x0, x1, y0, y1 in rectangles:
            spans = product(level.down.spans(range(y0, y1)), level.across.spans(range(x0, x1)))
            tiles += [Tile(level.scale, across, down) for down, across in spans]
    return tiles


@inner_kernel
def _between(low: float, high: float, grid: _Grid) -> tuple[int, int]:
    """The range of the windows whose centres lie from `low` to `high`, or of the nearest one."""
    centre, step, windows = grid
    return max(round((low - centre) / step), 0), min(round((high - centre) / step) + 1, windows)


@brief_kernel
def _cover(
    regions: np.ndarray,
    heights: tuple[float, float],
    across: _Grid,
    down: _Grid,
    margins: tuple[int, int],
    rectangles: np.ndarray,
) -> int:
    """Fill in rows of x0, x1, y0 and y1 for the windows of one level, and return their number.

    Rectangles are joined if they overlap, or have fewer cells together than apart.
    """
    count, (wider, taller) = 0, margins
    for region in regions:
        x0, x1 = _between(region[0], region[2], across)
        y0, y1 = _between(region[1], region[3], down)
        if x0 >= x1 or y0 >= y1 or region[4] > heights[1] or region[5] < heights[0]:
            continue
        other = 0
        while other < count:
            u0, u1, v0, v1 = rectangles[other]
            left, right, top, bottom = min(x0, u0), max(x1, u1), min(y0, v0), max(y1, v1)
            together = (right - left + wider) * (bottom - top + taller)
            apart = (x1 - x0 + wider) * (y1 - y0 + taller) + (u1 - u0 + wider) * (v1 - v0 + taller)
            if together <= apart or (x0 < u1 and u0 < x1 and y0 < v1 and v0 < y1):
                count -= 1
                for edge in range(4):
                    rectangles[other, edge] = rectangles[count, edge]
                x0, x1, y0, y1, other = left, right, top, bottom, 0
            else:
                other += 1
        for edge, value in enumerate((x0, x1, y0, y1)):
            rectangles[count, edge] = value
        count += 1
    return count


@lru_cache(maxsize=8)  # a video asks the same for every frame
def _levels(
    window: Window, width: int, height: int, heights: tuple[float, float], preset: Preset
) -> tuple[_Level, ...]:
    highest = min(heights[1], tallest_object(window, width, height))
    return tuple(
        _level(window, width, height, object_height, shift)
        for object_height in level_heights(heights[0], highest, preset.step)
        for shift in preset.shifts
    )


def level_heights(lowest: float, highest: float, step: float) -> list[float]:
    """Object heights from `lowest`, each `step` times the one before."""
    count = int(math.log(highest / lowest, step) + 1e-9) + 1 if highest >= lowest else 0
    return [lowest * step**level for level in range(count)]


def tallest_object(window: Window, width: int, height: int) -> float:
    side, top, bottom = window.overhang
    # Only so much may be outside in all: an object larger than that is a guess.
    across, down = min(2 * side, 0.5), min(top + bottom, 0.3)
    return min(width / (1 - across) / window.object_aspect, height / (1 - down))


def _level(
    window: Window, width: int, height: int, object_height: float, shift: tuple[float, float]
) -> _Level:
    """Every window for objects of one height, moved by `shift` cells."""
    scale = object_height / window.object_height
    side, top, bottom = window.overhang
    room_x = width / scale - window.object_width * (1 - 2 * side)
    room_y = height / scale - window.object_height * (1 - (top + bottom))
    lower = (bottom - top) / 2 * window.object_height / window.extractor.cell
    across = _axis(window, window.columns, width / scale, room_x, shift[0])
    down = _axis(window, window.rows, height / scale, room_y, shift[1] + lower)
    return _Level(object_height, scale, across, down)


def _axis(window: Window, cells: int, extent: float, room: float, shift: float) -> _Axis:
    cell = window.extractor.cell
    windows = max(round(room / cell), 0) + 1
    # Centred on the image, but on whole pixels: the level at scale 1 is then not blurred.
    origin = round((extent - (windows + cells) * cell) / 2 + shift * cell) - BORDER
    return _Axis(origin, windows, cells, cell, window.extractor.context)


def tile_over(window: Window, centres: Sequence[float], object_height: float) -> Tile:
    """The windows for objects of one height whose centres lie in a box, wherever that is."""
    scale = object_height / window.object_height
    cell, context = window.extractor.cell, window.extractor.context
    spans = []
    for axis, cells in enumerate((window.columns, window.rows)):
        low, high = centres[axis], centres[axis + 2]
        windows = max(math.ceil((high - low) / scale / cell), 1)
        all_cells = windows + cells - 1 + 2 * context
        start = (low + high) / 2 / scale - window.extractor.pixels(all_cells) / 2
        spans.append(Span(start, all_cells, context, windows))
    return Tile(scale, *spans)
