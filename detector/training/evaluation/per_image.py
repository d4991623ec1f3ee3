"""The test on whole labelled images."""

import math
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detector.base.boxes import sizes
from detector.base.detections import Detections
from detector.base.errors import OptionError
from detector.base.runtime.progress import Progress, tracked
from detector.base.runtime.workers import Threads
from detector.detection.options import SearchOptions
from detector.io.labels.labelled import LabelledImage, LabelSet
from detector.training.evaluation.curve import Curve, few_objects_caution
from detector.training.evaluation.matching import coco_ap50, match
from detector.training.evaluation.mistakes import (
    Mistakes,
    find_mistakes,
    picture_paths,
    save_mistakes,
)
from detector.training.evaluation.saved import saved_detections
from detector.training.evaluation.seen import seen_notes

if TYPE_CHECKING:
    from detector.detection.detector import Detector

CURVE_THRESHOLD = -1.0
"""The scan goes down to the negatives' margin, so that the curves reach far enough."""
_MANY_LABELS = 0.1


@dataclass(frozen=True)
class ImageEvaluation:
    """The figures on labelled images. Rates are fractions from 0 to 1."""

    images: int
    objects: int
    """The labels that count."""
    ignored: int
    log_average_miss_rate: float
    average_precision: float
    coco_ap50: float
    threshold: float | None
    """At which `precision` and `recall` hold. None if every saved detection is accepted."""
    precision: float
    recall: float
    notes: tuple[str, ...]
    """What was left out, and anything else that a reader of the figures should know."""


class ImageTest:
    """One set of labels, on which any number of detectors are measured alike."""

    def __init__(
        self,
        labels: LabelSet,
        ignore_below: float,
        aspect: float | None,
        draw: str | Path | None,
        workers: Threads,
        progress: Progress | None,
    ) -> None:
        self._labels, self._ignore_below, self._aspect = labels, ignore_below, aspect
        self._folder, self._workers, self._progress = draw, workers, progress
        self._heights = _counting_heights(labels.images, ignore_below)
        self.pictures = [] if draw is None else picture_paths(labels.images, draw)

    def of_file(self, path: Path, threshold: float | None) -> tuple[ImageEvaluation, Curve]:
        notes: list[str] = []
        found = saved_detections(path, self._labels, notes)
        return self._judge(found, threshold, self._aspect, notes)

    def of_model(self, usual: "Detector", search: SearchOptions) -> tuple[ImageEvaluation, Curve]:
        from detector.detection.detector import Detector, search_of

        model, lowest = usual.model, min(CURVE_THRESHOLD, usual.threshold)
        own = {"model": model, "threshold": lowest, "threads": 1}
        finder = Detector(options=search.model_copy(update=own))
        paths = [image.path for image in self._labels.images]
        scans = self._workers.map(finder.detect, paths)
        found = list(tracked(scans, "Detecting", len(paths), self._progress))
        searches = [search_of(finder, (each.width, each.height)) for each in self._labels.images]
        start = float(np.median([each.cascade.min_height for each in searches]))
        notes = _too_short(self._heights, start) + seen_notes(model, paths)
        return self._judge(found, usual.threshold, self._aspect or model.object_aspect, notes)

    def _judge(
        self,
        found: list[Detections],
        threshold: float | None,
        aspect: float | None,
        notes: list[str],
    ) -> tuple[ImageEvaluation, Curve]:
        images, lowest = self._labels.images, -math.inf if threshold is None else threshold
        curve = match(found, images, aspect=aspect, ignore_below=self._ignore_below)
        if self.pictures:
            mistakes = [
                find_mistakes(own, image, lowest, aspect=aspect, ignore_below=self._ignore_below)
                for own, image in zip(found, images, strict=True)
            ]
            jobs = zip(images, mistakes, self.pictures, strict=True)
            saved = self._workers.map(lambda job: save_mistakes(*job), jobs)
            deque(tracked(saved, "Drawing", len(images), self._progress), maxlen=0)
            notes.append(_drawn(mistakes, self._folder))
        notes += filter(None, [few_objects_caution(curve.objects)])
        return ImageEvaluation(
            images=curve.images,
            objects=curve.objects,
            ignored=curve.ignored,
            log_average_miss_rate=curve.log_average_miss_rate,
            average_precision=curve.average_precision,
            coco_ap50=coco_ap50(found, images),
            threshold=threshold,
            precision=curve.precision_at(lowest),
            recall=curve.recall_at(lowest),
            notes=(*self._labels.skipped, *notes),
        ), curve


def _drawn(mistakes: list[Mistakes], folder: object) -> str:
    missed, images = sum(len(each.missed) for each in mistakes), sum(map(bool, mistakes))
    return (
        f"{folder}: drew the misses ({missed}) and false positives "
        f"({sum(map(len, mistakes)) - missed}), which are in {images} of {len(mistakes)} images"
    )


def _counting_heights(images: list[LabelledImage], ignore_below: float) -> np.ndarray:
    heights = np.concatenate([sizes(image.boxes)[:, 1] for image in images])
    if heights.max() < ignore_below:
        raise OptionError(f"--ignore-below leaves no label: the tallest is {heights.max():g} px")
    return heights[heights >= ignore_below]


def _too_short(heights: np.ndarray, min_height: float) -> list[str]:
    short = int((heights.round() < min_height).sum())
    if short <= _MANY_LABELS * len(heights):
        return []
    enough = int(np.quantile(heights, _MANY_LABELS / 2, method="lower"))
    return [
        f"{short} of {len(heights)} labels are shorter than the {min_height:g} px that the scan "
        f"reaches: look for them with --min-height {enough}, "
        f"or leave them out with --ignore-below {min_height:g}"
    ]
