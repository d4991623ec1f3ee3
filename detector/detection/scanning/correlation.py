"""The dot product of templates with windows of a feature grid."""

from functools import lru_cache

import numpy as np

from detector.base.runtime.compiling import inner_kernel, kernel
from detector.base.runtime.simd import FLOATS, aligned, load, total, zeros
from detector.detection.model import Stage

_LANES = FLOATS
_BLANK = 2  # rows of zeros above and below a template


class Templates:
    """(k, rows, columns, channels) weights and k biases, laid out for the kernels."""

    def __init__(self, weights: np.ndarray, biases: np.ndarray) -> None:
        count, rows, columns, channels = weights.shape
        # Blank channels lengthen a row that is shorter than one vector.
        self._blank_channels = _LANES if columns * channels < _LANES else 0
        flat = self._widened(weights).reshape(count, rows, -1)
        self.run, self.biases = flat.shape[2], np.asarray(biases, float)
        # A row's last vector ends with the row, and is 0 where it overlaps the one before.
        whole, overlap = self.run - self.run % _LANES, -self.run % _LANES
        flat = np.insert(flat, [whole] * overlap, 0, axis=2)
        flat = np.pad(flat, ((0, 0), (_BLANK, _BLANK), (0, 0)))
        room = aligned(np.empty(flat.size + 16, np.float32))
        self.vectors = room[: flat.size].reshape(flat.shape)
        self.vectors[:] = flat

    def at(self, grid: np.ndarray, corners: np.ndarray, first: int = 0) -> np.ndarray:
        """`w·x + b` of the templates from `first` on, for windows whose first cells are `corners`.

        `grid` is (images, rows, columns, channels), and `corners` are flat indices of its cells.
        """
        vectors, biases = self.vectors[first:], self.biases[first:]
        products = np.empty((len(corners), len(biases)))
        at_corners(self._widened(grid), corners, vectors, self.run, biases, products)
        return products

    def everywhere(self, grid: np.ndarray, corner: int, down: int, across: int) -> np.ndarray:
        """The first template's `w·x + b` for a rectangle of windows, which begins at `corner`."""
        products = np.empty((down, across))
        slide(self._widened(grid), corner, self.vectors[0], self.run, self.biases[0], products)
        return products

    def _widened(self, array: np.ndarray) -> np.ndarray:
        if not self._blank_channels:
            return array
        return np.pad(array, ((0, 0), (0, 0), (0, 0), (0, self._blank_channels)))


@lru_cache(maxsize=8)
def templates_of(stage: Stage) -> Templates:
    """The score and then, if the stage has one, the three parts of its box correction."""
    return Templates(*stage.heads)


def apply_heads(stage: Stage, features: np.ndarray) -> np.ndarray:
    """For each window its score and, if the stage has one, its box correction."""
    corners = np.arange(len(features)) * stage.window.rows * stage.window.columns
    return templates_of(stage).at(np.ascontiguousarray(features), corners)


@kernel
def at_corners(
    grid: np.ndarray,
    corners: np.ndarray,
    templates: np.ndarray,
    run: int,
    biases: np.ndarray,
    products: np.ndarray,
) -> None:
    count, rows, padded = templates.shape
    channels, stride = grid.shape[3], grid.shape[2] * grid.shape[3]
    # Two windows and two templates at a time: each load serves two products.
    for window in range(0, len(corners), 2):
        other = min(window + 1, len(corners) - 1)
        for first in range(0, count, 2):
            second = min(first + 1, count - 1)
            a_first = a_second = b_first = b_second = zeros(_LANES)
            for row in range(_BLANK, rows - _BLANK):
                for vector in range(0, padded, _LANES):
                    at = (row - _BLANK) * stride + min(vector, run - _LANES)
                    a = load(grid, corners[window] * channels + at, _LANES)
                    b = load(grid, corners[other] * channels + at, _LANES)
                    weights = load(templates, (first * rows + row) * padded + vector, _LANES)
                    a_first, b_first = a_first + a * weights, b_first + b * weights
                    weights = load(templates, (second * rows + row) * padded + vector, _LANES)
                    a_second, b_second = a_second + a * weights, b_second + b * weights
            products[window, first] = total(a_first) + biases[first]
            products[window, second] = total(a_second) + biases[second]
            products[other, first] = total(b_first) + biases[first]
            products[other, second] = total(b_second) + biases[second]


@kernel
def slide(
    grid: np.ndarray, corner: int, template: np.ndarray, run: int, bias: float, products: np.ndarray
) -> None:
    (rows, padded), (down, across) = template.shape, products.shape
    channels, stride = grid.shape[3], grid.shape[2] * grid.shape[3]
    # Windows above each other meet the same cells, with weights one row apart. So three rows of
    # three windows share their loads, and the template's blank rows cover the ends.
    for y in range(0, down, 3):
        deep = min(3, down - y)
        for left in range(0, across, 3):
            centre, right = min(left + 1, across - 1), min(left + 2, across - 1)
            top = middle = low = zeros(_LANES), zeros(_LANES), zeros(_LANES)
            for row in range(rows - 2 * _BLANK + deep - 1):
                start = (y + row) * stride + corner * channels
                for vector in range(0, padded, _LANES):
                    at = start + min(vector, run - _LANES)
                    cells = (
                        load(grid, at + left * channels, _LANES),
                        load(grid, at + centre * channels, _LANES),
                        load(grid, at + right * channels, _LANES),
                    )
                    top = _added(top, cells, load(template, (row + 2) * padded + vector, _LANES))
                    middle = _added(
                        middle, cells, load(template, (row + 1) * padded + vector, _LANES)
                    )
                    low = _added(low, cells, load(template, row * padded + vector, _LANES))
            for row in range(deep):
                sums = top if row == 0 else middle if row == 1 else low
                products[y + row, left] = total(sums[0]) + bias
                products[y + row, centre] = total(sums[1]) + bias
                products[y + row, right] = total(sums[2]) + bias


@inner_kernel
def _added(sums: tuple, cells: tuple, weights: np.ndarray) -> tuple:
    return sums[0] + cells[0] * weights, sums[1] + cells[1] * weights, sums[2] + cells[2] * weights
