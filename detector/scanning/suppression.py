"""From many overlapping candidates to one box for each object, in linear time."""

from dataclasses import replace

import numpy as np

from detector.boxes import areas
from detector.runtime.compiling import kernel
from detector.scanning.candidates import Candidates
from detector.scanning.presets import Preset

VOTE_FLOOR = -1.0
"""Candidates from this score up have a say in the final box, whatever the threshold."""
MAX_IOU = 0.5


def winners(ranked: Candidates, preset: Preset) -> np.ndarray:
    """For candidates best first: the one that suppresses each, or itself if it is kept."""
    return suppressors(ranked.boxes, MAX_IOU, preset.max_cover)


def merge(candidates: Candidates, preset: Preset) -> Candidates:
    """Keep the best of each group, with the score-weighted mean of the boxes that agree with it."""
    ranked = candidates.best_first()
    boxes, winner = ranked.boxes, winners(ranked, preset)
    kept = winner == np.arange(len(ranked))
    best = boxes[winner]
    sides = np.minimum(boxes[:, 2:], best[:, 2:]) - np.maximum(boxes[:, :2], best[:, :2])
    shared = sides.prod(axis=1)
    agrees = shared >= preset.vote_iou * (areas(boxes) + areas(best) - shared)
    votes = agrees * (ranked.scores - VOTE_FLOOR).clip(0) + 1e-6 * kept
    sums = np.zeros((len(ranked), 5))
    np.add.at(sums, winner, np.column_stack([boxes * votes[:, None], votes]))
    return replace(ranked[kept], boxes=sums[kept, :4] / sums[kept, 4:])


def thinned(candidates: Candidates, max_iou: float) -> Candidates:
    """The best of each group that overlaps by more than `max_iou`, best first."""
    ranked = candidates.best_first()
    return ranked[suppressors(ranked.boxes, max_iou) == np.arange(len(ranked))]


def suppressors(boxes: np.ndarray, max_iou: float = 1.0, max_cover: float = 1.0) -> np.ndarray:
    """For boxes in order of falling score: the best kept box that overlaps each one too much.

    A kept box gets its own index. `max_cover` limits the shared part of the smaller box.
    """
    found = np.arange(len(boxes))
    if len(boxes) > 1:
        # Boxes can only overlap if they touch the same square of a coarse grid.
        side = (boxes[:, 3] - boxes[:, 1]).mean()
        squares = ((boxes - boxes.min()) / side).astype(np.int64)
        touched = (squares[:, 2:] - squares[:, :2] + 1).prod(axis=1).sum()
        newest = np.full(squares[:, 2:].max(axis=0) + 1, -1)
        entries = np.empty((touched, 2), np.int64)
        _suppress(np.ascontiguousarray(boxes), squares, max_iou, max_cover, newest, entries, found)
    return found


@kernel
def _suppress(
    boxes: np.ndarray,
    squares: np.ndarray,
    max_iou: float,
    max_cover: float,
    newest: np.ndarray,
    entries: np.ndarray,
    found: np.ndarray,
) -> None:
    """Each square has a linked list of its kept boxes: `newest`, then (box, next) `entries`."""
    used = 0
    for index in range(len(boxes)):
        x0, y0, x1, y1 = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        area = (x1 - x0) * (y1 - y0)
        across = range(squares[index, 0], squares[index, 2] + 1)
        down = range(squares[index, 1], squares[index, 3] + 1)
        for x in across:
            for y in down:
                entry = newest[x, y]
                while entry >= 0:
                    kept, entry = entries[entry, 0], entries[entry, 1]
                    width = min(x1, boxes[kept, 2]) - max(x0, boxes[kept, 0])
                    height = min(y1, boxes[kept, 3]) - max(y0, boxes[kept, 1])
                    shared = max(width, 0.0) * max(height, 0.0)
                    other = (boxes[kept, 2] - boxes[kept, 0]) * (boxes[kept, 3] - boxes[kept, 1])
                    limit = min(max_iou * (area + other - shared), max_cover * min(area, other))
                    if shared > limit * (1 + 1e-9):
                        found[index] = min(found[index], kept)
        if found[index] == index:
            for x in across:
                for y in down:
                    entries[used, 0], entries[used, 1] = index, newest[x, y]
                    newest[x, y] = used
                    used += 1
