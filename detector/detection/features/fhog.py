"""Felzenszwalb's HOG: 18 signed orientations, 9 unsigned ones and 4 gradient energies a cell.

1. Compute each pixel's gradient, and give its magnitude to the nearest of 18 directions.
2. Pool these votes bilinearly into a histogram for each cell.
3. Normalise each cell by each of its four blocks of 2×2 cells, and clip (`_scale`, `_clipped`).
4. Add up over the blocks for the orientations, and over the bins for the energies (`_normalise`).
   Those are of the blocks to the upper left, upper right, lower left and lower right.

Felzenszwalb, Girshick, McAllester and Ramanan, "Object detection with discriminatively trained
part-based models", PAMI 2010, section 6.
"""

import numpy as np

from detector.base.runtime import simd
from detector.base.runtime.compiling import inner_kernel, kernel
from detector.base.runtime.simd import at_most, every, join, load, store
from detector.detection.features.gradients import vote_nearest
from detector.detection.features.pooling import bilinear_shares, pool_row, pooling_room

EPSILON = np.float32(244)
"""Added to a block's energy, in squared grey levels, so that faint noise is not amplified."""
ANGLES = tuple(20.0 * index for index in (*range(18), *range(9)))
_CLIP = 0.2  # the most that one value may have of a block of length 1
_PADDED = 20  # the 18 bins, in whole vectors


def fill(planes: np.ndarray, cell: int, grid: np.ndarray, first: int) -> None:
    flat = planes.reshape(len(planes), 3, -1)
    describe(flat, planes.shape[3], bilinear_shares(cell), grid, first)


@kernel
def describe(
    planes: np.ndarray, width: int, shares: np.ndarray, grid: np.ndarray, first: int
) -> None:
    _, rows, columns, _ = grid.shape
    cell, sums = len(shares), pooling_room()
    strip = (cell + 2) * width
    bins, strengths = np.empty(strip, np.uint8), np.empty(strip, np.float32)
    # Only the latest rows are kept. A row of cells is finished once the one below has its energy.
    histograms = np.zeros((3, columns + 2, _PADDED), np.float32)
    energies = np.empty((2, columns + 2), np.float32)
    scales = np.empty_like(energies)
    for image in range(len(planes)):
        for row in range(rows + 1):
            upper, lower = histograms[row % 3], histograms[(row + 1) % 3]
            vote_nearest(planes[image], row * cell * width, width, bins, strengths)
            pool_row(bins, strengths, width, shares, sums, upper, lower)
            if row > 0:  # beyond the grid, the nearest cell's energy stands in
                _measure(upper, energies[row % 2])
                _scale(energies[max(row - 1, 1) % 2], energies[row % 2], scales[row % 2])
            if row > 1:
                above, below = scales[1 - row % 2], scales[row % 2]
                _normalise(histograms[(row - 1) % 3], above, below, grid[image, row - 2], first)
        above, below = scales[rows % 2], scales[1 - rows % 2]
        _scale(energies[rows % 2], energies[rows % 2], below)
        _normalise(histograms[rows % 3], above, below, grid[image, rows - 1], first)


@inner_kernel
def _measure(histograms: np.ndarray, energies: np.ndarray) -> None:
    """The squared length of each cell's unsigned histogram."""
    for x in range(1, len(energies) - 1):
        eight = load(histograms, x * _PADDED, 8) + load(histograms, x * _PADDED + 9, 8)
        ninth = histograms[x, 8] + histograms[x, 17]
        energies[x] = simd.total(eight * eight) + ninth * ninth
    energies[0], energies[-1] = energies[1], energies[-2]


@inner_kernel
def _scale(upper: np.ndarray, lower: np.ndarray, scales: np.ndarray) -> None:
    """One over the norm of each 2×2 block, from two rows of energies."""
    simd.prefer_wide_vectors()
    for x in range(len(scales) - 1):
        block = (upper[x] + upper[x + 1]) + (lower[x] + lower[x + 1])
        scales[x] = np.float32(1) / np.sqrt(block + EPSILON)


@inner_kernel
def _normalise(
    histograms: np.ndarray, above: np.ndarray, below: np.ndarray, cells: np.ndarray, first: int
) -> None:
    """Scale each cell by each of its four blocks, clip, and add up over blocks and over bins."""
    for x in range(len(cells)):
        at, out = (x + 1) * _PADDED, x * cells.shape[1] + first
        # The 18 signed bins go as 16 and 2. The unsigned ones are the first 9 of 16 lanes.
        signed, last = load(histograms, at, 16), load(histograms, at + 16, 2)
        unsigned = signed + load(histograms, at + 9, 16)
        a, b, c, d = above[x], above[x + 1], below[x], below[x + 1]
        by_a, by_b, by_c, by_d = _clipped(signed, a, b, c, d)
        store(cells, out, ((by_a + by_b) + (by_c + by_d)) * 0.5)
        last_a, last_b, last_c, last_d = _clipped(last, a, b, c, d)
        store(cells, out + 16, ((last_a + last_b) + (last_c + last_d)) * 0.5)
        one, two, three, four = _clipped(unsigned, a, b, c, d)
        store(cells, out + 18, simd.part(((one + two) + (three + four)) * 0.5, 0, 9))
        pairs = _in_pairs(_in_pairs(join(_in_pairs(join(by_a, by_b)), _in_pairs(join(by_c, by_d)))))
        pairs += join(join(last_a, last_b), join(last_c, last_d))
        store(cells, out + 27, _in_pairs(pairs) * 18**-0.5)


@inner_kernel
def _clipped(bins: np.ndarray, a: float, b: float, c: float, d: float) -> tuple:
    return (
        at_most(bins * a, _CLIP),
        at_most(bins * b, _CLIP),
        at_most(bins * c, _CLIP),
        at_most(bins * d, _CLIP),
    )


@inner_kernel
def _in_pairs(vector: np.ndarray) -> np.ndarray:
    """Sums of neighbouring lanes. Several vectors add up quicker together than each alone."""
    return every(vector, 0, 2) + every(vector, 1, 2)
