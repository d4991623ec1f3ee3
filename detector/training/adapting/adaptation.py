"""What to learn from a camera's footage, and whether to keep it."""

import logging
import math
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from detector.base import defaults
from detector.base.runtime.progress import Progress
from detector.base.runtime.workers import Threads
from detector.detection.model import Model, Stage, without_kernel
from detector.detection.model.geometry import Geometry
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.heights import choose_min_height
from detector.tracking.observations import WEAKEST
from detector.tracking.tracker import TrackerSetup
from detector.training.adapting import blobs, self_labelling
from detector.training.adapting.evidence import (
    agreement,
    finds_nearly_all,
    held_out,
    mistakes_in_crowds,
    without_box,
)
from detector.training.adapting.footage import Shot, Take, empty_scenes, shots_of
from detector.training.adapting.lessons import learn_background, learn_people
from detector.training.adapting.pieces import Cutter, Standing
from detector.training.adapting.self_labelling import Labels, Sighting, with_blobs
from detector.training.adapting.survey import Survey
from detector.training.adapting.walking import are_walking, vehicles
from detector.training.reports.history import History
from detector.training.upright import patch_shape

_log = logging.getLogger(__name__)

_FEWEST_TRACKS, _FEWEST_BOXES = 3, 15
_RUN, _TRACKED_BOXES = 75, 4000
_EMPTY_COST = 5  # reading a shot takes as long as tracking so many people
_FROM_BLOBS = 0.25  # of the labels: with more, the starting model is far from this view
_SURE, _SURE_SHARE = 1.2, 0.1  # above the threshold, and of the labels
_BUSY = 0.03  # of the picture
_STANDING = 0.3  # above the threshold, in the empty scene: somebody who never moved
_WITH_PEOPLE, _ANYWHERE, _CROWDS = 150, 70, 90  # pieces
_FOR_HEIGHTS = 12  # shots


@dataclass(frozen=True, eq=False)
class Outcome:
    model: Model
    kind: str
    """One of refined, new and kept."""
    reason: str
    labels: dict[Shot, Labels] = field(default_factory=dict)
    geometry: Geometry | None = None
    """That of the labels."""
    history: History = field(default_factory=History)
    names: dict[Path, str] = field(default_factory=dict)
    """What to call the images of the history."""

    def facts(self) -> dict[str, Any]:
        labels = [Labels(), *self.labels.values()]
        people, walks, scores, _ = map(np.concatenate, zip(*labels, strict=True))
        lengths = people[:, 2] * max((shot.zoom for shot in self.labels), default=1)
        return {
            "outcome": self.kind,
            "reason": self.reason,
            "frames": len(self.labels),
            "tracks": len(set(walks.tolist())),
            "boxes": len(people),
            "filled_in": int(np.isnan(scores).sum()),
            "heights": [round(lengths.min()), round(lengths.max())] if len(people) else None,
        }


