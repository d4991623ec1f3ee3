"""Arithmetic on boxes: arrays whose last axis is x0, y0, x1, y1."""

import numpy as np


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Width and height of each box."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The boxes with these centres and sizes."""
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def areas(boxes: np.ndarray) -> np.ndarray:
    size = sizes(boxes)
    return size[..., 0] * size[..., 1]


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Shared area of every pair, as a (len(first), len(second)) table."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return (high - low).clip(0).prod(axis=-1)


def ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of every pair."""
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second)[None, :] - shared)


def with_aspect(boxes: np.ndarray, aspect: float) -> np.ndarray:
    """Keep each box's centre and height, and make its width `aspect` times that height."""
    return around(centres(boxes), sizes(boxes)[..., 1:] * np.array([aspect, 1.0]))
