"""A box correction: shift in x and y over the box's height, and the log of its scale."""

import numpy as np

from detector.boxes import around, centres, sizes

_LARGEST = 0.35  # beyond this a linear fit is only guessing


def correction_towards(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    heights = sizes(boxes)[:, 1:]
    shifts = (centres(targets) - centres(boxes)) / heights
    return np.hstack([shifts, np.log(sizes(targets)[..., 1:] / heights)])


def corrected(
    boxes: np.ndarray, corrections: np.ndarray, heights: tuple[float, float] = (0, np.inf)
) -> np.ndarray:
    """Apply (n, 3) corrections, keeping each box's height within `heights`."""
    corrections = corrections.clip(-_LARGEST, _LARGEST)
    size = sizes(boxes)
    height = size[:, 1:]
    scale = (height * np.exp(corrections[:, 2:])).clip(*heights) / height
    return around(centres(boxes) + corrections[:, :2] * height, size * scale)
