"""The dot product of templates with windows of a feature grid."""

import numpy as np

from detector.compiling import kernel
from detector.simd import load, total, zeros

_LANES = 16


def correlate(
    grid: np.ndarray, corners: np.ndarray, templates: np.ndarray, biases: np.ndarray
) -> np.ndarray:
    """`w·x + b` for k templates and the n windows whose first cells have these flat indices.

    `grid` is (images, rows, columns, channels) and `templates` is (k, rows, columns, channels).
    """
    products = np.empty((len(corners), len(templates)))
    _correlate(grid, corners, templates, biases, products)
    return products


@kernel
def _correlate(
    grid: np.ndarray,
    corners: np.ndarray,
    templates: np.ndarray,
    biases: np.ndarray,
    products: np.ndarray,
) -> None:
    count, rows, columns, channels = templates.shape
    stride, run, last = grid.shape[2] * channels, columns * channels, len(corners) - 1
    whole = run - run % _LANES
    # Four windows at a time share each load of the weights.
    for first in range(0, len(corners), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for template in range(count):
            sum_a = sum_b = sum_c = sum_d = zeros(_LANES)
            rest_a = rest_b = rest_c = rest_d = zeros(1)
            a, b = corners[first] * channels, corners[second] * channels
            c, d = corners[third] * channels, corners[fourth] * channels
            for row in range(rows):
                start = (template * rows + row) * run
                for at in range(0, whole, _LANES):
                    weights = load(templates, start + at, _LANES)
                    sum_a += load(grid, a + at, _LANES) * weights
                    sum_b += load(grid, b + at, _LANES) * weights
                    sum_c += load(grid, c + at, _LANES) * weights
                    sum_d += load(grid, d + at, _LANES) * weights
                for at in range(whole, run):
                    weight = load(templates, start + at, 1)
                    rest_a += load(grid, a + at, 1) * weight
                    rest_b += load(grid, b + at, 1) * weight
                    rest_c += load(grid, c + at, 1) * weight
                    rest_d += load(grid, d + at, 1) * weight
                a, b, c, d = a + stride, b + stride, c + stride, d + stride
            products[first, template] = total(sum_a) + total(rest_a) + biases[template]
            products[second, template] = total(sum_b) + total(rest_b) + biases[template]
            products[third, template] = total(sum_c) + total(rest_c) + biases[template]
            products[fourth, template] = total(sum_d) + total(rest_d) + biases[template]
