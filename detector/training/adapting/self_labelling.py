"""Frames that label themselves: steady tracks and lone blobs are people, and the rest is not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from detector.base.boxes import Detections, areas, intersections
from detector.detection.model import Model
from detector.detection.model.geometry import Geometry
from detector.detection.scanning.candidates import Candidates
from detector.io.media.frames import Picture
from detector.tracking.observations import WEAKEST
from detector.tracking.tracker import SourceTracker, TrackerSetup
from detector.training.adapting import blobs as blob
from detector.training.adapting.footage import Shot, empty_scenes
from detector.training.dataset import Runner

_LASTS, _WALKS = 1.0, 0.2  # A good track lasts so many seconds, and goes so many of its lengths.
_SEEN = 0.5  # It has a box of the model's in this share of its frames.
_MOST_HIDDEN = 0.45  # Who has a larger share of their box in those of others is no label.
_MOVING = 0.15  # With a smaller share of foreground in a box, the track has drifted off its person.
_STANDING = 0.3  # Who scores so much above the threshold in the empty scene has never moved.
_SAME_PERSON = 0.15  # A blob is tracked if boxes cover this share of its own.
_MOST_TRACKS = 100_000  # A run has fewer tracks.
_MOST_PACE = 20  # Nobody goes so many of their lengths a second.

Sighting = tuple[Shot, np.ndarray]
Step = tuple[Sighting, Sighting]

_NOBODY = np.empty((0, 3))


class Labels(NamedTuple):
    """Of one shot. People are given by their positions."""

    people: np.ndarray = _NOBODY
    walks: np.ndarray = np.empty(0, int)
    """For each of them, their track, or the negative of their chain of blobs."""
    scores: np.ndarray = np.empty(0)
    """NaN for whom the model did not find."""
    doubtful: np.ndarray = _NOBODY
    """Neither people nor background."""

    def only(self, kept: np.ndarray) -> "Labels":
        doubtful = np.vstack([self.doubtful, self.people[~kept]])
        return Labels(self.people[kept], self.walks[kept], self.scores[kept], doubtful)

    @staticmethod
    def joined(labels: dict[Shot, "Labels"]) -> "Labels":
        return Labels(*map(np.concatenate, zip(Labels(), *labels.values(), strict=True)))


class Standing(NamedTuple):
    """The positions of what looks like a person in the empty scene."""

    surely: np.ndarray
    possibly: np.ndarray
    """Those too. Somebody who stood for half of the time leaves a ghost there."""

    @staticmethod
    def find(shots: list[Shot], model: Model) -> "Standing":
        assert model.geometry
        search, weakest = TrackerSetup(model).search(shots[0].size), model.threshold + WEAKEST
        found = Candidates.join(search.find(scene, weakest) for scene in empty_scenes(shots))
        positions = model.geometry.positions(found.boxes)
        return Standing(positions[found.scores > model.threshold + _STANDING], positions)


def label(runs: Sequence[list[Shot]], model: Model, runner: Runner) -> dict[Shot, Labels]:
    """The people of the model's good tracks, in runs of shots that follow one another."""
    labels: dict[Shot, Labels] = {}
    for number, (run, tracks) in enumerate(
        runner.pairs(partial(_track, model=model), runs, "Tracking")
    ):
        labels |= _from_tracks(run, tracks, model, number * _MOST_TRACKS)
    return labels


def _track(run: list[Shot], model: Model) -> list[Detections]:
    setup = TrackerSetup(model, threads=1, camera="fixed")
    tracker, found = SourceTracker(setup, looks_ahead=True), []
    tracker.skips_frames = False
    for shot in run:
        found += tracker.update(Picture(shot.read()), shot.time)
    return found + tracker.restart()


def _from_tracks(
    run: list[Shot], tracks: list[Detections], model: Model, first: int
) -> dict[Shot, Labels]:
    """The people of good tracks, also where the detector lost them. Walks count from `first`."""
    geometry = model.geometry
    assert geometry
    rows = defaultdict(list)
    for shot, found in zip(run, tracks, strict=True):
        assert found.ids is not None
        for key, *row in zip(found.ids, geometry.positions(found.boxes), found.scores, strict=True):
            rows[key].append((shot.time, *row[0], row[1]))
    spans = {key: _good_span(np.array(table)) for key, table in rows.items()}
    labels = {}
    for shot, found in zip(run, tracks, strict=True):
        assert found.ids is not None
        boxes, positions = found.boxes, geometry.positions(found.boxes)
        good = np.array([spans[key][0] <= shot.time <= spans[key][1] for key in found.ids], bool)
        good &= intersections(boxes, boxes).sum(axis=1) <= (1 + _MOST_HIDDEN) * areas(boxes)
        good &= ((boxes[:, :2] > 0) & (boxes[:, 2:] < shot.size)).all(axis=1)
        good &= (shot.moving_shares(boxes) > _MOVING) | (found.scores > model.threshold)
        labels[shot] = Labels(positions, first + found.ids, found.scores).only(good)
    return labels


def with_blobs(
    labels: dict[Shot, Labels], moving: dict[Shot, np.ndarray], geometry: Geometry
) -> dict[Shot, Labels]:
    """Add the lone blobs that no track has."""
    merged = {}
    for shot, own in labels.items():
        blobs = moving[shot][blob.are_lone(moving[shot], geometry)]
        positions = blob.positions_of(blobs, geometry)
        boxes = geometry.boxes(positions)
        shared = intersections(boxes, geometry.boxes(own.people)).sum(axis=1)
        is_new = shared <= _SAME_PERSON * areas(boxes)
        merged[shot] = Labels(
            np.vstack([own.people, positions[is_new]]),
            np.append(own.walks, -1 - blobs[is_new, blob.CHAIN].astype(int)),
            np.append(own.scores, np.full(is_new.sum(), np.nan)),
            own.doubtful,
        )
    return merged


def steps_of(labels: dict[Shot, Labels]) -> dict[int, list[Step]]:
    """For each walk, the person in one shot and in the next that has them."""
    last: dict[int, Sighting] = {}
    steps = defaultdict(list)
    for shot, own in labels.items():
        for walk, position in zip(own.walks.tolist(), own.people, strict=True):
            if walk in last and shot.time > last[walk][0].time:
                steps[walk].append((last[walk], (shot, position)))
            last[walk] = shot, position
    return steps


def with_pace(geometry: Geometry, labels: dict[Shot, Labels]) -> Geometry:
    """How fast these people go, across and down the picture."""
    speeds = [
        (after - before)[:2] / after[2] / (later.time - earlier.time)
        for steps in steps_of(labels).values()
        for (earlier, before), (later, after) in steps
    ]
    if not speeds:
        return geometry
    across, down = (
        np.quantile(np.abs(speeds), 0.75, axis=0).clip(Geometry.pace, _MOST_PACE).tolist()
    )
    return replace(geometry, pace=(across, down))


def _good_span(table: np.ndarray) -> tuple[float, float]:
    """From when to when a track is to be trusted. Its rows are a time, a position and a score."""
    seen = table[~np.isnan(table[:, 4])]
    if len(seen) < _SEEN * len(table):
        return np.inf, -np.inf
    way = np.hypot(*(seen[:, 1:3] - seen[0, 1:3]).T) / seen[:, 3]
    is_good = seen[-1, 0] - seen[0, 0] >= _LASTS and way.max() >= _WALKS
    return (seen[0, 0], seen[-1, 0]) if is_good else (np.inf, -np.inf)
