"""Positives that a small set has too few of: a wide stride, and an object behind another.

Each function takes and returns one window's (3, height, width) pixels.
"""

import cv2
import numpy as np

from detector.window import Window

_WIDEST_STRIDE = 1.8
_FRONT_SHIFT = (0.35, 0.7)  # of the object in front, over the object's width
_FRONT_SCALE = (1.0, 1.3)


def striding(planes: np.ndarray, window: Window, rng: np.random.Generator) -> np.ndarray:
    """Widen the object more and more, from its middle down."""
    y, x = _from_centre(planes)
    depth = (2 * y / window.object_height).clip(0, 1)
    return _sample(planes, y, x / (1 + depth * rng.uniform(0, _WIDEST_STRIDE - 1)))


def half_hidden(
    planes: np.ndarray, front: np.ndarray, window: Window, rng: np.random.Generator
) -> np.ndarray:
    """Put the object of the window `front` before this one: beside it, and a little nearer."""
    scale = rng.uniform(*_FRONT_SCALE)
    shift = rng.choice([-1, 1]) * rng.uniform(*_FRONT_SHIFT) * window.object_width
    y, x = _from_centre(planes)
    y, x = (y - 0.4 * (scale - 1) * window.object_height) / scale, (x - shift) / scale
    body = (x / (0.35 * window.object_width)) ** 2 + (y / (0.5 * window.object_height)) ** 2 < 1
    return np.where(body, _sample(front, y, x), planes)


def _from_centre(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    y, x = np.indices(planes.shape[1:], np.float32)
    return y - y[-1, 0] / 2, x - x[0, -1] / 2


def _sample(planes: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    height, width = planes.shape[1:]
    x, y = np.float32(x + (width - 1) / 2), np.float32(y + (height - 1) / 2)
    return np.array(
        [cv2.remap(plane, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for plane in planes]
    )
