"""Pool per-pixel votes into a grid of histograms.

The image, less a one-pixel border, is divided into square spans of one cell's side. A histogram
stands on each inner corner and draws on the four spans around it. The image goes through a row of
spans at a time, so that everything between its pixels and the grid stays in the fastest cache.
"""

from functools import cache

import numpy as np

from detector.base.runtime.compiling import inlined, inner_kernel
from detector.base.runtime.simd import aligned, every, load, store, zeros

_GROUP = 8  # spans pooled together
_ROOM = 4 * 20  # of one span: a sum for each of its corners, in every bin


@cache
def bilinear_shares(cell: int, rim: bool = True) -> np.ndarray:
    """`[y, x]`: a pixel's share in its span's four corners.

    Without `rim`, a histogram leaves out its outermost pixels.
    """
    distance = np.abs(np.arange(2 * cell) + 0.5 - cell) / cell
    profile = (1 - distance) / cell
    profile[[0, -1]] *= rim
    towards = profile.reshape(2, -1)[::-1]  # the profile's first half lies before its corner
    shares = np.einsum("iy,jx->yxij", towards, towards)
    return np.ascontiguousarray(shares.reshape(cell, cell, 4), np.float32)


@inner_kernel
def pooling_room() -> np.ndarray:
    """Cleared sums for `pool_row`, which leaves them cleared."""
    return aligned(np.zeros(_ROOM * _GROUP + 16, np.float32))


@inner_kernel
def pool_row(
    choices: np.ndarray,
    strengths: np.ndarray | None,
    width: int,
    shares: np.ndarray,
    sums: np.ndarray,
    upper: np.ndarray,
    lower: np.ndarray,
) -> None:
    """Add a row of spans to the (corners, channels) histograms above it, and begin those below.

    `choices` holds each pixel's bin, from the row above the spans on; without `strengths` each
    has one whole vote. Channels are 16 or 20. The first and last corner are incomplete.
    """
    cell, (corners, channels) = len(shares), upper.shape
    for first in range(0, corners - 1, _GROUP):
        spans = min(_GROUP, corners - 1 - first)
        start = width + 1 + first * cell
        if spans == _GROUP:  # the same call, but with a constant, so that its inner loop unrolls
            _add_votes(choices, strengths, start, width, shares, sums, _GROUP)
        else:
            _add_votes(choices, strengths, start, width, shares, sums, spans)

        # Hand each span's sums to its four corners, and clear them.
        for span in range(spans):
            at, left = _ROOM * span, (first + span) * channels
            right, corner_sums = left + channels, load(sums, at, 64)
            store(sums, at, zeros(64))
            store(upper, left, load(upper, left, 16) + every(corner_sums, 0, 4))
            store(upper, right, load(upper, right, 16) + every(corner_sums, 1, 4))
            store(lower, left, load(lower, left, 16) + every(corner_sums, 2, 4))
            store(lower, right, every(corner_sums, 3, 4))  # no span has reached it before
            if channels > 16:
                left, right, last_sums = left + 16, right + 16, load(sums, at + 64, 16)
                store(sums, at + 64, zeros(16))
                store(upper, left, load(upper, left, 4) + every(last_sums, 0, 4))
                store(upper, right, load(upper, right, 4) + every(last_sums, 1, 4))
                store(lower, left, load(lower, left, 4) + every(last_sums, 2, 4))
                store(lower, right, every(last_sums, 3, 4))


@inlined
def _add_votes(
    choices: np.ndarray,
    strengths: np.ndarray | None,
    start: int,
    width: int,
    shares: np.ndarray,
    sums: np.ndarray,
    spans: int,
) -> None:
    cell = len(shares)
    for dy in range(cell):
        for dx in range(cell):
            share = load(shares, (dy * cell + dx) * 4, 4)
            # Neighbours often vote alike. Going span by span, no addition waits for the last.
            for span in range(spans):
                pixel = np.uint64(start + dy * width + dx + span * cell)
                at = _ROOM * span + 4 * choices[pixel]
                vote = share if strengths is None else share * strengths[pixel]
                store(sums, at, load(sums, at, 4) + vote)
