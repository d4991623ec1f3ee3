"""The held-out images: choosing them, measuring on them, and the threshold that follows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from detector.base.boxes import areas, intersections, ious, sizes
from detector.base.detections import Detections
from detector.detection.detector import Detector
from detector.detection.model import Model
from detector.detection.scanning.window_scores import centred_window_score, every_window_score
from detector.io.labels.labelled import LabelledImage
from detector.training.dataset import Dataset, Runner, TrainingImage
from detector.training.evaluation.curve import Curve
from detector.training.evaluation.matching import match
from detector.training.evaluation.mistakes import find_mistakes
from detector.training.evaluation.per_window import window_curve
from detector.training.plan import Plan
from detector.training.reports.history import Example

FALSE_POSITIVES_PER_PHOTO = 0.01  # what the threshold allows, after training on crops
_LOWEST_SCORE = -1.0  # where the held-out scans end
_LOWEST_THRESHOLD = -0.75  # a score just above that
_FEWEST_PHOTOS = 20  # held-out negative photos from which their false positives set the threshold
_WITH_A_PART = 0.1  # the share of the objects of which the threshold lets a part be reported
_SMALLEST_PART = 0.4  # the share of its object's height from which a part is looked for
_ONE_IN, _BLOCKS = 5, 20  # one run of files in so many is held out, of so many runs
_FEWEST = 10  # images of a kind that it takes to hold any out


def held_out_images(data: Dataset, seed: int) -> list[TrainingImage]:
    """A fifth of the images, or none if there are too few.

    They are held out in runs, since neighbouring files often show the same scene.
    """
    crops = [image for image in data.images if image.is_crop]
    photos = [image for image in data.images if len(image.objects) and not image.is_crop]
    without = [image for image in data.images if not len(image.objects)]
    positive = _held_groups(photos, seed) or _held_groups(crops, seed)  # photos are the real test
    negative = _held_groups(without, seed)
    held = positive | negative if positive and (negative or data.has_labelled_photos) else set()
    return data.split(held)[1]


def _held_groups(images: list[TrainingImage], seed: int) -> set[int]:
    groups = np.unique([image.group for image in images])
    if len(groups) < _FEWEST:
        return set()
    blocks = np.array_split(groups, min(_BLOCKS, len(groups)))
    return set(np.concatenate(blocks[seed % _ONE_IN :: _ONE_IN]).tolist())


@dataclass(frozen=True)
class HeldOut:
    images: list[TrainingImage]
    plan: Plan
    runner: Runner

    @property
    def groups(self) -> set[int]:
        return {image.group for image in self.images}

    @property
    def has_crops(self) -> bool:
        return any(image.is_crop for image in self.images)

    def detect(self, model: Model) -> list[Detections]:
        return list(self.runner.map(partial(_detect, model), self.images, "Validating"))

    def curve(self, found: list[Detections]) -> Curve:
        """How the whole detector does. In a crop, only finding its object counts."""
        curve = match(found, [_labels(image) for image in self.images], aspect=self._aspect)
        return replace(curve, images=sum(not image.is_crop for image in self.images))

    def mistakes(
        self, found: list[Detections], threshold: float
    ) -> tuple[list[Example], list[Example]]:
        """The misses, tallest first, and the false positives, best first."""
        missed, false = [], []
        for image, detections in zip(self.images, found, strict=True):
            wrong = find_mistakes(detections, _labels(image), threshold, aspect=self._aspect)
            missed += [image.example(box) for box in wrong.missed]
            pairs = zip(wrong.false_positives.boxes, wrong.false_positives.scores, strict=True)
            false += [image.example(*pair) for pair in pairs]
        missed.sort(key=lambda example: example.box[1] - example.box[3])
        return missed, sorted(false, key=lambda example: -(example.score or 0))

    @property
    def _aspect(self) -> float:
        return self.plan.stages[-1].window.object_aspect

    def threshold(self, found: list[Detections], model: Model) -> tuple[float, str]:
        """The default threshold, and the reason for it."""
        if not self.images:
            return 0.0, "since there are too few images to hold any out"
        if not (curve := self.curve(found)).hits.any():
            return 0.0, "since nothing was found in the held-out images"
        if any(image.is_labelled_photo for image in self.images):
            return curve.best_f1_threshold or 0.0, "for the best F1 on the held-out images"
        return max(self._above_background(curve), self._above_parts(model))

    def _above_background(self, curve: Curve) -> tuple[float, str]:
        photos = sum(map(self.plan.is_photo, self.images))
        if photos < _FEWEST_PHOTOS:
            # So little background shows few of a photo's false positives, so it can only raise it.
            best = max(curve.best_f1_threshold or 0.0, 0.0)
            return best, "a guess from the held-out crops, since few negatives are whole photos"
        allowed = int(photos * FALSE_POSITIVES_PER_PHOTO)
        false = np.append(curve.scores[~curve.hits], np.full(allowed + 1, _LOWEST_SCORE))
        above = false[allowed - 1] if allowed else false[0] + 0.1
        return (
            max(float(above + false[allowed]) / 2, _LOWEST_THRESHOLD),
            f"for at most {FALSE_POSITIVES_PER_PHOTO} false positives per photo held out",
        )

    def _above_parts(self, model: Model) -> tuple[float, str]:
        """A scan meets every object at smaller sizes too, and may report a part of it."""
        crops = [image for image in self.images if image.is_crop]
        scores = list(self.runner.map(partial(_part_score, model), crops, "Validating parts"))
        return (
            float(np.quantile(scores, 1 - _WITH_A_PART)),
            f"so that a scan reports a part of at most {_WITH_A_PART:.0%} of the objects",
        )

    def quality(
        self, found: list[Detections], model: Model, threshold: float, start: dict[str, Any] | None
    ) -> dict[str, Any]:
        """The figures for the training record, with those of the model that is fine-tuned."""
        curve = self.curve(found)
        quality = {"images": len(self.images), "objects": curve.objects} | figures(curve, threshold)
        quality |= {"start": start} if start else {}
        if crops := [image for image in self.images if image.is_crop]:
            photos = [image for image in self.images if image.is_background]
            positives = list(self.runner.workers.map(partial(_crop_score, model), crops))
            negatives = self.runner.map(partial(_photo_scores, model), photos, "Validating windows")
            windows = window_curve(np.array(positives), negatives, 0)
            if windows.negative_windows >= 10_000:  # Dalal and Triggs' figure
                quality["miss_rate_at_1e-4_fppw"] = round(windows.miss_rate_at(1e-4), 4)
            quality["centred_crops"] = True
        return quality


def figures(curve: Curve, threshold: float | None = None) -> dict[str, Any]:
    shares = {
        "log_average_miss_rate": curve.log_average_miss_rate,
        "average_precision": curve.average_precision,
    }
    if threshold is not None:
        shares |= {"precision": curve.precision_at(threshold), "recall": curve.recall_at(threshold)}
    return {name: round(share, 4) for name, share in shares.items()}


def _detect(model: Model, image: TrainingImage) -> Detections:
    low = high = None
    if image.is_crop:
        low, high = sizes(image.objects)[0, 1] * np.array([0.85, 1.2])
    finder = Detector(model, threshold=_LOWEST_SCORE, min_height=low, max_height=high, threads=1)
    return finder.detect(image.pixels() if image.surroundings else image.path)


def _part_score(model: Model, crop: TrainingImage) -> float:
    """The best score of a detection that lies on the crop's object, but does not fit it."""
    height = sizes(crop.objects)[0, 1]
    finder = Detector(model, threshold=_LOWEST_SCORE, min_height=_SMALLEST_PART * height, threads=1)
    found = finder.detect(crop.pixels())
    is_on = intersections(found.boxes, crop.objects)[:, 0] > areas(found.boxes) / 2
    fits = ious(found.boxes, crop.objects)[:, 0] >= 0.5
    return float(found.scores[is_on & ~fits].max(initial=_LOWEST_SCORE))


def _labels(image: TrainingImage) -> LabelledImage:
    whole = np.array([[0, 0, image.width, image.height]], float)
    ignored = whole if image.is_crop else image.ignored
    return LabelledImage(image.path, image.width, image.height, image.objects, ignored)


def _crop_score(model: Model, crop: TrainingImage) -> float:
    fill = sizes(crop.objects)[0, 1] / crop.height
    return centred_window_score(model, crop.pixels(), fill)


def _photo_scores(model: Model, photo: TrainingImage) -> np.ndarray:
    return every_window_score(model, photo.pixels())
