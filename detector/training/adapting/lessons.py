"""Adapting's two recipes for the trainer: a camera's people, and its background alone."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from detector.base.runtime.progress import Progress
from detector.base.runtime.workers import Threads
from detector.detection.model import Model, retuned, without_kernel
from detector.detection.model.geometry import Geometry
from detector.tracking.observations import NEUTRAL, WEAKEST
from detector.tracking.tracker import TrackerSetup
from detector.training.adapting.footage import Shot
from detector.training.adapting.pieces import Labelled
from detector.training.dataset import Dataset, Runner, TrainingImage
from detector.training.options import TrainingOptions
from detector.training.plan import make_plan
from detector.training.reports.history import History
from detector.training.trainer import Trainer
from detector.training.upright import for_scanning, on_patches, patch_shape, saved

Learned = tuple[Model, History, dict[Path, str]]
"""The last says what to call each image of the history."""

_OPTIONS = TrainingOptions.of(rounds=1, memory="500M")
_EFFORT = 0.3
_LIGHT_BLENDS = (1.0, 0.4)
_RAISED = 0.4  # scores rise with refining, which only admits doubles if nobody was missed
_GATES = {"fast": -0.5, "balanced": -0.8, "accurate": -1.3}  # this scene's people score high
_EMPTY_SHOTS, _BACKGROUND_BLENDS = 16, (0.6, 0.5)
_MOVING = 0.1  # the share of a box in the foreground from which it may be a person
_SURE = 0.8  # above the threshold: someone who stands still


def learn_people(
    start: Model | None,
    pieces: Iterable[Labelled],
    geometry: Geometry,
    label: str,
    folder: Path,
    workers: Threads,
    progress: Progress | None,
    *,
    lightly: bool,
) -> Learned:
    """Refine `start`, or train a new model. The kernel stage knows other views, and is dropped."""
    start = start and without_kernel(start)
    images, names = [], {}
    for number, (name, *piece) in enumerate(pieces):
        images.append(saved(folder / f"{number}.jpg", number, number, *piece))
        names[images[-1].path] = name
    width, height = patch_shape(geometry, start)
    data = Dataset(images, label, width / height)
    options = _OPTIONS if start else _OPTIONS.model_copy(update={"rounds": 2})
    plan = replace(on_patches(make_plan(data, options, start), height), effort=_EFFORT)
    if start and lightly:
        plan = plan.with_blends(*_LIGHT_BLENDS)
        start = replace(start, threshold=round(start.threshold + _RAISED, 3))
    trainer = Trainer(data, plan, options, Runner(workers, progress))
    model = trainer.run()
    first, *later = model.stages
    stages = (replace(first, gates=_GATES), *later) if later else model.stages
    return for_scanning(replace(start or model, stages=stages), geometry), trainer.history, names


def learn_background(
    start: Model, shots: list[Shot], workers: Threads, progress: Progress | None
) -> Learned | None:
    """Refine a model on what it wrongly finds where nothing moves. None if it finds nothing."""
    search = TrackerSetup(replace(start, geometry=None), threads=1).search(shots[0].size)
    images, is_fooled = [], False
    for number, shot in enumerate(shots[:: len(shots) // _EMPTY_SHOTS + 1]):
        found = search.find(shot.read(), start.threshold + WEAKEST)
        is_doubtful = shot.moving_shares(found.boxes) > _MOVING
        is_doubtful |= found.scores > start.threshold + _SURE
        is_fooled |= bool((found.scores[~is_doubtful] > start.threshold + NEUTRAL).any())
        ignored = found.boxes[is_doubtful]
        images.append(TrainingImage(number, shot.path, *shot.size, number, ignored=ignored))
    if not is_fooled:
        return None
    data = Dataset(images, start.label, start.object_aspect)
    plan = make_plan(data, _OPTIONS, without_kernel(start)).with_blends(*_BACKGROUND_BLENDS)
    plan = replace(plan, min_height=search.cascade.min_height)
    trainer = Trainer(data, plan, _OPTIONS, Runner(workers, progress))
    trainer.run()
    model = replace(start, stages=retuned(start.stages, trainer.stages))
    return model, trainer.history, {shot.path: shot.name for shot in shots}
