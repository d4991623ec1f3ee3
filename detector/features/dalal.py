"""Dalal and Triggs' HOG as OpenCV computes it. A grid position is a block of 2×2 cells."""

from functools import cache, partial

import numpy as np

from detector.compiling import kernel
from detector.features.family import Family
from detector.features.gradients import shared_votes
from detector.features.pooling import corner_shares, pool
from detector.simd import at_most, load, store, total

_BINS = 9
_CHANNELS = 36  # index: (bin · 2 + cell y) · 2 + cell x


@cache
def _block_shares(cell: int) -> np.ndarray:
    """Bilinear shares of the block's two cells, under a Gaussian window of σ = half a cell."""
    pixel = np.arange(2 * cell)
    gaussian = np.exp(-0.5 * ((pixel - cell) / (cell / 2)) ** 2)
    distance = np.abs((pixel + 0.5) / cell - np.array([[0.5], [1.5]]))
    return corner_shares((1 - distance).clip(0) * gaussian)


def _fill(planes: np.ndarray, cell: int, grid: np.ndarray, first: int, *, gamma: bool) -> None:
    votes = shared_votes(np.sqrt(planes, dtype=np.float32) if gamma else planes)
    _normalise(pool(votes, _BINS, _block_shares(cell)), grid, first)


@kernel
def _normalise(blocks: np.ndarray, grid: np.ndarray, first: int) -> None:
    """L2-Hys: scale to unit length, clip at 0.2, and scale again."""
    count, rows, columns, channels = grid.shape
    one = np.float32(1)
    for image in range(count):
        for y in range(rows):
            for x in range(columns):
                at = ((image * (rows + 2) + y + 1) * (columns + 2) + x + 1) * _CHANNELS
                block = load(blocks, at, _CHANNELS)
                block = block * (one / (np.sqrt(total(block * block)) + np.float32(3.6)))
                block = at_most(block, 0.2)
                block = block * (one / (np.sqrt(total(block * block)) + np.float32(1e-3)))
                store(grid, ((image * rows + y) * columns + x) * channels + first, block)


def _family(name: str, gamma: bool) -> Family:
    return Family(
        name,
        labels=("edges",) * _CHANNELS,
        fill=partial(_fill, gamma=gamma),
        angles=tuple(10.0 + 20 * (channel // 4) for channel in range(_CHANNELS)),
        places=((-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)) * _BINS,
    )


DALAL = _family("dalal", gamma=True)
DALAL_LINEAR = _family("dalal-linear", gamma=False)
"""Without square-root gamma, as most of OpenCV's constructors have it."""
