"""Scored windows on their way to becoming detections."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from detector.scanning.suppression import suppressors


@dataclass(frozen=True, eq=False)
class Candidates:
    windows: np.ndarray
    """(n, 4): the object's box in the window that was scored."""
    scores: np.ndarray
    boxes: np.ndarray
    """(n, 4): that box after the stage's correction."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: np.ndarray | slice) -> "Candidates":
        return Candidates(self.windows[index], self.scores[index], self.boxes[index])

    @staticmethod
    def join(parts: Iterable["Candidates"]) -> "Candidates":
        every = [_NONE, *parts]
        return Candidates(
            np.concatenate([part.windows for part in every]),
            np.concatenate([part.scores for part in every]),
            np.concatenate([part.boxes for part in every]),
        )

    def best_first(self) -> "Candidates":
        return self[np.argsort(-self.scores, kind="stable")]

    def thinned(self, max_iou: float) -> "Candidates":
        """The best of each group that overlaps by more than `max_iou`, best first."""
        ranked = self.best_first()
        return ranked[suppressors(ranked.boxes, max_iou) == np.arange(len(ranked))]


_NONE = Candidates(np.empty((0, 4)), np.empty(0), np.empty((0, 4)))
