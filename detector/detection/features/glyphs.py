"""Oriented glyphs: in each cell a stroke along each edge direction, as bright as it is strong."""

import numpy as np
from skimage.draw import polygon2mask
from skimage.transform import downscale_local_mean
from skimage.util import montage

from detector.detection.features.extractor import Extractor

_OVERSAMPLING = 4  # a stroke is drawn so many times as large, and shrunk to smooth it
_HALF_LENGTH, _HALF_WIDTH = 0.48, 0.045  # of a stroke, in cells


def edge_strengths(extractor: Extractor, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fold (rows, columns, channels) values into one for each cell and direction of an edge.

    Returns those, and the directions in degrees below 180. Only the first family is used.
    If its grid positions are blocks, a cell gets the mean of the blocks that hold it.
    """
    family, _ = extractor.families[0]
    along_edge = (np.array(family.angles) + 90) % 180
    directions, slots = np.unique(along_edge.round(6), return_inverse=True)
    places = np.array(family.places or [(0, 0)] * len(slots))
    offsets = np.rint(places - places.min(axis=0)).astype(int)
    rows, columns, _ = values.shape
    more_columns, more_rows = offsets.max(axis=0)
    sums = np.zeros((rows + more_rows, columns + more_columns, len(directions)))
    counts = np.zeros_like(sums)
    for channel, (slot, (x, y)) in enumerate(zip(slots, offsets, strict=True)):
        sums[y : y + rows, x : x + columns, slot] += values[..., channel]
        counts[y : y + rows, x : x + columns, slot] += 1
    return sums / counts.clip(1), directions


def draw_glyphs(strengths: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """A grey picture of non-negative (rows, columns, directions) strengths, in their units."""
    rows, columns, _ = strengths.shape
    side = int(np.clip(1200 // max(rows, columns), 8, 40))
    strokes = np.array([_stroke(direction, side) for direction in directions])
    cells = (strengths.reshape(rows * columns, -1, 1, 1) * strokes).max(axis=1)
    return montage(cells, grid_shape=(rows, columns), fill=0)


def _stroke(degrees: float, side: int) -> np.ndarray:
    fine = side * _OVERSAMPLING
    down, right = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    along, across = _HALF_LENGTH * np.array([down, right]), _HALF_WIDTH * np.array([right, -down])
    corners = np.array([along + across, along - across, -along - across, across - along])
    mask = polygon2mask((fine, fine), corners * fine + (fine - 1) / 2)
    return downscale_local_mean(mask.astype(float), _OVERSAMPLING)
