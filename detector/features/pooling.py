"""Pool per-pixel votes into a grid of histograms.

The image, less a one-pixel border, is divided into square spans of one cell's side. A histogram
stands on each inner corner and draws on the four spans around it.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from detector.compiling import kernel
from detector.simd import every, load, store, zeros

_GROUP = 16  # spans pooled together: few enough for the fastest cache


class Votes(NamedTuple):
    """(n, height, width) arrays. Without strengths, each pixel has one whole vote."""

    bins: np.ndarray
    strengths: np.ndarray | None = None
    next_strengths: np.ndarray | None = None
    """The vote for the following bin, cyclically."""


def corner_shares(profiles: np.ndarray) -> np.ndarray:
    """From (k, 2·cell) weights along one axis, each pixel's share in its span's four corners.

    With k profiles a corner holds k×k histograms. The result is (cell, cell, 4·k·k).
    """
    # The first half of a profile covers the span before its corner.
    towards = profiles.reshape(len(profiles), 2, -1)[:, ::-1]
    shares = np.einsum("aiy,bjx->yxabij", towards, towards)
    return np.ascontiguousarray(shares.reshape(*shares.shape[:2], -1), np.float32)


def tent(cell: int) -> np.ndarray:
    """The (1, 2·cell) profile of bilinear pooling. It adds up to 1."""
    distance = np.abs(np.arange(2 * cell) + 0.5 - cell) / cell
    return (1 - distance[None]) / cell


@cache
def bilinear_shares(cell: int) -> np.ndarray:
    return corner_shares(tent(cell))


def pool(votes: Votes, bins: int, shares: np.ndarray) -> np.ndarray:
    """Histograms of shape (n, rows + 2, columns + 2, channels), for rows × columns inner corners.

    The outer ring is incomplete. Channels are bins × k × k, padded to a multiple of four.
    """
    count, height, width = votes.bins.shape
    cell, _, lanes = shares.shape
    channels = -(-bins * lanes // 16) * 4
    shape = (count, (height - 2) // cell + 1, (width - 2) // cell + 1, channels)
    histograms = np.zeros(shape, np.float32)
    sums = np.zeros((_GROUP, 4 * channels), np.float32)
    _pooling_kernel(lanes)(*votes, bins, shares, sums, histograms)
    return histograms


@cache
def _pooling_kernel(lanes: int) -> Any:
    @kernel
    def pool_votes(
        votes: np.ndarray,
        strengths: np.ndarray | None,
        next_strengths: np.ndarray | None,
        bins: int,
        shares: np.ndarray,
        sums: np.ndarray,
        histograms: np.ndarray,
    ) -> None:
        count, rows, columns, channels = histograms.shape
        cell, row_length = len(shares), columns * channels
        for image in range(count):
            for row in range(rows - 1):
                for first in range(0, columns - 1, _GROUP):
                    spans = min(_GROUP, columns - 1 - first)
                    for dy in range(cell):
                        y = np.uint64(1 + row * cell + dy)
                        for dx in range(cell):
                            share = load(shares, (dy * cell + dx) * lanes, lanes)
                            # Neighbours often vote alike. Going span by span, no addition
                            # waits for the one before.
                            for span in range(spans):
                                x = np.uint64(1 + (first + span) * cell + dx)
                                chosen, start = votes[image, y, x], 4 * channels * span
                                at = start + lanes * chosen
                                vote = (
                                    share if strengths is None else share * strengths[image, y, x]
                                )
                                store(sums, at, load(sums, at, lanes) + vote)
                                if next_strengths is not None:
                                    at = at + lanes if chosen + 1 < bins else start
                                    vote = share * next_strengths[image, y, x]
                                    store(sums, at, load(sums, at, lanes) + vote)

                    # Hand each span's sums to its corners, and clear them.
                    origin = (image * rows + row) * row_length + first * channels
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

    return pool_votes
