"""Doubtful labels: those that look wrong or fit no template, and objects that have none."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from detector.base.boxes import Detections, areas, intersections, with_aspect
from detector.detection.detector import Detector
from detector.detection.model import Model, Window
from detector.detection.scanning.pyramid import Pyramid, cut_features
from detector.training.dataset import Dataset, Runner, TrainingImage
from detector.training.negatives import NegativeSampler
from detector.training.options import TrainingOptions
from detector.training.plan import Plan
from detector.training.reports.history import Example
from detector.training.trainer import Trainer
from svmcore import ConvergenceWarning, LinearSVM

Scores = dict[int, np.ndarray]
"""For each image's number, a score for each of its labels."""

_C = 0.003  # the judge's price of slack: so low that it is little more than the typical object
_TOL = 0.01  # the duality gap at which its fit stops
_OTHER_IMAGES = 500  # the most negative images that the judge learns from
_FOLDS = 5  # runs of images, each of which is judged by an SVM that learns from the others
_SUSPECT = 0.3  # the score under which a label looks wrong: 0 is typical background, 1 a label
_SURE = 0.3  # the score above its threshold from which the starting model is sure of an object
_HIDDEN = 0.3  # the share of a label behind others from which it is ignored in fine-tuning


def screen_labels(
    data: Dataset, plan: Plan, options: TrainingOptions, start: Model | None, runner: Runner
) -> Dataset:
    scores = _judge(data, plan, options, runner)
    if options.set_aside and scores:
        data, scores = _set_aside(data, scores, options.set_aside)
    suspects = [
        example
        for number, own in scores.items()
        for example in _examples(data.images[number], own, own < _SUSPECT)
    ]
    data = replace(data, suspects=_worst_first(suspects) if scores else None)
    return _ignore_unlabelled(data, plan, start, runner) if start else data


def _judge(data: Dataset, plan: Plan, options: TrainingOptions, runner: Runner) -> Scores:
    """Score each label by an SVM that has not seen its image. With one image, there is none.

    The model itself is no judge, since it learns a wrong label by heart. These SVMs are quick ones
    on the first stage's features.
    """
    shown = [image for image in data.images if len(image.objects)]
    groups = np.unique([image.group for image in shown])
    if len(groups) < 2:
        return {}
    first = plan.stages[0]
    trainer = Trainer(data, replace(plan, stages=(first,)), options, runner)
    trainer.sampler = replace(trainer.sampler, quotas=replace(trainer.quotas, copies=1))
    others = [image for image in data.images if not len(image.objects)]
    trainer.cut(shown + others[:: len(others) // _OTHER_IMAGES + 1])
    X, about = trainer.svms[0].pool.X, trainer.svms[0].pool.about
    prior, scores = first.prior.weights.ravel() if first.prior else None, {}
    for fold in np.array_split(groups, min(_FOLDS, len(groups))):
        is_label, is_learned = about["y"] > 0, ~np.isin(about["group"], fold)
        if len(np.unique(is_label[is_learned])) < 2:
            return {}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVM(_C, tol=_TOL, random_state=options.seed)
            svm.fit(X, about["y"], sample_weight=is_learned, prior=prior)
        fitted = svm.decision_function(X) - svm.intercept_[0]
        background = np.median(fitted[~is_label])
        images = [image for image in data.split(set(fold))[1] if len(image.objects)]
        scorer = partial(_scores, first.window, svm.coef_[0])
        for image, own in runner.pairs(scorer, images, "Judging labels"):
            scores[image.number] = own - background
    typical = float(np.median(np.concatenate(list(scores.values()))))
    return {number: own / typical for number, own in scores.items()} if typical > 0 else {}


def _scores(window: Window, weights: np.ndarray, image: TrainingImage) -> np.ndarray:
    boxes = with_aspect(image.objects, window.object_aspect)
    features = cut_features(window, Pyramid(image.pixels(), window), boxes, None)
    return (features.reshape(len(boxes), -1) * weights).sum(axis=1)


def _set_aside(data: Dataset, scores: Scores, share: float) -> tuple[Dataset, Scores]:
    """Ignore the labels that fit worst: a torso or a sitter blurs the template. Crops all stay."""
    photos = [image for image in data.images if image.number in scores and not image.is_crop]
    ranked = np.sort(np.concatenate([scores[photo.number] for photo in photos]))
    images, scores, examples = list(data.images), dict(scores), []
    for photo in photos:
        unfit = (own := scores[photo.number]) < ranked[int(share * len(ranked))]
        ignored = np.vstack([photo.ignored, photo.objects[unfit]])
        images[photo.number] = replace(photo, objects=photo.objects[~unfit], ignored=ignored)
        scores[photo.number] = own[~unfit]
        examples += _examples(photo, own, unfit)
    return replace(data, images=images, set_aside=_worst_first(examples)), scores


def _examples(image: TrainingImage, scores: np.ndarray, chosen: np.ndarray) -> list[Example]:
    return list(map(image.example, image.objects[chosen], scores[chosen].tolist()))


def _worst_first(examples: list[Example]) -> list[Example]:
    return sorted(examples, key=lambda example: example.score or 0)


def _ignore_unlabelled(data: Dataset, plan: Plan, start: Model, runner: Runner) -> Dataset:
    """The data without the places where `start` is sure of an object that has no label.

    Labels that are mostly hidden behind others are ignored too: a few frames have many of them.
    """
    photos = [image for image in data.images if image.is_labelled_photo]
    sure = start.threshold + _SURE
    detector = Detector(start, threshold=sure, min_height=plan.min_height, threads=1)
    images = list(data.images)
    examples: list[Example] = []
    for photo, found in runner.pairs(partial(_detect, detector), photos, "Finding missing labels"):
        found = found[NegativeSampler(photo, plan).are_unlabelled(found.boxes)]
        hidden = _are_hidden(photo.objects)
        ignored = np.vstack([photo.ignored, found.boxes, photo.objects[hidden]])
        images[photo.number] = replace(photo, objects=photo.objects[~hidden], ignored=ignored)
        examples += [photo.example(*pair) for pair in zip(found.boxes, found.scores, strict=True)]
    examples.sort(key=lambda example: -(example.score or 0))
    return replace(data, images=images, unlabelled=examples)


def _detect(detector: Detector, photo: TrainingImage) -> Detections:
    return detector.detect(photo.pixels())


def _are_hidden(boxes: np.ndarray) -> np.ndarray:
    """Whoever stands lower in the picture stands in front."""
    in_front = boxes[:, 3] > boxes[:, 3:]
    return (intersections(boxes, boxes) * in_front).sum(axis=1) > _HIDDEN * areas(boxes)
