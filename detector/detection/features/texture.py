"""Texture: histograms of local binary patterns on a cross of four neighbours.

The patterns are those of Ojala, Pietikäinen and Mäenpää (2002). Wang, Han and Yan put them beside
HOG, with square roots of the counts, in "An HOG-LBP human detector" (2009).
"""

import numpy as np

from detector.base.runtime.compiling import inner_kernel, kernel
from detector.base.runtime.simd import load, prefer_wide_vectors, sqrt, store
from detector.detection.features.pooling import bilinear_shares, pool_row, pooling_room

PATTERNS = 16  # each of four neighbours is brighter or not
_RADIUS = 2  # pixels from the centre to each neighbour
_MARGIN = 3  # grey levels that do not count as brighter, so that noise and JPEG blocks stay flat


def fill(planes: np.ndarray, cell: int, grid: np.ndarray, first: int) -> None:
    shares = bilinear_shares(cell, rim=False)  # there the cross would reach beyond the border
    _describe(planes.reshape(len(planes), 3, -1), planes.shape[3], shares, grid, first)


@kernel
def _describe(
    planes: np.ndarray, width: int, shares: np.ndarray, grid: np.ndarray, first: int
) -> None:
    count, rows, columns, channels = grid.shape
    patterns, sums = np.zeros(planes.shape[2], np.uint8), pooling_room()
    histograms = np.zeros((2, columns + 2, PATTERNS), np.float32)
    for image in range(count):
        _classify(planes[image, 1], width, patterns)
        for row in range(rows + 1):
            upper, lower = histograms[row % 2], histograms[1 - row % 2]
            pool_row(patterns[row * len(shares) * width :], None, width, shares, sums, upper, lower)
            for x in range(columns if row else 0):
                at = ((image * rows + row - 1) * columns + x) * channels + first
                store(grid, at, sqrt(load(upper, (x + 1) * PATTERNS, PATTERNS)))


@inner_kernel
def _classify(green: np.ndarray, width: int, patterns: np.ndarray) -> None:
    """A bit for each brighter neighbour: 8 above, 4 to the right, 2 below, 1 to the left."""
    prefer_wide_vectors()
    reach = _RADIUS * width
    for at in range(reach, len(green) - reach):
        limit = np.uint8(min(green[np.uint64(at)], np.uint8(255 - _MARGIN)) + _MARGIN)
        patterns[np.uint64(at)] = (
            8 * (green[np.uint64(at - reach)] > limit)
            + 4 * (green[np.uint64(at + _RADIUS)] > limit)
            + 2 * (green[np.uint64(at + reach)] > limit)
            + (green[np.uint64(at - _RADIUS)] > limit)
        )
