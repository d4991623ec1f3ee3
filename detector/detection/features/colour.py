"""Colour: each cell's own, and how much it resembles that of other cells.

Clothes come in any colour, but a torso is like itself and unlike the wall beside it. That idea is
the colour self-similarity of Walk, Majer, Schindler and Schiele, "New features and insights for
pedestrian detection" (2010).
"""

import numpy as np

from detector.base.runtime.compiling import inner_kernel, kernel
from detector.base.runtime.simd import convert, load, prefer_wide_vectors, store

# The cells that each is compared with: rows down, and columns to the right.
NEAR = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
FAR = np.array([(0, 2), (2, 0), (0, 3), (3, 0)])
_REACH = 3  # cells to the farthest of them
_LANES = 16  # pixels in one vector
_HALF_LIKE = np.float32(0.08)  # the L1 distance in opponent colours that halves the likeness


def fill(planes: np.ndarray, cell: int, grid: np.ndarray, first: int, offsets: np.ndarray) -> None:
    describe(planes, cell, grid, first, offsets)  # a kernel itself would travel to a cluster whole


@kernel
def describe(
    planes: np.ndarray, cell: int, grid: np.ndarray, first: int, offsets: np.ndarray
) -> None:
    count, rows, columns, _ = grid.shape
    squares = np.zeros(3 * rows * columns * cell + cell + 2 * _LANES, np.uint32)
    # The outermost cells repeat beyond the grid, so that the loops are flat and vectorise.
    pitch = columns + 2 * _REACH
    values = np.empty((3 + len(offsets), (rows + _REACH + 1) * pitch), np.float32)
    for image in range(count):
        _add_squares(planes[image], cell, rows, columns, squares)
        _mean_colours(squares, cell, rows, columns, values)
        _to_opponents(values[0], values[1], values[2])
        for index in range(len(offsets)):
            step = offsets[index, 0] * pitch + offsets[index, 1]
            _compare(values[0], values[1], values[2], step, values[3 + index, : rows * pitch])
        for y in range(rows):
            for channel in range(len(values)):
                cells, row = grid[image, y, :, first + channel], values[channel, y * pitch :]
                for x in range(columns):
                    cells[x] = row[np.uint64(x + _REACH)]


@inner_kernel
def _add_squares(planes: np.ndarray, cell: int, rows: int, columns: int, sums: np.ndarray) -> None:
    """For each plane and row of cells, the sum of the square that begins at each pixel."""
    (_, height, width), border, length = planes.shape, 1 + cell // 2, columns * cell
    for plane in range(3):
        for row in range(rows):
            start = (plane * height + border + row * cell) * width + border
            for x in range(0, length, _LANES):
                down = convert(load(planes, start + x, _LANES), np.uint32)
                for y in range(1, cell):
                    down += convert(load(planes, start + y * width + x, _LANES), np.uint32)
                store(sums, (plane * rows + row) * length + x, down)
    for x in range(0, 3 * rows * length, _LANES):
        along = load(sums, x, _LANES)
        for step in range(1, cell):
            along += load(sums, x + step, _LANES)
        store(sums, x, along)


@inner_kernel
def _mean_colours(sums: np.ndarray, cell: int, rows: int, columns: int, means: np.ndarray) -> None:
    """Each cell's red, green and blue, from 0 to 1."""
    pitch, scale = columns + 2 * _REACH, np.float32(1 / (255 * cell * cell))
    for plane in range(3):
        for y in range(rows + _REACH + 1):
            given = sums[(plane * rows + min(y, rows - 1)) * columns * cell :]
            row = means[plane, y * pitch :]
            for x in range(columns):
                row[np.uint64(x + _REACH)] = np.float32(given[np.uint64(x * cell)]) * scale
            for x in range(_REACH):
                row[x], row[pitch - 1 - x] = row[_REACH], row[pitch - 1 - _REACH]


@inner_kernel
def _to_opponents(reds: np.ndarray, greens: np.ndarray, blues: np.ndarray) -> None:
    """Turn them into lightness, red-green and yellow-blue."""
    prefer_wide_vectors()
    half, two = np.float32(0.5), np.float32(2)
    for at in range(len(reds)):
        red, green, blue = np.sqrt(reds[at]), np.sqrt(greens[at]), np.sqrt(blues[at])
        reds[at] = (half * (red + blue) + green) * half
        greens[at], blues[at] = two * (red - green), red + green - two * blue


@inner_kernel
def _compare(
    light: np.ndarray, redness: np.ndarray, yellowness: np.ndarray, step: int, likeness: np.ndarray
) -> None:
    for at in range(len(likeness)):
        other = np.uint64(at + step)
        distance = abs(light[at] - light[other]) + abs(redness[at] - redness[other])
        distance += abs(yellowness[at] - yellowness[other])
        likeness[at] = np.float32(0.5) * _HALF_LIKE / (_HALF_LIKE + distance)
