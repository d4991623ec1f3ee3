"""The held-out images: choosing them, measuring on them, and the threshold that follows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from detector.base.boxes import Detections, areas, intersections, sizes
from detector.detection.detector import Detector
from detector.detection.model import Model
from detector.io.labels.labelled import LabelledImage
from detector.training.dataset import Dataset, Runner, TrainingImage
from detector.training.evaluation import per_window
from detector.training.evaluation.curve import FEW_OBJECTS, Curve
from detector.training.evaluation.matching import match, match_image
from detector.training.plan import Plan
from detector.training.reports.history import Example, Round

_LOWEST_SCORE = -1.0  # where the held-out scans end
_IN_A_CROP = (0.4, 1.2)  # the heights that are scanned there, over its object's
# The loss of average precision that counts as harm: against round 0, and against a later one. Going
# back for a chance dip costs more on whole photos than the held-out images show.
_HARM = (0.01, 0.03)
_ONE_IN, _BLOCKS = 5, 20  # one run of files in so many is held out, of so many runs
_FEWEST = 10  # images of a kind that it takes to hold any out


def held_out_images(data: Dataset, seed: int) -> list[TrainingImage]:
    """A fifth of the images, or none if there are too few.

    They are held out in runs, since neighbouring files often show the same scene.
    """
    crops = [image for image in data.images if image.is_crop]
    photos = [image for image in data.images if len(image.objects) and not image.is_crop]
    without = [image for image in data.images if not len(image.objects)]
    negative = _held_groups(without, seed)
    # Photos are the real test. Crops alone would show no false positives.
    positive = _held_groups(photos, seed) or (negative and _held_groups(crops, seed))
    return data.split(positive | negative)[1] if positive else []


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
        """How the whole detector does. Crops count as if each had been cut from a photo.

        So the few photos without an object, which stand for all of those, count several times.
        """
        crops = sum(image.is_crop for image in self.images)
        times = max(round(crops / (len(self.images) - crops)), 1)
        counted = [at for at, x in enumerate(self.images) for _ in range(1 if x.is_crop else times)]
        labels = [_labels(self.images[at]) for at in counted]
        curve = match([found[at] for at in counted], labels, aspect=self._aspect)
        return replace(curve, images=len(counted) - crops)

    def mistakes(
        self, found: list[Detections], threshold: float
    ) -> tuple[list[Example], list[Example]]:
        """The misses, tallest first, and the false positives, best first."""
        missed, false = [], []
        for image, own in zip(self.images, found, strict=True):
            wrong = match_image(own[own.scores >= threshold], _labels(image), self._aspect)
            missed += [image.example(box) for box in wrong.missed]
            pairs = zip(wrong.false_positives.boxes, wrong.false_positives.scores, strict=True)
            false += [image.example(*pair) for pair in pairs]
        missed.sort(key=lambda example: example.box[1] - example.box[3])
        return missed, sorted(false, key=lambda example: -(example.score or 0))

    @property
    def _aspect(self) -> float:
        return self.plan.stages[-1].window.object_aspect

    def threshold(self, found: list[Detections]) -> tuple[float, str]:
        """The default threshold, and the reason for it."""
        if not self.images:
            return 0.0, "since there are too few images to hold any out"
        if not (curve := self.curve(found)).hits.any():
            return 0.0, "since nothing was found in the held-out images"
        # Where no false positive lies below the last hit, the end of the scan stands for one.
        scores, hits = np.append(curve.scores, _LOWEST_SCORE), np.append(curve.hits, False)
        best = replace(curve, scores=scores, hits=hits).best_f1_threshold
        return best or 0.0, "for the best F1 on the held-out images"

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
            windows = per_window.WindowCurve(np.array(positives), negatives, 0)
            if windows.negative_windows >= 10_000:  # Dalal and Triggs' figure
                quality["miss_rate_at_1e-4_fppw"] = round(windows.miss_rate_at(1e-4), 4)
            quality["centred_crops"] = True
        return quality


def better_round(rounds: list[Round]) -> int | None:
    """The number of the best earlier round, if the last is clearly worse on the held-out images."""
    curves = [each.held_out for each in rounds if each.held_out]
    if not curves or curves[-1].objects < FEW_OBJECTS:
        return None
    best, last = max(curves, key=lambda curve: curve.average_precision), curves[-1]
    is_worse = last.average_precision < best.average_precision - _HARM[best is not curves[0]]
    misses_more = last.log_average_miss_rate > best.log_average_miss_rate
    return curves.index(best) if is_worse and misses_more else None


def figures(curve: Curve, threshold: float | None = None) -> dict[str, Any]:
    shares = {
        "log_average_miss_rate": curve.log_average_miss_rate,
        "average_precision": curve.average_precision,
    }
    if threshold is not None:
        shares |= {"precision": curve.precision_at(threshold), "recall": curve.recall_at(threshold)}
    return {name: round(share, 4) for name, share in shares.items()}


def _detect(model: Model, image: TrainingImage) -> Detections:
    """In a crop, only what lies on its object: around it there may be others, without labels."""
    detector = partial(Detector, model, threshold=_LOWEST_SCORE, threads=1)
    if not image.is_crop:
        return detector().detect(image.pixels())
    low, high = sizes(image.objects)[0, 1] * np.array(_IN_A_CROP)
    found = detector(min_height=low, max_height=high).detect(image.pixels())
    return found[intersections(found.boxes, image.objects)[:, 0] > areas(found.boxes) / 2]


def _labels(image: TrainingImage) -> LabelledImage:
    return LabelledImage(image.path, image.width, image.height, image.objects, image.ignored)


def _crop_score(model: Model, crop: TrainingImage) -> float:
    fill = sizes(crop.objects)[0, 1] / crop.height
    return per_window.centred_window_score(model, crop.pixels(), fill)


def _photo_scores(model: Model, photo: TrainingImage) -> np.ndarray:
    return per_window.every_window_score(model, photo.pixels())
