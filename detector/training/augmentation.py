"""Positives with a wide stride, made from ones that stand: most photos of people are posed."""

import cv2
import numpy as np

from detector.model.window import Window

_WIDEST = 1.8


def striding(planes: np.ndarray, window: Window, rng: np.random.Generator) -> np.ndarray:
    """Widen the object in each of (n, 3, height, width) windows more and more below its middle."""
    grid: np.ndarray = np.indices(planes.shape[2:], np.float32)
    y, x = grid
    depth, middle = ((2 * y - y.max()) / window.object_height).clip(0, 1), x.max() / 2
    widened = np.empty_like(planes)
    for source, target in zip(planes, widened, strict=True):
        columns = middle + (x - middle) / (1 + depth * rng.uniform(0, _WIDEST - 1))
        for colour in range(3):
            target[colour] = cv2.remap(
                source[colour], columns.astype(np.float32), y, cv2.INTER_LINEAR
            )
    return widened
