"""The histogram of oriented gradients (HOG), as OpenCV computes it.

1. Take the square root of each pixel, unless `gamma` is off (`_advance`).
2. Compute each pixel's gradient, and share its magnitude between two of 9 orientations.
3. Pool these votes into a histogram for each cell of each block of 2×2 cells (`_pool`, `_join`).
4. Normalise each block by L2-Hys (`_normalise`). A position of the grid is one block.

Pooling is separable: first down each column of pixels, and then along the row. The image goes
through in strips of one cell's height, which stay in the cache.

Dalal and Triggs, "Histograms of oriented gradients for human detection", CVPR 2005, section 6.
"""

from functools import cache

import numpy as np

from detector.base.runtime import simd
from detector.base.runtime.compiling import kernel
from detector.base.runtime.simd import every, interleave, load, store, total, zeros
from detector.detection.features.gradients import vote_shared

CHANNELS = 36  # index: (bin · 2 + cell y) · 2 + cell x
ANGLES = tuple(10.0 + 20 * (channel // 4) for channel in range(CHANNELS))
PLACES = ((-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)) * 9
_PADDED = 48  # with a tenth bin, in whole vectors
_CLIP = 0.2  # the most that one value may have of a block of length 1
# What OpenCV adds to a block's norm, before and after clipping.
_FIRST_EPSILON, _SECOND_EPSILON = np.float32(0.1 * CHANNELS), np.float32(1e-3)
_GROUP = 8  # cells' widths of columns pooled together: few enough for the fastest cache


@cache
def _shares(cell: int) -> np.ndarray:
    """`[pixel, cell, block]`: its weight in each cell of the block before it and the one after.

    They are bilinear, under a Gaussian window of σ = half a cell. The two cells come twice, since
    one addition serves two neighbouring bins.
    """
    pixel = np.arange(2 * cell)
    gaussian = np.exp(-0.5 * ((pixel - cell) / (cell / 2)) ** 2)
    distance = np.abs((pixel + 0.5) / cell - np.array([[0.5], [1.5]]))
    halves = ((1 - distance).clip(0) * gaussian).reshape(2, 2, cell)[:, ::-1]
    return np.ascontiguousarray(np.tile(halves.transpose(2, 0, 1), (1, 2, 1)), np.float32)


def fill(planes: np.ndarray, cell: int, grid: np.ndarray, first: int, *, gamma: bool) -> None:
    flat = planes.reshape(len(planes), 3, -1)
    _describe(flat, planes.shape[3], gamma, _shares(cell), grid, first)


@kernel
def _describe(
    planes: np.ndarray, width: int, gamma: bool, shares: np.ndarray, grid: np.ndarray, first: int
) -> None:
    cell = len(shares)
    strip = np.zeros((3, (cell + 2) * width), np.float32)
    bins, votes = np.empty(strip.shape[1], np.uint8), np.empty(2 * strip.shape[1], np.float32)
    column_sums = np.zeros(_GROUP * cell * _PADDED + 16, np.float32)
    halves = np.empty((2, (grid.shape[2] + 2) * 2 * _PADDED + 16), np.float32)
    for image in range(len(planes)):
        for row in range(grid.shape[1] + 1):
            for colour in range(3):
                pixels = planes[image, colour, row * cell * width :]
                _advance(strip[colour], pixels, 2 * width if row else 0, gamma)
            vote_shared(strip, width, bins, votes)
            upper, lower = simd.aligned(halves[1 - row % 2]), simd.aligned(halves[row % 2])
            _pool(bins, votes, width, shares, simd.aligned(column_sums), lower)
            if row:
                _join(upper, lower, grid.shape[2])
                _normalise(upper, grid[image, row - 1], first)


@kernel
def _advance(strip: np.ndarray, pixels: np.ndarray, kept: int, gamma: bool) -> None:
    """Move the strip's last `kept` values to its start, and fill the rest from the image."""
    simd.prefer_wide_vectors()
    for start in range(0, kept, 8):
        at = min(start, kept - 8)
        store(strip, at, load(strip, len(strip) - kept + at, 8))
    for at in range(kept, len(strip)):
        value = np.float32(pixels[np.uint64(at)])
        strip[np.uint64(at)] = np.sqrt(value) if gamma else value


@kernel
def _pool(
    bins: np.ndarray,
    votes: np.ndarray,
    width: int,
    shares: np.ndarray,
    sums: np.ndarray,
    halves: np.ndarray,
) -> None:
    """Set `halves[block x, cell x]` to the strip's votes by (bin, cell y, block above or below)."""
    cell, spans = len(shares), (width - 2) // len(shares)
    for at in range(0, 2 * _PADDED, 16):
        store(halves, at, zeros(16))
    for first in range(0, spans, _GROUP):
        group = min(_GROUP, spans - first)
        for dy in range(cell):
            share, start = load(shares, 8 * dy, 8), (dy + 1) * width + 1 + first * cell
            for x in range(group * cell):
                pair = load(votes, 2 * (start + x), 2)
                doubled = interleave(pair, pair)
                at = _PADDED * x + 4 * bins[np.uint64(start + x)]
                store(sums, at, load(sums, at, 8) + share * interleave(doubled, doubled))

        # Along x, each span of columns completes the block before it and begins the one after.
        for span in range(group):
            for lane in range(0, _PADDED, 16):
                out = 2 * _PADDED * (first + span) + lane
                left, right = load(halves, out, 16), load(halves, out + _PADDED, 16)
                next_left = next_right = zeros(16)
                for dx in range(cell):
                    at = _PADDED * (span * cell + dx) + lane
                    column = load(sums, at, 16)
                    store(sums, at, zeros(16))
                    left += column * shares[dx, 0, 0]
                    right += column * shares[dx, 1, 0]
                    next_left += column * shares[dx, 0, 1]
                    next_right += column * shares[dx, 1, 1]
                store(halves, out, left)
                store(halves, out + _PADDED, right)
                store(halves, out + 2 * _PADDED, next_left)
                store(halves, out + 3 * _PADDED, next_right)
    for at in range(0, 2 * _PADDED * spans, _PADDED):  # the bin after the last is the first
        store(halves, at, load(halves, at, 4) + load(halves, at + CHANNELS, 4))


@kernel
def _join(upper: np.ndarray, lower: np.ndarray, blocks: int) -> None:
    """Add two strips' halves into whole blocks, which take the place of the upper halves."""
    for x in range(1, blocks + 1):
        for at in range(2 * _PADDED * x, 2 * _PADDED * x + _PADDED, 16):
            left = every(load(upper, at, 16), 1, 2) + every(load(lower, at, 16), 0, 2)
            beside = at + _PADDED
            right = every(load(upper, beside, 16), 1, 2) + every(load(lower, beside, 16), 0, 2)
            store(upper, at, interleave(left, right))


@kernel
def _normalise(joined: np.ndarray, blocks: np.ndarray, first: int) -> None:
    """L2-Hys: scale to unit length, clip at 0.2, and scale again. 36 values go as 32 and 4."""
    one = np.float32(1)
    for x in range(len(blocks)):
        at = 2 * _PADDED * (x + 1)
        most, rest = load(joined, at, 32), load(joined, at + 32, 4)
        scale = one / (np.sqrt(total(most * most) + total(rest * rest)) + _FIRST_EPSILON)
        most, rest = simd.at_most(most * scale, _CLIP), simd.at_most(rest * scale, _CLIP)
        scale = one / (np.sqrt(total(most * most) + total(rest * rest)) + _SECOND_EPSILON)
        at = x * blocks.shape[1] + first
        store(blocks, at, most * scale)
        store(blocks, at + 32, rest * scale)
