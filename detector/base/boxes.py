"""Boxes, as arrays whose last axis is x0, y0, x1, y1: their arithmetic, and what was detected."""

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
        boxes, scores = _numbers("boxes", self.boxes), _numbers("scores", self.scores)
        boxes = boxes.reshape(0, 4) if boxes.shape == (0,) else boxes
        if boxes.ndim != 2 or boxes.shape[1] != 4:
            raise OptionError(f"boxes must have the shape (n, 4), not {boxes.shape}")
        arrays = {"scores": scores}
        if self.ids is not None:
            arrays["ids"] = ids = _numbers("ids", self.ids)
            if ids.size and ids.dtype.kind == "f":
                raise OptionError(f"ids must be integers, not {ids.dtype}")
        for name, array in arrays.items():
            if array.shape != (len(boxes),):
                raise OptionError(
                    f"{name} must have the shape ({len(boxes)},), one for each box, "
                    f"not {array.shape}"
                )
        vars(self).update(arrays, boxes=boxes)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> "Detections":
        ids = None if self.ids is None else np.atleast_1d(self.ids[index])
        return Detections(self.boxes[index].reshape(-1, 4), np.atleast_1d(self.scores[index]), ids)


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise OptionError(f"{name} must be an array of numbers, in rows of one length") from None
    if array.dtype.kind not in "fiu":
        raise OptionError(f"{name} must be an array of numbers, not of {array.dtype}")
    return array
