"""Whether one model is better than another on a camera, by shots that neither has learned from."""

from dataclasses import dataclass

import numpy as np

from detector.base import defaults
from detector.base.boxes import ious
from detector.base.runtime.workers import Threads
from detector.detection.model import Model
from detector.detection.model.geometry import Geometry
from detector.detection.scanning.cascade import Cascade
from detector.detection.scanning.search import Search
from detector.tracking.association import best_pairs
from detector.tracking.observations import NEUTRAL
from detector.tracking.tracker import TrackerSetup
from detector.training.adapting.footage import Shot, busiest
from detector.training.adapting.pieces import Labelled
from detector.training.adapting.self_labelling import Labels

_BLOCK, _EVERY = 3, 6  # shots in a row are held out, of one block in so many
_MOST = 20
_SAME = 0.35  # the IoU of two boxes of one person
_TWICE = 0.45  # the IoU with a label from which a second box is no neighbour
_GRID = 4
_MOVING = 0.15  # of a box: on so much foreground it may be somebody without a label
_FEW_MISSED = 0.1  # of the labels
_BARE = 0.5  # of what moves: shadows and ragged outlines account for less


@dataclass(frozen=True)
class Agreement:
    """With the self-made labels. It compares models, but is no measure of accuracy."""

    missed: float
    false: float
    bare: float
    """What moves and has no box, in people. Some of it is shadows."""

    @property
    def mistakes(self) -> float:
        return self.missed + self.false + self.bare / 2

    def against(self, other: "Agreement") -> str:
        return (
            f"missed self-made labels {self.missed:.0f} against {other.missed:.0f}, "
            f"stray boxes {self.false:.0f} against {other.false:.0f}, and motion without a box, "
            f"counted in people, {self.bare:.0f} against {other.bare:.0f}"
        )

    def is_better_than(self, other: "Agreement") -> bool:
        """By more than a single box, which could be chance."""
        return self.mistakes < other.mistakes - 1

    def is_near(self, other: "Agreement") -> bool:
        """Whether chance could explain the difference, as between two counts of rare events."""
        return abs(self.mistakes - other.mistakes) <= 2 * (self.mistakes + other.mistakes) ** 0.5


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
        return len(own.people) - hits, weights[is_false].sum(), bare

    shots = busiest(list(labels), _MOST) if labels else []
    return Agreement(*np.reshape(list(workers.map(counts, shots)), (-1, 3)).sum(axis=0).tolist())


def finds_nearly_all(labels: dict[Shot, Labels], geometry: Geometry) -> bool:
    """Whether the model that made these labels seldom lost a person, and saw most of what moves.

    Its labels alone cannot tell, since people whom it never found are not among them.
    """
    missed = np.isnan(np.concatenate([own.scores for own in labels.values()])).mean()
    moving = bare = 0.0
    for shot in list(labels)[:: len(labels) // _MOST + 1]:
        boxes = geometry.boxes(np.vstack([labels[shot].people, labels[shot].doubtful]))
        moving += without_box(shot, boxes[:0], geometry)
        bare += without_box(shot, boxes, geometry)
    return bool(missed < _FEW_MISSED and bare <= _BARE * moving)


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


def mistakes_in_crowds(model: Model, crowds: list[Labelled]) -> int:
    """Misses and false boxes in made-up crowds, whose labels owe nothing to any model's boxes."""
    height = model.stages[-1].window.object_height
    search = Search(Cascade.of(model, defaults.PRESET, 0.8 * height, 1.25 * height))
    mistakes = 0
    for _, pixels, people, ignored in crowds:
        boxes = search.find(pixels, model.threshold + NEUTRAL).boxes
        rows, _ = best_pairs(1 - ious(boxes, people), 1 - _SAME)
        is_false = (ious(np.delete(boxes, rows, axis=0), ignored) < _SAME).all(axis=1)
        mistakes += len(people) - len(rows) + int(is_false.sum())
    return mistakes
