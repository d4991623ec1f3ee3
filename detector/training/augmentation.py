"""Variations of training windows and images, for what photos seldom show and cameras often do."""

import io

import cv2
import numpy as np
from PIL import Image

from detector.detection.model import Window

_CUT = 0.35  # the share of the copies that the image's edge cuts
_STRIDING, _WIDEST_STRIDE = 0.55, 1.8  # the share whose feet are spread, and by what factor at most
_CHILDREN, _CHILD = 0.25, 0.3  # the share made children, and how much wider and larger-headed
_NOISE = (3, 11)  # σ in grey levels, of a night picture once it has been brightened
_SOFT_SCALES = (0.35, 0.65)  # the height of a soft copy's object, over that of the window's
_BLURRED, _BLUR = 0.5, (0.3, 0.8)  # the share that are out of focus too, and σ in their pixels
_QUALITY = (45, 90)  # of their JPEG


def varied(
    planes: np.ndarray, window: Window, upright: bool, rng: np.random.Generator
) -> np.ndarray:
    """Each of (n, 3, height, width) windows, reshaped or cut by the image's edge at random."""
    grid: np.ndarray = np.indices(planes.shape[2:], np.float32)
    middle_y, middle_x = grid.max(axis=(1, 2)) / 2
    # Coordinates from -0.5 to 0.5 over the object.
    across = (grid[1] - middle_x) / window.object_width
    down = (grid[0] - middle_y) / window.object_height
    result = np.empty_like(planes)
    for source, target in zip(planes, result, strict=True):
        x, y = across, down
        if rng.random() < _CUT:
            x, y = _cut_by_edge(x, y, window, rng)
        if upright and rng.random() < _STRIDING:
            x = x / (1 + (2 * y).clip(0, 1) * rng.uniform(0, _WIDEST_STRIDE - 1))
        if upright and rng.random() < _CHILDREN:
            amount = rng.uniform(0.3, 1) * _CHILD
            x, y = x / (1 + amount), y - amount * (0.25 - y * y).clip(0)
        columns = (middle_x + x * window.object_width).astype(np.float32)
        rows = (middle_y + y * window.object_height).astype(np.float32)
        for colour in range(3):
            target[colour] = cv2.remap(
                source[colour], columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
            )
    return result


def _cut_by_edge(
    x: np.ndarray, y: np.ndarray, window: Window, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Beyond an image's edge a scan sees the last pixels again and again."""
    side, top, bottom = rng.uniform(-0.1, 1) * np.array(window.overhang)
    match rng.choice(["left", "right", "top", "bottom"], p=[0.2, 0.2, 0.15, 0.45]):
        case "left":
            return x.clip(side - 0.5), y
        case "right":
            return x.clip(None, 0.5 - side), y
        case "top":
            return x, y.clip(top - 0.5)
        case _:
            return x, y.clip(None, 0.5 - bottom)


def without_colour(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The image as a camera shows it by night: grey, and half of the time noisy."""
    grey = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2GRAY)
    if rng.random() < 0.5:
        noise = rng.standard_normal(grey.shape, np.float32) * rng.uniform(*_NOISE)
        grey = (grey + noise).round().clip(0, 255).astype(np.uint8)
    return grey[..., None]


def softened(pixels: np.ndarray, zoom: float, rng: np.random.Generator) -> np.ndarray:
    """The image as a scan sees it from afar: made small and compressed, and enlarged again.

    `zoom` would bring its objects to the window's size.
    """
    size, scale = pixels.shape[1::-1], min(zoom * rng.uniform(*_SOFT_SCALES), 1)
    width, height = (max(round(scale * side), 1) for side in size)
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    if rng.random() < _BLURRED:
        small = cv2.GaussianBlur(small, (0, 0), rng.uniform(*_BLUR))
    file = io.BytesIO()
    Image.fromarray(small).save(file, "JPEG", quality=int(rng.integers(*_QUALITY)))
    return cv2.resize(np.asarray(Image.open(file)), size).reshape(pixels.shape)
