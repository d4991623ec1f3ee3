"""Whether one model is better than another on a camera, by shots that neither has learned from."""

from dataclasses import dataclass

import numpy as np

from detector.base.boxes import ious
from detector.base.runtime.workers import Threads
from detector.detection.model import Model
from detector.detection.model.geometry import Geometry
from detector.tracking.assignment import best_pairs
from detector.tracking.observations import NEUTRAL
from detector.tracking.tracker import TrackerSetup
from detector.training.adapting.footage import Shot, busiest
from detector.training.adapting.self_labelling import Labels

_BLOCK, _EVERY = 3, 6  # So many shots in a row are held out, in one of so many blocks.
_MOST = 20  # Models are compared on at most so many shots.
_SAME = 0.35  # From this IoU, two boxes show one person.
_TWICE = 0.45  # From this IoU with a label, a second box is no neighbour.
_GRID = 4  # The foreground is sampled at every so many pixels.
_MOVING = 0.15  # With this share of foreground, a box may be somebody without a label.


@dataclass(frozen=True)
class Agreement:
    """With the self-made labels. It compares models, but is no measure of accuracy."""

    people: float
    found: float
    false: float
    bare: float
    """What moves and has no box, in people. Some of it is shadows."""

    def is_better_than(self, other: "Agreement") -> bool:
        """By more than a single box, which could be chance."""
        gained = self.found - other.found + other.false - self.false
        return gained + (other.bare - self.bare) / 2 > 1

    def against(self, old: "Agreement") -> str:
        gains = []
        if round(self.found) > round(old.found):
            people = f"{self.found:.0f} of {self.people:.0f} people"
            gains.append(f"finds {people} where it found {old.found:.0f}")
        if round(self.false) < round(old.false):
            gains.append(f"has {self.false:.0f} stray boxes where it had {old.false:.0f}")
        return " and ".join(gains) or "has boxes for more of what moves"


def held_out(shots: list[Shot]) -> set[Shot]:
    return {shot for at, shot in enumerate(shots) if at // _BLOCK % _EVERY == _EVERY // 2}


def agreement(
    model: Model,
    labels: dict[Shot, Labels],
    standing: np.ndarray,
    geometry: Geometry,
    workers: Threads,
) -> Agreement:
    """`geometry` is that of the labels."""
    size, neutral = geometry.size, model.threshold + NEUTRAL
    search = TrackerSetup(model, threads=1).search(size)

    def counts(shot: Shot) -> tuple[float, ...]:
        found, own = search.find(shot.read(), neutral - 0.5), labels[shot]
        # A box counts in full once it is well over the score that starts a track.
        boxes, weights = found.boxes, np.minimum(found.scores - neutral + 0.5, 1)
        people = geometry.boxes(own.people)
        overlaps = ious(boxes, people)
        rows, columns = best_pairs(1 - overlaps * weights[:, None] ** 0.1, 1 - _SAME)
        others = ious(boxes, geometry.boxes(np.vstack([own.doubtful, standing])))
        is_false = (overlaps > _TWICE).any(axis=1) | (shot.moving_shares(boxes) < _MOVING)
        is_false &= (others < _SAME).all(axis=1)
        is_false[rows], hits = False, weights[rows].sum()
        boxes[rows] = people[columns]  # or the model with the wider boxes would seem to see more
        bare = without_box(shot, boxes[weights >= 0.5], geometry)
        return len(own.people), hits, weights[is_false].sum(), bare

    shots = busiest(list(labels), _MOST) if labels else []
    return Agreement(*np.reshape(list(workers.map(counts, shots)), (-1, 4)).sum(axis=0).tolist())


def without_box(shot: Shot, boxes: np.ndarray, geometry: Geometry) -> float:
    """For how many people there is room in the foreground outside these boxes."""
    left = shot.foreground > 0
    for x0, y0, x1, y1 in (boxes / shot.scale).clip(0).round().astype(int):
        left[y0:y1, x0:x1] = False
    points = np.argwhere(left[::_GRID, ::_GRID])[:, ::-1] * _GRID * shot.scale
    _, lengths, widths = geometry.figures(points)
    return float(
        ((_GRID * shot.scale) ** 2 / (lengths * widths))[lengths > geometry.shortest].sum()
    )
