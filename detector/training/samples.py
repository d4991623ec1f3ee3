"""Feature vectors, with the boxes that they were taken from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.scanning.suppression import suppressors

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
    distinct = suppressors(boxes[order], _SPACING) == np.arange(len(order))
    return order[distinct][:count]
