"""Texture: histograms of rotation-invariant uniform local binary patterns."""

import numpy as np

from detector.compiling import kernel
from detector.features.family import Family
from detector.features.pooling import Votes, bilinear_shares, pool
from detector.simd import load, sqrt, store

_PATTERNS = 10
MARGIN = 0
GAIN = 1.0


def _fill(planes: np.ndarray, cell: int, grid: np.ndarray, first: int) -> None:
    count, _, height, width = planes.shape
    patterns = np.empty((count, height, width), np.uint8)
    _classify(planes.reshape(count, 3, -1), width, patterns.reshape(count, -1), np.uint8(MARGIN))
    _take_roots(pool(Votes(patterns), _PATTERNS, bilinear_shares(cell)), grid, first, np.float32(GAIN))


@kernel
def _classify(planes: np.ndarray, width: int, patterns: np.ndarray, margin: int) -> None:
    """Count each pixel's brighter neighbours, in green; 9 if they do not form one arc."""
    ring = (-width - 1, -width, -width + 1, 1, width + 1, width, width - 1, -1)
    for image in range(len(planes)):
        green = planes[image, 1]
        for at in range(width + 1, len(green) - width - 1):
            centre = np.uint8(min(green[np.uint64(at)], np.uint8(255 - margin)) + margin)
            before = np.uint8(green[np.uint64(at - 1)] > centre)
            brighter = changes = np.uint8(0)
            for neighbour in range(8):
                bit = np.uint8(green[np.uint64(at + ring[neighbour])] > centre)
                brighter, changes = np.uint8(brighter + bit), np.uint8(changes + (bit ^ before))
                before = bit
            patterns[image, np.uint64(at)] = brighter if changes <= 2 else np.uint8(9)


@kernel
def _take_roots(histograms: np.ndarray, grid: np.ndarray, first: int, gain: float) -> None:
    count, rows, columns, channels = grid.shape
    for image in range(count):
        for y in range(rows):
            for x in range(columns):
                at = ((image * (rows + 2) + y + 1) * (columns + 2) + x + 1) * histograms.shape[3]
                roots = sqrt(load(histograms, at, _PATTERNS)) * gain
                store(grid, ((image * rows + y) * columns + x) * channels + first, roots)


TEXTURE = Family("texture", labels=("texture",) * _PATTERNS, fill=_fill)
