"""The test on whole labelled images, and pictures of its misses and false positives."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from detector.base.boxes import Detections, sizes
from detector.base.errors import OptionError
from detector.detection.detector import Detector, search_of
from detector.io.labels.labelled import LabelledImage, LabelSet
from detector.io.media.images import read_image, write_image
from detector.pictures.overlay import draw_box
from detector.training.dataset import Runner
from detector.training.evaluation.curve import Curve, few_objects_caution
from detector.training.evaluation.matching import ImageMatch, coco_ap50, match, match_image
from detector.training.evaluation.options import EvaluationOptions
from detector.training.evaluation.saved import saved_detections
from detector.training.evaluation.seen import seen_notes

CURVE_THRESHOLD = -1.0
"""The scan goes down to the negatives' margin, so that the curves reach far enough."""
_MANY_LABELS = 0.1  # the share of the labels that may be too short for the scan without a note

MISSED, FALSE_POSITIVE, FOUND, IGNORED = (255, 214, 0), (255, 0, 110), (0, 200, 255), (170,) * 3
"""RGB colours that stay apart for the colour-blind too."""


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

    def __init__(self, labels: LabelSet, options: EvaluationOptions, runner: Runner) -> None:
        self._labels, self._options, self._runner = labels, options, runner
        self._heights = _counting_heights(labels.images, options.ignore_below)
        self.pictures = picture_paths(labels.images, options.draw) if options.draw else []

    def of_file(self, path: Path) -> tuple[ImageEvaluation, Curve]:
        notes: list[str] = []
        found = saved_detections(path, self._labels, notes)
        return self._judge(found, self._options.threshold, self._options.aspect, notes)

    def of_model(self, usual: Detector) -> tuple[ImageEvaluation, Curve]:
        model, lowest = usual.model, min(CURVE_THRESHOLD, usual.threshold)
        own = {"model": model, "threshold": lowest, "threads": 1}
        detector = Detector(options=self._options.model_copy(update=own))
        paths = [image.path for image in self._labels.images]
        found = list(self._runner.map(detector.detect, paths, "Detecting"))
        searches = [search_of(detector, (each.width, each.height)) for each in self._labels.images]
        start = float(np.median([each.cascade.min_height for each in searches]))
        notes = _too_short(self._heights, start) + seen_notes(model, paths)
        aspect = self._options.aspect or model.object_aspect
        return self._judge(found, usual.threshold, aspect, notes)

    def _judge(
        self,
        found: list[Detections],
        threshold: float | None,
        aspect: float | None,
        notes: list[str],
    ) -> tuple[ImageEvaluation, Curve]:
        images, lowest = self._labels.images, -math.inf if threshold is None else threshold
        curve = match(found, images, aspect=aspect, ignore_below=self._options.ignore_below)
        if self.pictures:
            notes.append(self._draw([each[each.scores >= lowest] for each in found], aspect))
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

    def _draw(self, found: list[Detections], aspect: float | None) -> str:
        """Save the pictures, and say what they show."""
        images, options = self._labels.images, self._options
        pairs = zip(found, images, strict=True)
        results = [match_image(*pair, aspect, options.ignore_below) for pair in pairs]
        jobs = list(zip(images, results, self.pictures, strict=True))
        list(self._runner.map(lambda job: save_mistakes(*job), jobs, "Drawing"))
        missed, false = np.array([(len(x.missed), len(x.false_positives)) for x in results]).T
        return (
            f"{options.draw}: drew the misses ({missed.sum()}) and false positives "
            f"({false.sum()}), which are in {(missed + false > 0).sum()} of {len(images)} images"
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


def picture_paths(images: Sequence[LabelledImage], folder: str | Path) -> list[Path]:
    """Where each image's picture goes: below `folder`, as the images lie below theirs."""
    paths = [Path(os.path.normpath(image.path.absolute())) for image in images]
    root = os.path.commonpath([path.parent for path in paths])
    places = (Path(folder, path.relative_to(root)) for path in paths)
    return [p if p.suffix.lower() in (".jpg", ".png") else Path(f"{p}.jpg") for p in places]


def save_mistakes(image: LabelledImage, result: ImageMatch, path: Path) -> None:
    """The mistakes get boxes with a caption, and all else thin ones.

    An image without mistakes gets no picture, unless one of an earlier run would mislead.
    """
    wrong = result.false_positives[::-1]
    if not (len(result.missed) or len(wrong) or path.exists()):
        return
    picture = Image.fromarray(read_image(image.path))
    for box in result.ignored:
        draw_box(picture, box, IGNORED)
    for box in result.judged.boxes[result.hits]:
        draw_box(picture, box, FOUND)
    for box in result.missed:
        draw_box(picture, box, MISSED, "missed")
    for box, score in zip(wrong.boxes, wrong.scores, strict=True):
        draw_box(picture, box, FALSE_POSITIVE, f"false {score:.2f}")
    write_image(path, np.asarray(picture))
