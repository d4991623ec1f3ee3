"""Places that are fit to be neither a positive nor background, and so become ignored regions."""

from dataclasses import replace
from functools import partial

import numpy as np

from detector.base.boxes import areas, intersections, with_aspect
from detector.base.detections import Detections
from detector.base.runtime.progress import Progress, tracked
from detector.base.runtime.workers import Workers
from detector.detection.detector import Detector
from detector.detection.model import Model, Stage
from detector.detection.scanning.correlation import apply_heads
from detector.detection.scanning.pyramid import cut_features
from detector.training.dataset import Dataset, TrainingImage
from detector.training.negatives import NegativeSampler
from detector.training.options import Settings
from detector.training.plan import Plan
from detector.training.quotas import set_quotas
from detector.training.reports.history import Example
from detector.training.trainer import Trainer

_OTHER_IMAGES = 1000
_SURE = 0.3  # above the threshold
_HIDDEN = 0.3
_C = 0.003  # so low that the template is little more than the typical object


def set_aside(
    data: Dataset, plan: Plan, settings: Settings, workers: Workers, progress: Progress | None
) -> tuple[Dataset, list[Example]]:
    """The data without the labels that fit worst, and those labels, worst first. Crops all stay.

    As a positive, a torso or a sitter blurs the template. The judge is a quick SVM on the first
    stage's features, which has too few weights to learn single labels by heart.
    """
    plan = replace(plan, stages=(replace(plan.stages[0], c=_C),))
    quotas = replace(set_quotas(data, plan, settings), copies=1)
    trainer = Trainer(plan, quotas, settings, workers, progress)
    photos = [image for image in data.images if image.is_labelled_photo and len(image.objects)]
    if not plan.is_fine_tuning:  # else the starting model is the judge
        others = [image for image in data.images if image.is_crop or not len(image.objects)]
        trainer.fit(trainer.cut(photos + others[:: len(others) // _OTHER_IMAGES + 1]))
    judged = workers.map(partial(_scores, trainer.learners[0].stage, plan), photos)
    scores = list(tracked(judged, "Judging labels", len(photos), progress))
    ranked = np.sort(np.concatenate(scores))
    lowest = ranked[int((settings.set_aside or 0) * len(ranked))]

    images = list(data.images)
    examples: list[Example] = []
    for photo, own in zip(photos, scores, strict=True):
        unfit = own < lowest
        ignored = np.vstack([photo.ignored, photo.objects[unfit]])
        images[photo.number] = replace(photo, objects=photo.objects[~unfit], ignored=ignored)
        examples += [
            photo.example(*pair) for pair in zip(photo.objects[unfit], own[unfit], strict=True)
        ]
    examples.sort(key=lambda example: example.score or 0)
    return replace(data, images=images, set_aside=len(examples)), examples


def _scores(stage: Stage, plan: Plan, photo: TrainingImage) -> np.ndarray:
    boxes = with_aspect(photo.objects, stage.window.object_aspect)
    pyramid = plan.pyramid(photo.pixels())
    return apply_heads(stage, cut_features(stage.window, pyramid, boxes, None))[:, 0]


def ignore_unlabelled(
    data: Dataset, plan: Plan, start: Model, workers: Workers, progress: Progress | None
) -> tuple[Dataset, list[Example]]:
    """The data without the places where `start` is sure of an object that has no label.

    Labels that are mostly hidden behind others are ignored too: a few frames have many of them.
    """
    photos = [image for image in data.images if image.is_labelled_photo]
    finder = Detector(
        start, threshold=start.threshold + _SURE, min_height=plan.min_height, threads=1
    )
    scans = workers.map(partial(_detect, finder), photos)
    images = list(data.images)
    examples: list[Example] = []
    for photo, found in zip(
        photos, tracked(scans, "Looking for missing labels", len(photos), progress), strict=True
    ):
        found = found[NegativeSampler(photo, plan).are_unlabelled(found.boxes)]
        hidden = _are_hidden(photo.objects)
        ignored = np.vstack([photo.ignored, found.boxes, photo.objects[hidden]])
        images[photo.number] = replace(photo, objects=photo.objects[~hidden], ignored=ignored)
        examples += [photo.example(*pair) for pair in zip(found.boxes, found.scores, strict=True)]
    return replace(data, images=images), sorted(examples, key=lambda example: -(example.score or 0))


def _detect(finder: Detector, photo: TrainingImage) -> Detections:
    return finder.detect(photo.pixels() if photo.surroundings else photo.path)


def _are_hidden(boxes: np.ndarray) -> np.ndarray:
    """Whoever stands lower in the picture stands in front."""
    in_front = boxes[:, 3] > boxes[:, 3:]
    return (intersections(boxes, boxes) * in_front).sum(axis=1) > _HIDDEN * areas(boxes)
