"""From many overlapping candidates to one box for each object."""

import numpy as np

from detector.boxes import areas
from detector.scanning.candidates import Candidates
from detector.scanning.presets import Preset
from detector.scanning.suppression import suppressors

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
    return Candidates(ranked.windows[kept], ranked.scores[kept], sums[kept, :4] / sums[kept, 4:])
