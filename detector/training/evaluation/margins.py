"""Where the object lies in crops that have a margin, from their mean gradient."""

from pathlib import Path

import cv2
import numpy as np

from detector.base.runtime.workers import Workers
from detector.io.media.images import read_image

_SIDE, _RIM = 48, 4  # pixels: each crop is resized to this square, and so many at a side are rim
_FEWEST, _ENOUGH = 10, 400  # crops that it takes, and that are read at most
_AGREEMENT = 0.4  # the correlation of two halves of the crops, from which a shape is no chance
_EDGE = 0.33  # the share of the strongest row's or column's contrast at which the object ends
_TIGHT = 0.87  # a larger share is a tight crop, cut a little loosely
_NARROW = 0.55  # the same for the width alone, to which arms and legs add little outline


def estimate_fill(paths: list[Path], workers: Workers) -> tuple[float, float] | None:
    """The shares of the width and the height that the object takes up; None without a margin.

    In the mean of many crops the backgrounds even out, and the object's outline remains.
    """
    if len(paths) < _FEWEST:
        return None
    gradients = np.array(list(workers.map(_gradient, paths[:: len(paths) // _ENOUGH + 1])))
    # Sky, horizon and ground differ too, but they reach across the crop.
    rims = np.concatenate([gradients[..., :_RIM], gradients[..., -_RIM:]], axis=-1)
    outlines = gradients - rims.mean(axis=-1, keepdims=True)
    # What two halves of the crops share is the object, and the rest is noise.
    first, second = (half.mean(axis=0) for half in np.array_split(outlines, 2))
    shared = first * second
    if shared.sum() <= _AGREEMENT * np.linalg.norm(first) * np.linalg.norm(second):
        return None
    width, height = (_extent(shared.mean(axis=axis)) for axis in (0, 1))
    if height < _TIGHT:
        return width, height
    return (width, 1.0) if width < _NARROW else None


def _gradient(path: Path) -> np.ndarray:
    """The root of its magnitude, over the mean of that, so that each crop has an equal say."""
    small = cv2.resize(read_image(path), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    dy, dx = np.gradient(small.astype(np.float32), axis=(0, 1))
    roots = cv2.blur(np.sqrt(np.hypot(dx, dy).max(axis=2)), (3, 1))
    return roots / (roots.mean() or 1)


def _extent(energy: np.ndarray) -> float:
    """The share of the side, about its middle, in which the energy is high."""
    inside = np.flatnonzero(energy >= _EDGE**2 * energy.max())
    return float(2 * np.abs(inside - (_SIDE - 1) / 2).max() / _SIDE)
