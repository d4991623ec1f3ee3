"""Feature vectors, with the boxes that they were taken from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.base.runtime.compiling import brief_kernel
from detector.detection.scanning.candidates import box_areas

_SPACING = 0.6  # the IoU above which two negatives teach the same


@dataclass(frozen=True, eq=False)
class Samples:
    vectors: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    """Under the model that mined them; 0 if they were not mined."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: np.ndarray) -> "Samples":
        return Samples(self.vectors[index], self.boxes[index], self.scores[index])

    @staticmethod
    def none(length: int) -> "Samples":
        return Samples(np.empty((0, length), np.float32), np.empty((0, 4)), np.empty(0))

    @staticmethod
    def join(parts: Sequence["Samples"]) -> "Samples":
        return Samples(
            np.concatenate([part.vectors for part in parts]),
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    def hardest(self, count: int) -> "Samples":
        return self[hardest(self.boxes, self.scores, count)]


def hardest(boxes: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Indices of the highest scores, without a box that repeats a better one."""
    order = np.argsort(-scores, kind="stable")[: 10 * count]
    return order[: _gather_distinct(np.ascontiguousarray(boxes, float), order, count)]


@brief_kernel
def _gather_distinct(boxes: np.ndarray, order: np.ndarray, count: int) -> int:
    """Move up to `count` of them to the front of `order`, and say how many."""
    kept = 0
    for index in order:
        if kept == count:
            break
        for better in order[:kept]:
            shared, area, other = box_areas(boxes[index], boxes[better])
            if shared > _SPACING * (area + other - shared) * (1 + 1e-9):
                break
        else:
            order[kept] = index
            kept += 1
    return kept
