"""Pool per-pixel votes into a grid of histograms.

The image, less a one-pixel border, is divided into square spans of one cell's side. A histogram
stands on each inner corner and draws on the four spans around it.
"""

from functools import cache

import numpy as np

from detector.runtime.compiling import kernel
from detector.runtime.simd import aligned, every, load, store, zeros

_GROUP = 16  # spans pooled together: few enough for the fastest cache


def corner_shares(profile: np.ndarray) -> np.ndarray:
    """From 2·cell weights along one axis, each pixel's share in its span's four corners."""
    towards = profile.reshape(2, -1)[::-1]  # a profile's first half lies before its corner
    shares = np.einsum("iy,jx->yxij", towards, towards)
    return np.ascontiguousarray(shares.reshape(*shares.shape[:2], 4), np.float32)


def tent(cell: int) -> np.ndarray:
    """The profile of bilinear pooling. It adds up to 1."""
    distance = np.abs(np.arange(2 * cell) + 0.5 - cell) / cell
    return (1 - distance) / cell


@cache
def bilinear_shares(cell: int) -> np.ndarray:
    return corner_shares(tent(cell))


@kernel
def pool(
    choices: np.ndarray, strengths: np.ndarray | None, width: int, bins: int, shares: np.ndarray
) -> np.ndarray:
    """Histograms of shape (rows + 2, columns + 2, channels), for rows × columns inner corners.

    `choices` holds each pixel's bin, row after row; without `strengths` each has one whole vote.
    The outer ring is incomplete. Channels are the bins, padded to a multiple of four.
    """
    cell, channels = len(shares), bins + -bins % 4
    rows, columns = (len(choices) // width - 2) // cell + 1, (width - 2) // cell + 1
    histograms, row_length = np.zeros((rows, columns, channels), np.float32), columns * channels
    sums = aligned(np.zeros(4 * channels * _GROUP + 16, np.float32))
    for row in range(rows - 1):
        for first in range(0, columns - 1, _GROUP):
            spans = min(_GROUP, columns - 1 - first)
            for dy in range(cell):
                for dx in range(cell):
                    share = load(shares, (dy * cell + dx) * 4, 4)
                    start = (1 + row * cell + dy) * width + 1 + first * cell + dx
                    # Neighbours often vote alike. Going span by span, no addition waits for the
                    # one before.
                    for span in range(spans):
                        pixel = np.uint64(start + span * cell)
                        at = 4 * (channels * span + choices[pixel])
                        vote = share if strengths is None else share * strengths[pixel]
                        store(sums, at, load(sums, at, 4) + vote)

            # Hand each span's sums to its corners, and clear them.
            origin = row * row_length + first * channels
            for offset in range(0, spans * channels, 4):
                corners = load(sums, 4 * offset, 16)
                store(sums, 4 * offset, zeros(16))
                at = origin + offset
                store(histograms, at, load(histograms, at, 4) + every(corners, 0, 4))
                at += channels
                store(histograms, at, load(histograms, at, 4) + every(corners, 1, 4))
                at += row_length
                store(histograms, at, load(histograms, at, 4) + every(corners, 3, 4))
                at -= channels
                store(histograms, at, load(histograms, at, 4) + every(corners, 2, 4))
    return histograms
