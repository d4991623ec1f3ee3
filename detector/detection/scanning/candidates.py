"""Scored windows on their way to detections: box corrections, and non-maximum suppression.

A correction is a shift in x and y over the box's height, and the log of its scale, as in Girshick
et al., "Rich feature hierarchies for accurate object detection" (2014), appendix C.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from detector.base.boxes import centres, sizes
from detector.base.runtime.compiling import brief_kernel, inner_kernel
from detector.detection.scanning.presets import Preset

_LARGEST = 0.35  # heights of shift, or log of scale: beyond this a correction is only a guess
VOTE_FLOOR = -1.0
"""Candidates from this score up have a say in the final box, whatever the threshold."""
MAX_IOU = 0.5  # a box that overlaps a better one by more is suppressed


@dataclass(frozen=True, eq=False)
class Candidates:
    windows: np.ndarray
    """(n, 4): the object's box in the window that was scored."""
    scores: np.ndarray
    boxes: np.ndarray
    """(n, 4): that box after the stage's correction."""

    @staticmethod
    def at(boxes: np.ndarray, scores: np.ndarray) -> "Candidates":
        """Windows that were cut around these boxes, and not corrected."""
        return Candidates(boxes, scores, boxes)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: np.ndarray | slice) -> "Candidates":
        rows = np.arange(len(self))[index]  # then `take`, which is the quickest way to copy rows
        return Candidates(*[part.take(rows, axis=0) for part in vars(self).values()])

    @staticmethod
    def join(parts: Iterable["Candidates"]) -> "Candidates":
        columns = zip(*(vars(part).values() for part in (_NONE, *parts)), strict=True)
        return Candidates(*map(np.concatenate, columns))

    def best_first(self) -> "Candidates":
        return self[np.argsort(-self.scores, kind="stable")]

    def clipped(self, width: int, height: int) -> "Candidates":
        """Those that reach into an image, with their boxes cut to it."""
        boxes = self.boxes.clip(0, (width, height) * 2)
        return replace(self, boxes=boxes)[sizes(boxes).min(axis=1) > 0]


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


def winners(ranked: Candidates, preset: Preset) -> np.ndarray:
    """For candidates best first: the one that suppresses each, or itself if it is kept."""
    return suppressors(ranked.boxes, MAX_IOU, preset.max_cover)


def merge(candidates: Candidates, preset: Preset, threshold: float = -np.inf) -> Candidates:
    """Keep the best of each group, with the score-weighted mean of the boxes that agree with it."""
    rows, boxes = merged_boxes(candidates, preset, threshold)
    return replace(candidates[rows], boxes=boxes)


def merged_boxes(
    candidates: Candidates, preset: Preset, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of those that `merge` keeps, and their new boxes."""
    order = np.argsort(-candidates.scores, kind="stable")
    order = order[candidates.scores[order] >= min(threshold, VOTE_FLOOR)]
    ranked = candidates[order]
    winner, sums = winners(ranked, preset), np.zeros((len(ranked), 5))
    _vote(ranked.boxes, ranked.scores, winner, preset.vote_iou, sums)
    kept = (winner == np.arange(len(ranked))) & (ranked.scores >= threshold)
    return order[kept], sums[kept, :4] / sums[kept, 4:]


@brief_kernel
def _vote(
    boxes: np.ndarray, scores: np.ndarray, winner: np.ndarray, least_iou: float, sums: np.ndarray
) -> None:
    """Add each box's weighted edges, and its weight, to the sums of its winner."""
    for index, best in enumerate(winner):
        shared, own, other = box_areas(boxes[index], boxes[best])
        agrees = shared >= least_iou * (own + other - shared)
        weight = agrees * max(scores[index] - VOTE_FLOOR, 0.0) + 1e-6 * (index == best)
        for edge in range(4):
            sums[best, edge] += weight * boxes[index, edge]
        sums[best, 4] += weight


@inner_kernel
def box_areas(a: np.ndarray, b: np.ndarray) -> tuple[float, float, float]:
    """What two boxes share, and the area of each."""
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0.0) * max(height, 0.0)
    return shared, (a[2] - a[0]) * (a[3] - a[1]), (b[2] - b[0]) * (b[3] - b[1])


def thinned(candidates: Candidates, max_iou: float) -> Candidates:
    """The best of each group that overlaps by more than `max_iou`, best first."""
    order = np.argsort(-candidates.scores, kind="stable")
    is_kept = suppressors(candidates.boxes.take(order, axis=0), max_iou) == np.arange(len(order))
    return candidates[order[is_kept]]


def suppressors(boxes: np.ndarray, max_iou: float = 1.0, max_cover: float = 1.0) -> np.ndarray:
    """For boxes in order of falling score: the best kept box that overlaps each one too much.

    A kept box gets its own index. `max_cover` limits the shared part of the smaller box.
    """
    found = np.arange(len(boxes))
    if len(boxes) > 1:
        _suppress(np.ascontiguousarray(boxes, float), float(max_iou), float(max_cover), found)
    return found


@inner_kernel
def _lay_grid(boxes: np.ndarray) -> tuple[np.ndarray, int, int, int]:
    """Each box in squares of the mean height, their extent, and how many the boxes touch in all."""
    lowest, side = np.inf, 0.0
    for box in boxes:
        lowest, side = min(lowest, min(box[0], box[1])), side + (box[3] - box[1]) / len(boxes)
    squares, across, down, touched = np.empty(boxes.shape, np.int64), 0, 0, 0
    for index, at in enumerate(squares):
        for edge in range(4):
            at[edge] = (boxes[index, edge] - lowest) / side
        across, down = max(across, at[2] + 1), max(down, at[3] + 1)
        touched += (at[2] - at[0] + 1) * (at[3] - at[1] + 1)
    return squares, across, down, touched


@brief_kernel
def _suppress(boxes: np.ndarray, max_iou: float, max_cover: float, found: np.ndarray) -> None:
    """Boxes can only overlap if they touch the same square of a coarse grid.

    Each square has a linked list of its kept boxes: `newest`, then (box, next) `entries`.
    """
    squares, columns, rows, touched = _lay_grid(boxes)
    newest, entries = np.full((columns, rows), -1), np.empty((touched, 2), np.int64)
    used = 0
    for index in range(len(boxes)):
        across = range(squares[index, 0], squares[index, 2] + 1)
        down = range(squares[index, 1], squares[index, 3] + 1)
        for x in across:
            for y in down:
                entry = newest[x, y]
                while entry >= 0:
                    kept, entry = entries[entry, 0], entries[entry, 1]
                    shared, area, other = box_areas(boxes[index], boxes[kept])
                    limit = min(max_iou * (area + other - shared), max_cover * min(area, other))
                    if shared > limit * (1 + 1e-9):
                        found[index] = min(found[index], kept)
        if found[index] == index:
            for x in across:
                for y in down:
                    entries[used, 0], entries[used, 1] = index, newest[x, y]
                    newest[x, y] = used
                    used += 1
