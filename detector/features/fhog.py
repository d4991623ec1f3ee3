"""Felzenszwalb's HOG: 18 signed orientations, 9 unsigned ones and 4 gradient energies a cell."""

import numpy as np

from detector.features.family import Family
from detector.features.gradients import vote_nearest
from detector.features.pooling import bilinear_shares, pool
from detector.runtime.compiling import kernel
from detector.runtime.simd import at_most, load, store, total, zeros

EPSILON = np.float32(244)
"""Added to a block's energy, in squared grey levels, so that faint noise is not amplified."""


def _fill(planes: np.ndarray, cell: int, grid: np.ndarray, first: int) -> None:
    _describe(
        planes.reshape(len(planes), 3, -1), planes.shape[3], bilinear_shares(cell), grid, first
    )


@kernel
def _describe(
    planes: np.ndarray, width: int, shares: np.ndarray, grid: np.ndarray, first: int
) -> None:
    bins, strengths = np.empty(planes.shape[2], np.uint8), np.empty(planes.shape[2], np.float32)
    for image in range(len(planes)):
        vote_nearest(planes[image], width, bins, strengths)
        _normalise(pool(bins, strengths, width, 18, shares), grid[image], first)


@kernel
def _normalise(histograms: np.ndarray, grid: np.ndarray, first: int) -> None:
    """Divide each cell by the norm of each of its four 2×2 blocks, clip at 0.2, and add up."""
    rows, columns, channels = grid.shape
    stride, energies = histograms.shape[2], np.empty((rows + 2, columns + 2), np.float32)
    for y in range(rows + 2):
        for x in range(columns + 2):  # the incomplete outer ring repeats its neighbours
            at = (min(max(y, 1), rows) * (columns + 2) + min(max(x, 1), columns)) * stride
            unsigned = load(histograms, at, 9) + load(histograms, at + 9, 9)
            energies[y, x] = total(unsigned * unsigned)
    for y in range(rows + 1):
        for x in range(columns + 1):  # in place: each block's scale, at its first cell
            block = energies[y, x] + energies[y, x + 1]
            block += energies[y + 1, x] + energies[y + 1, x + 1]
            energies[y, x] = np.float32(1) / np.sqrt(block + EPSILON)

    for y in range(rows):
        for x in range(columns):
            at = ((y + 1) * (columns + 2) + x + 1) * stride
            signed = load(histograms, at, 18)
            unsigned = load(histograms, at, 9) + load(histograms, at + 9, 9)
            signed_sum, unsigned_sum = zeros(18), zeros(9)
            for block in range(4):
                scale = energies[y + block // 2, x + block % 2]
                clipped = at_most(signed * scale, 0.2)
                signed_sum += clipped
                unsigned_sum += at_most(unsigned * scale, 0.2)
                grid[y, x, first + 27 + block] = total(clipped) * np.float32(18**-0.5)
            at = (y * columns + x) * channels + first
            store(grid, at, signed_sum * 0.5)
            store(grid, at + 18, unsigned_sum * 0.5)


FHOG = Family(
    "fhog",
    labels=("edges",) * 27 + ("edge energy",) * 4,
    fill=_fill,
    context=1,
    angles=tuple(20.0 * index for index in (*range(18), *range(9))),
)
