"""Colour: each cell's own, and how much it resembles its neighbours'."""

import numpy as np

from detector.compiling import kernel
from detector.features.family import Family

_CHANNELS = 7
P = np.array([1.0, 2.0, 1.0, 0.08, 2.0, 0.5], np.float32)


def _fill(planes: np.ndarray, cell: int, grid: np.ndarray, first: int) -> None:
    colours = np.empty((*grid.shape[:3], 3), np.float32)
    _mean_colours(planes, cell, np.empty(planes.shape[3], np.uint16), colours)
    _describe(colours, grid, first, P)


@kernel
def _mean_colours(planes: np.ndarray, cell: int, sums: np.ndarray, colours: np.ndarray) -> None:
    """The mean red, green and blue of each cell, from 0 to 1."""
    count, rows, columns, _ = colours.shape
    border, scale = 1 + cell // 2, np.float32(1 / (255 * cell * cell))
    for image in range(count):
        for plane in range(3):
            for row in range(rows):
                for x in range(len(sums)):
                    sums[x] = 0
                for y in range(border + row * cell, border + (row + 1) * cell):
                    for x in range(len(sums)):
                        sums[x] += planes[image, plane, y, x]
                for column in range(columns):
                    summed = 0
                    for x in range(cell):
                        summed += sums[np.uint64(border + column * cell + x)]
                    colours[image, row, column, plane] = np.float32(summed) * scale


@kernel
def _describe(colours: np.ndarray, grid: np.ndarray, first: int, p: np.ndarray) -> None:
    count, rows, columns, _ = colours.shape
    for image in range(count):
        c = colours[image]
        for y in range(rows):
            for x in range(columns):
                red, green, blue = np.sqrt(c[y, x, 0]), np.sqrt(c[y, x, 1]), np.sqrt(c[y, x, 2])
                c[y, x, 0] = (red + green + green + blue) * np.float32(0.25)
                c[y, x, 1] = red - green
                c[y, x, 2] = (red + green) * np.float32(0.5) - blue
        for y in range(rows):
            for x in range(columns):
                out = grid[image, y, x, first:]
                out[0], out[1], out[2] = c[y, x, 0] * p[0], c[y, x, 1] * p[1], c[y, x, 2] * p[1]
                for k, (dy, dx) in enumerate(((0, 1), (1, 0), (1, 1), (1, -1))):
                    v, u = min(y + dy, rows - 1), max(min(x + dx, columns - 1), 0)
                    d = abs(c[y, x, 0] - c[v, u, 0]) * p[2] + p[4] * (abs(c[y, x, 1] - c[v, u, 1]) + abs(c[y, x, 2] - c[v, u, 2]))
                    out[3 + k] = p[5] * p[3] / (p[3] + d)


COLOUR = Family("colour", labels=("colour",) * _CHANNELS, fill=_fill, context=1)
