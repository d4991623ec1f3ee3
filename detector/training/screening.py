"""Places that are fit to be neither a positive nor background, and so become ignored regions."""

from dataclasses import replace
from functools import partial

import numpy as np

from detector.base.boxes import areas, intersections, with_aspect
from detector.base.detections import Detections
from detector.detection.detector import Detector
from detector.detection.model import Model, Stage
from detector.detection.scanning.correlation import apply_heads
from detector.detection.scanning.pyramid import cut_features
from detector.training.dataset import Dataset, Runner, TrainingImage
from detector.training.negatives import NegativeSampler
from detector.training.options import TrainingOptions
from detector.training.plan import Plan
from detector.training.reports.history import Example
from detector.training.trainer import Trainer

_C = 0.003  # the judge's price of slack: so low that it is little more than the typical object
_OTHER_IMAGES = 1000  # the most crops and negative images that the judge learns from
_SURE = 0.3  # the score above its threshold from which the starting model is sure of an object
_HIDDEN = 0.3  # the share of a label behind others from which it is ignored in fine-tuning


def screen_labels(
    data: Dataset, plan: Plan, options: TrainingOptions, start: Model | None, runner: Runner
) -> Dataset:
    if options.set_aside:
        data = _set_aside(data, plan, options, runner)
    return _ignore_unlabelled(data, plan, start, runner) if start else data


def _set_aside(data: Dataset, plan: Plan, options: TrainingOptions, runner: Runner) -> Dataset:
    """The data without the labels that fit worst. Crops all stay.

    As a positive, a torso or a sitter blurs the template. The judge is a quick SVM on the first
    stage's features, which has too few weights to learn single labels by heart.
    """
    plan = replace(plan, stages=(replace(plan.stages[0], c=_C),))
    judge = Trainer(data, plan, options, runner)
    judge.sampler = replace(judge.sampler, quotas=replace(judge.quotas, copies=1))
    photos = [image for image in data.images if image.is_labelled_photo and len(image.objects)]
    if not plan.is_fine_tuning:  # else the starting model is the judge
        others = [image for image in data.images if image.is_crop or not len(image.objects)]
        judge.cut(photos + others[:: len(others) // _OTHER_IMAGES + 1])
        judge.fit("Judge")
    scores = list(runner.map(partial(_scores, judge.stages[0], plan), photos, "Judging labels"))
    ranked = np.sort(np.concatenate(scores))
    lowest = ranked[int((options.set_aside or 0) * len(ranked))]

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
    return replace(data, images=images, set_aside=examples)


def _scores(stage: Stage, plan: Plan, photo: TrainingImage) -> np.ndarray:
    boxes = with_aspect(photo.objects, stage.window.object_aspect)
    pyramid = plan.pyramid(photo.pixels())
    return apply_heads(stage, cut_features(stage.window, pyramid, boxes, None))[:, 0]


def _ignore_unlabelled(data: Dataset, plan: Plan, start: Model, runner: Runner) -> Dataset:
    """The data without the places where `start` is sure of an object that has no label.

    Labels that are mostly hidden behind others are ignored too: a few frames have many of them.
    """
    photos = [image for image in data.images if image.is_labelled_photo]
    finder = Detector(
        start, threshold=start.threshold + _SURE, min_height=plan.min_height, threads=1
    )
    images = list(data.images)
    examples: list[Example] = []
    for photo, found in runner.pairs(partial(_detect, finder), photos, "Finding missing labels"):
        found = found[NegativeSampler(photo, plan).are_unlabelled(found.boxes)]
        hidden = _are_hidden(photo.objects)
        ignored = np.vstack([photo.ignored, found.boxes, photo.objects[hidden]])
        images[photo.number] = replace(photo, objects=photo.objects[~hidden], ignored=ignored)
        examples += [photo.example(*pair) for pair in zip(found.boxes, found.scores, strict=True)]
    examples.sort(key=lambda example: -(example.score or 0))
    return replace(data, images=images, unlabelled=examples)


def _detect(finder: Detector, photo: TrainingImage) -> Detections:
    return finder.detect(photo.pixels() if photo.surroundings else photo.path)


def _are_hidden(boxes: np.ndarray) -> np.ndarray:
    """Whoever stands lower in the picture stands in front."""
    in_front = boxes[:, 3] > boxes[:, 3:]
    return (intersections(boxes, boxes) * in_front).sum(axis=1) > _HIDDEN * areas(boxes)
