"""What to learn from a camera's footage, and whether to keep it."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from detector.base import defaults
from detector.detection.model import Model, Stage, retuned, without_kernel
from detector.detection.model.geometry import Geometry
from detector.tracking.observations import NEUTRAL, WEAKEST
from detector.tracking.tracker import TrackerSetup
from detector.training.adapting import blobs, self_labelling
from detector.training.adapting.comparison import agreement, held_out, without_box
from detector.training.adapting.footage import Shot, Take, shots_of
from detector.training.adapting.patches import cut_shots
from detector.training.adapting.self_labelling import Labels, Standing, with_blobs, with_pace
from detector.training.adapting.survey import Survey
from detector.training.adapting.walking import people_among
from detector.training.dataset import Dataset, Runner, TrainingImage
from detector.training.fixed_camera import camera_plan, for_scanning, training_set
from detector.training.options import TrainingOptions
from detector.training.reports.history import History
from detector.training.trainer import Trainer

_FEWEST_TRACKS, _FEWEST_BOXES = 3, 15  # It takes so many of each to learn people.
_RUN = 75  # So many shots in a row are tracked at a time,
_TRACKED_BOXES = 4000  # until there are about so many boxes.
_EMPTY_COST = 5  # Reading a shot takes as long as tracking so many people.
_STANDING = 1.2  # A box that never moves but scores so much above the threshold may be a person.
_BUSY = 0.03  # Something moves if this share of the picture is foreground.
_SAMPLE = 16  # So many shots stand for all of them.
_MOVING = 0.1  # With this share of foreground, a box is no example of the background.
_EFFORT = 0.3  # One scene needs this share of the usual number of windows.
_GATES = {"fast": -0.5, "balanced": -0.8, "accurate": -1.3}  # the first stage's, by preset


@dataclass(frozen=True, eq=False)
class Adapted:
    model: Model
    outcome: str
    """One of refined, new and kept."""
    reason: str
    labels: dict[Shot, Labels] = field(default_factory=dict)
    geometry: Geometry | None = None
    """That of the labels."""
    history: History = field(default_factory=History)

    def facts(self) -> dict[str, Any]:
        people, walks, scores, _ = Labels.joined(self.labels)
        lengths = people[:, 2] * max((shot.zoom for shot in self.labels), default=1)
        return {
            "outcome": self.outcome,
            "reason": self.reason,
            "frames": len(self.labels),
            "tracks": len(set(walks.tolist())),
            "boxes": len(people),
            "filled_in": int(np.isnan(scores).sum()),
            "heights": [round(lengths.min()), round(lengths.max())] if len(people) else None,
        }


def kept(start: Model, reason: str) -> Adapted:
    return Adapted(start, "kept", f"Kept the starting model: {reason}")


class Adaptation:
    def __init__(self, start: Model, takes: list[Take], folder: Path, runner: Runner) -> None:
        """The takes show one view, and have their foreground."""
        self._start, self._takes, self._folder, self._runner = start, takes, folder, runner
        self._shots = shots = shots_of(takes)
        self._size, self._sample = shots[0].size, shots[:: len(shots) // _SAMPLE + 1]
        self._view = max(takes, key=lambda take: len(take.shots)).view
        self._moving, self._held = blobs.moving_blobs(takes), held_out(shots)
        self._every_blob = np.vstack(list(self._moving.values()))
        self._is_same_camera = bool(start.geometry and start.geometry.fits(self._size, self._view))
        self._aspect = start.geometry.aspect if start.geometry else TrackerSetup(start).aspect
        # Starting from the same weights every time, errors cannot add up from one run to the next.
        self._base = replace(start, stages=tuple(map(_unadapted, start.stages)), geometry=None)
        if start.stages[-1].unadapted is not None:
            threshold = start.training.get("adapted", {}).get("starting_threshold", start.threshold)
            self._base = replace(self._base, threshold=threshold)

    def from_people(self) -> Adapted:
        """Fit the geometry, track people by it, refine the model on them, and keep the better."""
        first = self._start if self._is_same_camera else self._base
        if first.geometry:
            geometry = first.geometry.at(self._size)
        else:
            survey = Survey(without_kernel(first), self._aspect, self._runner)
            geometry = survey.geometry(self._shots)
        if geometry is None:
            return self._without_people(seen_some=False)
        tracked = self._tracked(replace(first, geometry=geometry))
        if not _are_enough(labels := people_among(tracked, geometry, first)):
            people, things = (len(Labels.joined(each).walks) for each in (labels, tracked))
            return self._without_people(seen_some=2 * people > things)
        refined = self._trained(self._base, labels, geometry, first.label)
        # The refined model finds people whom the first one missed, and places them better.
        if _are_enough(more := people_among(self._tracked(refined.model), geometry, first)):
            labels, refined = more, self._trained(self._base, more, geometry, first.label)

        held = {shot: own for shot, own in labels.items() if shot in self._held}
        standing, workers = self._standing(geometry).surely, self._runner.threads
        before, now = (
            agreement(model, held, standing, geometry, workers)
            for model in (self._start, refined.model)
        )
        if not now.is_better_than(before):
            result = kept(self._start, "it suits this camera as well as what was learned.")
            return replace(result, labels=labels, geometry=geometry)
        how = f"In frames that it was not trained on, it {now.against(before)}."
        return replace(refined, reason=f"The model now suits this camera better. {how}")

    def from_motion(self, label: str) -> Adapted:
        """A new model of whatever moves."""
        too_few = "too few things move through the picture on their own. Record for longer."
        if (geometry := blobs.geometry_of(self._every_blob, self._size)) is None:
            return kept(self._start, too_few)
        labels = with_blobs(dict.fromkeys(self._shots, Labels()), self._moving, geometry)
        if not _are_enough(labels):
            return kept(self._start, too_few)
        # A model that has learned the lone ones also finds those in groups.
        first = self._trained(None, labels, geometry, label)
        labels = with_blobs(self._tracked(first.model), self._moving, geometry)
        result = self._trained(None, labels, geometry, label) if _are_enough(labels) else first
        return replace(result, reason="Trained a new model on whatever moves, as asked.")

    def _tracked(self, model: Model) -> dict[Shot, Labels]:
        """Of runs of shots from all over the footage: the fewer, the more people each has."""
        assert model.geometry
        runs = [
            take.shots[at : at + _RUN]
            for take in self._takes
            for at in range(0, len(take.shots), _RUN)
        ]
        people = [without_box(shot, np.empty((0, 4)), model.geometry) for shot in self._sample]
        share = min(_TRACKED_BOXES / (np.mean(people) + _EMPTY_COST) / len(self._shots), 1)
        chosen = np.linspace(0, len(runs) - 1, math.ceil(share * len(runs))).round().astype(int)
        return self_labelling.label([runs[at] for at in chosen], model, self._runner)

    def _trained(
        self, start: Model | None, labels: dict[Shot, Labels], geometry: Geometry, label: str
    ) -> Adapted:
        """Refine `start`, or train a new model. A kernel stage knows other views, so it goes."""
        geometry = with_pace(geometry, labels).with_view(self._view)
        seen = {shot: own for shot, own in labels.items() if shot not in self._held}
        patches = cut_shots(seen, self._standing(geometry), geometry, start)
        options, folder = _options(rounds=1 if start else 2), Path(mkdtemp(dir=self._folder))
        data, plan = training_set(patches, Dataset([], label, 1), geometry, options, start, folder)
        trainer = Trainer(data, replace(plan, effort=_EFFORT), options, self._runner)
        model = trainer.run()
        first, *later = model.stages
        stages = (replace(first, gates=_GATES), *later) if later else model.stages
        model = for_scanning(replace(start or model, stages=stages), geometry)
        outcome, model = ("refined", self._merged(model)) if start else ("new", model)
        return Adapted(model, outcome, "", labels, geometry, trainer.history)

    def _standing(self, geometry: Geometry) -> Standing:
        model = replace(self._base, geometry=replace(geometry, aspect=self._aspect))
        return Standing.find(self._shots, model)

    def _without_people(self, *, seen_some: bool) -> Adapted:
        start, movers = self._start, len(np.unique(self._every_blob[:, blobs.CHAIN]))
        share = np.mean([np.mean(shot.foreground > 0) for shot in self._sample])
        if not seen_some and (movers >= _FEWEST_TRACKS or share > _BUSY):
            what = "people" if defaults.is_people(start.label) else f"of the class {start.label!r}"
            advice = "To learn whatever moves, add --from-motion."
            return kept(start, f"things move, but nothing confirms that they are {what}. {advice}")
        few = "few people walk by in clear view, so only the background could be learned"
        more = "Record until at least ten have passed."
        if start.geometry or not (refined := self._background()):
            return kept(start, f"too {few}, and it already rejects that. {more}")
        return replace(refined, reason=f"Refined the starting model. Too {few}. {more}")

    def _background(self) -> Adapted | None:
        """Refine the model on what it wrongly finds where nothing moves, if it finds anything."""
        base, images, is_fooled = self._base, [], False
        search = TrackerSetup(base, threads=1).search(self._size)
        for number, shot in enumerate(self._sample):
            found = search.find(shot.read(), base.threshold + WEAKEST)
            is_doubtful = shot.moving_shares(found.boxes) > _MOVING
            is_doubtful |= found.scores > base.threshold + _STANDING
            is_fooled |= bool((found.scores[~is_doubtful] > base.threshold + NEUTRAL).any())
            ignored = found.boxes[is_doubtful]
            images.append(TrainingImage(number, shot.path, *shot.size, number, ignored=ignored))
        if not is_fooled:
            return None
        data, options = Dataset(images, base.label, base.object_aspect), _options(rounds=1)
        plan = replace(camera_plan(data, options, base), min_height=search.cascade.min_height)
        trainer = Trainer(data, plan, options, self._runner)
        model = replace(base, stages=retuned(base.stages, trainer.run().stages))
        return Adapted(self._merged(model), "refined", "", history=trainer.history)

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


def _options(rounds: int) -> TrainingOptions:
    return TrainingOptions.of(rounds=rounds, memory="500M")


def _are_enough(labels: dict[Shot, Labels]) -> bool:
    walks = Labels.joined(labels).walks
    return len(np.unique(walks)) >= _FEWEST_TRACKS and len(walks) >= _FEWEST_BOXES
