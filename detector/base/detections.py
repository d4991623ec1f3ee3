"""What a detector found in one image."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from detector.base.errors import OptionError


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
