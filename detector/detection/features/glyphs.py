"""Oriented glyphs: in each cell a stroke along each edge direction, as bright as it is strong."""

import numpy as np
from skimage.draw import polygon2mask
from skimage.transform import downscale_local_mean
from skimage.util import montage

_OVERSAMPLING = 4
_HALF_LENGTH, _HALF_WIDTH = 0.48, 0.045  # in cells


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
