"""Scored windows on their way to becoming detections, and the corrections of their boxes.

A correction is a shift in x and y over the box's height, and the log of its scale, as in Girshick
et al., "Rich feature hierarchies for accurate object detection" (2014), appendix C.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from detector.base.boxes import centres, sizes
from detector.base.runtime.compiling import brief_kernel

_LARGEST = 0.35  # of a correction: beyond this a linear fit is only guessing


@dataclass(frozen=True, eq=False)
class Candidates:
    windows: np.ndarray
    """(n, 4): the object's box in the window that was scored."""
    scores: np.ndarray
    boxes: np.ndarray
    """(n, 4): that box after the stage's correction."""
    origins: np.ndarray
    """(n, 2): the number of a sliding window's tile, and its own there; -1 for a cut window."""

    @staticmethod
    def at(boxes: np.ndarray, scores: np.ndarray) -> "Candidates":
        """Windows that were cut around these boxes, and not corrected."""
        return Candidates(boxes, scores, boxes, np.full((len(boxes), 2), -1))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: np.ndarray | slice) -> "Candidates":
        if isinstance(index, slice):
            return Candidates(*[part[index] for part in vars(self).values()])
        rows = np.asarray(index)
        rows = rows.nonzero()[0] if rows.dtype == bool else rows
        return Candidates(*[part.take(rows, axis=0) for part in vars(self).values()])

    @staticmethod
    def join(parts: Iterable["Candidates"]) -> "Candidates":
        columns = zip(*(vars(part).values() for part in (_NONE, *parts)), strict=True)
        return Candidates(*map(np.concatenate, columns))

    def best_first(self) -> "Candidates":
        return self[np.argsort(-self.scores, kind="stable")]


_NONE = Candidates.at(np.empty((0, 4)), np.empty(0))


def correction_towards(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    heights = sizes(boxes)[:, 1:]
    shifts = (centres(targets) - centres(boxes)) / heights
    return np.hstack([shifts, np.log(sizes(targets)[..., 1:] / heights)])


def corrected(boxes: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    """Apply (n, 3) corrections."""
    moved = np.empty((len(boxes), 4))
    _correct(np.ascontiguousarray(boxes, float), np.ascontiguousarray(corrections, float), moved)
    return moved


@brief_kernel
def _correct(boxes: np.ndarray, corrections: np.ndarray, moved: np.ndarray) -> None:
    for row in range(len(boxes)):
        height = boxes[row, 3] - boxes[row, 1]
        scale = np.exp(min(max(corrections[row, 2], -_LARGEST), _LARGEST))
        for axis in range(2):
            low, high = boxes[row, axis], boxes[row, axis + 2]
            shift = min(max(corrections[row, axis], -_LARGEST), _LARGEST)
            centre, half = (low + high) / 2 + shift * height, (high - low) * scale / 2
            moved[row, axis], moved[row, axis + 2] = centre - half, centre + half