def kept(start: Model, shots: list[Shot], reason: str, workers: Threads) -> Outcome:
    """The starting model. It only looks for people as short as there are."""
    if start.geometry is None:
        pictures = (shot.read() for shot in shots[:: len(shots) // _FOR_HEIGHTS + 1])
        height = shots[0].zoom * choose_min_height(start, pictures, workers.count)
        start = replace(start, object_height=min(height, start.object_height))
    return Outcome(start, "kept", f"Kept the starting model: {reason}")


class Adaptation:
    def __init__(
        self,
        start: Model,
        takes: list[Take],
        folder: Path,
        workers: Threads,
        progress: Progress | None,
    ) -> None:
        """The takes show one view, and have their foreground."""
        self._start, self._takes, self._shots = start, takes, shots_of(takes)
        self._folder, self._workers, self._progress = folder, workers, progress
        self._size = self._shots[0].size
        self._view = max(takes, key=lambda take: len(take.shots)).view
        self._moving = blobs.moving_blobs(takes)
        self._every_blob = np.vstack(list(self._moving.values()))
        self._traffic: list[Sighting] = []
        self._held = held_out(self._shots)
        self._is_same_camera = bool(start.geometry and start.geometry.fits(self._size, self._view))
        self._aspect = start.geometry.aspect if start.geometry else TrackerSetup(start).aspect
        # Starting from the same weights every time, errors cannot add up from one run to the next.
        self._base = replace(start, stages=tuple(map(_unadapted, start.stages)), geometry=None)
        if start.stages[-1].unadapted is not None:
            threshold = start.training.get("adapted", {}).get("starting_threshold", start.threshold)
            self._base = replace(self._base, threshold=threshold)
        self._survey = Survey(without_kernel(self._base), self._aspect, workers, progress)

    def from_motion(self, label: str) -> Outcome:
        """A new model of whatever moves."""
        too_few = "too few things move through the picture on their own. Record for longer."
        if (geometry := blobs.geometry_of(self._every_blob, self._size)) is None:
            return self._kept(too_few)
        lone, every = self._lone(geometry), self._every_blob[:, blobs.CHAIN]
        labels = with_blobs(dict.fromkeys(self._shots, Labels()), lone, geometry, every)
        if not _are_enough(labels):
            return self._kept(too_few)
        # A model that has learned the lone ones also finds those in groups.
        first = self._taught(None, labels, geometry, label).model
        labels = with_blobs(self._tracked(first), lone, geometry, every)
        outcome = self._taught(None, labels, geometry, label)
        return replace(outcome, reason="Trained a new model on whatever moves, as asked.")

    def from_people(self) -> Outcome:
        """The better of a refined model and a new one, if the starting model confirms people."""
        if (geometry := self._surveyed()) is None:
            return self._without_people(seen_some=False)
        first = self._start if self._is_same_camera else self._base
        tracked, lone = self._tracked(replace(first, geometry=geometry)), self._lone(geometry)
        confirmed = self._survey.confirmed(lone, geometry)
        labels = with_blobs(tracked, lone, geometry, confirmed)
        are_people = self._are_people(labels, geometry)
        if not (are_people and _are_enough(labels)):
            return self._without_people(seen_some=are_people)
        for shot, found in vehicles(self._moving, tracked, geometry).items():
            blobs.erase(shot, found)
            self._traffic += [(shot, row) for row in found]
        lightly = not self._is_same_camera and finds_nearly_all(labels, geometry)
        candidates = [self._taught(self._base, labels, geometry, first.label, lightly=lightly)]
        if _boxes(tracked) < (1 - _FROM_BLOBS) * _boxes(labels):
            labels = with_blobs(self._tracked(candidates[0].model), lone, geometry, confirmed)
            candidates = [
                self._taught(self._base, labels, geometry, first.label),
                self._taught(None, labels, geometry.with_own_shape(), first.label),
            ]
        return self._best(candidates, labels, geometry)

    def _surveyed(self) -> Geometry | None:
        if self._start.geometry and self._is_same_camera:
            return self._start.geometry.at(self._size)
        return self._survey.geometry(self._shots)

    def _are_people(self, labels: dict[Shot, Labels], geometry: Geometry) -> bool:
        """The starting model must be sure of them, unless they also walk as people do."""
        scores = _scores(labels)
        sure = (scores > self._start.threshold + _SURE).sum()
        if sure > _SURE_SHARE * len(scores) or not defaults.is_people(self._start.label):
            return len(scores) > 0
        return are_walking(labels, geometry)

    def _lone(self, geometry: Geometry) -> dict[Shot, np.ndarray]:
        return {shot: each[blobs.are_lone(each, geometry)] for shot, each in self._moving.items()}

    def _tracked(self, model: Model) -> dict[Shot, Labels]:
        """Of runs of shots from all over the footage: the fewer, the more people each has."""
        assert model.geometry
        runs = [
            take.shots[at : at + _RUN]
            for take in self._takes
            for at in range(0, len(take.shots), _RUN)
        ]
        sample = self._shots[:: len(self._shots) // _FOR_HEIGHTS + 1]
        people = np.mean([without_box(shot, np.empty((0, 4)), model.geometry) for shot in sample])
        share = min(_TRACKED_BOXES / (people + _EMPTY_COST) / len(self._shots), 1)
        chosen = np.linspace(0, len(runs) - 1, math.ceil(share * len(runs))).round().astype(int)
        return self_labelling.label(
            [runs[at] for at in chosen], model, self._workers, self._progress
        )

    def _taught(
        self,
        prior: Model | None,
        labels: dict[Shot, Labels],
        geometry: Geometry,
        label: str,
        *,
        lightly: bool = False,
    ) -> Outcome:
        geometry = self_labelling.with_pace(geometry, labels).with_view(self._view)
        taught = {shot: own for shot, own in labels.items() if shot not in self._held}
        cutter = Cutter(taught, self._standing(geometry), geometry, patch_shape(geometry, prior))
        pieces = chain(cutter.real(_WITH_PEOPLE, _ANYWHERE, self._traffic), cutter.made_up(_CROWDS))
        folder = Path(mkdtemp(dir=self._folder))
        model, history, names = learn_people(
            prior, pieces, geometry, label, folder, self._workers, self._progress, lightly=lightly
        )
        kind, model = ("refined", self._merged(model)) if prior else ("new", model)
        return Outcome(model, kind, "", labels, geometry, history, names)

    def _standing(self, geometry: Geometry) -> Standing:
        model = replace(self._base, geometry=replace(geometry, aspect=self._aspect))
        search = TrackerSetup(model).search(self._size)
        scenes = empty_scenes(self._shots)
        found = Candidates.join(search.find(each, model.threshold + WEAKEST) for each in scenes)
        positions = geometry.positions(found.boxes)
        return Standing(positions[found.scores > model.threshold + _STANDING], positions)

    def _best(
        self, candidates: list[Outcome], labels: dict[Shot, Labels], geometry: Geometry
    ) -> Outcome:
        """The first candidate is the refined model."""
        held = {shot: own for shot, own in labels.items() if shot in self._held}
        standing = self._standing(geometry)
        before, *after = (
            agreement(model, held, standing.surely, geometry, self._workers)
            for model in (self._start, *(each.model for each in candidates))
        )
        _log.debug("Held out: %s for the start, then %s", before, after)
        # If in doubt, the refined model: it also knows people who were not in this footage.
        chosen = int(after[-1].is_better_than(after[0]) and not after[-1].is_near(after[0]))
        best, now = candidates[chosen], after[chosen]
        what = (
            "Trained a new model, which beat refining" if chosen else "Refined the starting model"
        )
        if now.is_better_than(before):
            how = f"On held-out frames it does better than the starting one: {now.against(before)}"
            return replace(best, reason=f"{what}. {how}.")
        if now.is_near(before) and not chosen:
            cutter = Cutter(labels, standing, geometry, patch_shape(geometry, self._base), seed=1)
            list(cutter.real(_CROWDS, 0))
            crowds = list(cutter.made_up(_CROWDS))
            old, new = (mistakes_in_crowds(each, crowds) for each in (self._start, best.model))
            if new < old:
                return replace(
                    best,
                    reason=f"{what}. It does as well in frames that were held out, and makes {new} "
                    f"mistakes instead of {old} in made-up crowds.",
                )
        outcome = self._kept("in frames that were held out, what it learned was no better.")
        return replace(outcome, labels=labels, geometry=geometry)

    def _without_people(self, *, seen_some: bool) -> Outcome:
        label = self._start.label
        movers = len(np.unique(self._every_blob[:, blobs.CHAIN]))
        share = np.mean([np.mean(shot.foreground > 0) for shot in self._shots])
        if not seen_some and (movers >= _FEWEST_TRACKS or share > _BUSY):
            what = "people" if defaults.is_people(label) else f"of the class {label!r}"
            return self._kept(
                f"things move, but nothing confirms that they are {what}, so they were not "
                "learned. To learn whatever moves, add --from-motion, and --label NAME if it is "
                "not people."
            )
        few = "few people walk by in clear view, so only the background could be learned"
        more = "Record until at least ten have passed."
        lesson = None
        if self._start.geometry is None:
            lesson = learn_background(self._base, self._shots, self._workers, self._progress)
        if lesson is None:
            return self._kept(f"too {few}, and it already rejects that. {more}")
        model, history, names = lesson
        reason = f"Refined the starting model. Too {few}. {more}"
        return Outcome(self._merged(model), "refined", reason, history=history, names=names)

    def _kept(self, reason: str) -> Outcome:
        return kept(self._start, self._shots, reason, self._workers)

    def _merged(self, model: Model) -> Model:
        """What an earlier run has learned, such as the same camera by night, counts for half."""
        stages = []
        for old, base, new in zip(self._start.stages, self._base.stages, model.stages, strict=True):
            if old.unadapted is not None and (self._is_same_camera or not self._start.geometry):
                new = replace(
                    new, weights=(old.weights + new.weights) / 2, bias=(old.bias + new.bias) / 2
                )
            stages.append(replace(new, unadapted=np.append(base.weights, np.float32(base.bias))))
        return replace(model, stages=tuple(stages))


def _unadapted(stage: Stage) -> Stage:
    if stage.unadapted is None:
        return stage
    weights, bias = stage.unadapted[:-1].reshape(stage.window.shape), float(stage.unadapted[-1])
    return replace(stage, weights=weights, bias=bias, unadapted=None, gates=None)


def _scores(labels: dict[Shot, Labels]) -> np.ndarray:
    return np.concatenate([own.scores for own in labels.values()])


def _boxes(labels: dict[Shot, Labels]) -> int:
    return sum(len(own.people) for own in labels.values())


def _are_enough(labels: dict[Shot, Labels]) -> bool:
    walks = {walk for own in labels.values() for walk in own.walks.tolist()}
    return len(walks) >= _FEWEST_TRACKS and _boxes(labels) >= _FEWEST_BOXES
