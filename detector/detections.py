"""What a detector found in one image."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays that index like one: `found[found.scores > 1]`, `found[:3]`."""

    boxes: np.ndarray
    """(n, 4): x0, y0, x1, y1 in pixels of the upright image."""
    scores: np.ndarray
    """(n,): the SVM's score of each box."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> "Detections":
        return Detections(self.boxes[index].reshape(-1, 4), np.atleast_1d(self.scores[index]))
