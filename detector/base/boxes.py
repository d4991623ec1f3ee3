"""Boxes, as arrays whose last axis is x0, y0, x1, y1: their arithmetic, and what was detected."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from detector.base.errors import OptionError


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


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays that index like one: `found[found.scores > 1]`, `found[:3]`."""

    boxes: np.ndarray
    """(n, 4): x0, y0, x1, y1 in pixels of the upright image."""
    scores: np.ndarray
    """(n,): the SVM's score of each box. NaN where a tracker filled the box in."""
    ids: np.ndarray | None = None
    """(n,): the track of each box, if they were tracked."""

    def __post_init__(self) -> None:
        boxes = _array("boxes", self.boxes, (-1, 4))
        scores = _array("scores", self.scores, (len(boxes),))
        ids = None if self.ids is None else _array("ids", self.ids, (len(boxes),))
        vars(self).update(boxes=boxes, scores=scores, ids=ids)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> "Detections":
        ids = None if self.ids is None else np.atleast_1d(self.ids[index])
        return Detections(self.boxes[index].reshape(-1, 4), np.atleast_1d(self.scores[index]), ids)


def _array(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Of this shape, in which -1 is any length."""
    kinds, what = ("iu", "integers") if name == "ids" else ("fiu", "numbers")
    with suppress(ValueError):
        array = np.asarray(values)
        shaped = array.reshape(shape)
        if not array.size or (array.shape == shaped.shape and array.dtype.kind in kinds):
            return shaped
    raise OptionError(f"{name} must be {what} in the shape {str(shape).replace('-1', 'n')}")
