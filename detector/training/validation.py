"""The held-out images: choosing them, measuring on them, and the threshold that follows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from detector.boxes import sizes
from detector.detections import Detections
from detector.detector import Detector
from detector.evaluation.curve import Curve
from detector.evaluation.matching import match
from detector.evaluation.per_window import window_curve
from detector.labels.labelled import LabelledImage
from detector.media.images import read_image
from detector.model import Model
from detector.runtime.progress import Progress, tracked
from detector.runtime.workers import Workers
from detector.scanning.per_window import centred_window_score, every_window_score
from detector.training.dataset import Data, Source
from detector.training.negatives import is_photo
from detector.training.plan import Plan

FALSE_POSITIVES_PER_PHOTO = 0.01
"""What the default threshold allows on negative photos, after training on crops."""
_LOWEST_SCORE = -1.0
_LOWEST_THRESHOLD = -0.75  # lower ones admit parts of objects, which negatives cannot show
_FEWEST_PHOTOS = 20
_ONE_IN, _BLOCKS = 5, 20
_FEWEST = 10  # images of a kind, for a fifth of them to be held out


def split(data: Data, seed: int) -> tuple[list[Source], list[Source]]:
    """The images to train on, and those held out: none, if there are too few.

    They are held out in runs, since neighbouring files often show the same scene.
    """
    with_objects = [source for source in data.sources if len(source.objects)]
    without = [source for source in data.sources if not len(source.objects)]
    positive, negative = (_held_groups(kind, seed) for kind in (with_objects, without))
    held = positive | negative if positive and (negative or not data.of_crops) else set()
    return (
        [source for source in data.sources if source.group not in held],
        [source for source in data.sources if source.group in held],
    )


def _held_groups(sources: list[Source], seed: int) -> set[int]:
    groups = np.unique([source.group for source in sources])
    if len(groups) < _FEWEST:
        return set()
    blocks = np.array_split(groups, min(_BLOCKS, len(groups)))
    return set(np.concatenate(blocks[seed % _ONE_IN :: _ONE_IN]).tolist())


@dataclass(frozen=True)
class HeldOut:
    sources: list[Source]
    plan: Plan
    workers: Workers
    progress: Progress | None

    @property
    def photos(self) -> int:
        return sum(is_photo(source, self.plan) for source in self.sources)

    def curve(self, model: Model) -> Curve:
        """How the whole detector does. In a crop, only finding its object counts."""
        scans = self.workers.map(partial(_detect, model), self.sources)
        found = list(tracked(scans, "Validating", len(self.sources), self.progress))
        curve = match(found, [_labels(s) for s in self.sources], aspect=model.object_aspect)
        return replace(curve, images=sum(not source.is_crop for source in self.sources))

    def threshold(self, curve: Curve | None) -> tuple[float, str]:
        """The default threshold, and the reason for it."""
        if curve is None:
            return 0.0, "since there are too few images to hold any out"
        if not curve.hits.any():
            return 0.0, "since nothing was found in the held-out images"
        if not self.sources[0].is_crop:
            return curve.best_f1_threshold or 0.0, "for the best F1 on the held-out images"
        if self.photos < _FEWEST_PHOTOS:
            return 0.0, "since there are too few whole negative photos to measure one"
        allowed = int(self.photos * FALSE_POSITIVES_PER_PHOTO)
        false = np.append(curve.scores[~curve.hits], np.full(allowed + 1, _LOWEST_SCORE))
        above = false[allowed - 1] if allowed else false[0] + 0.1
        return (
            max(float(above + false[allowed]) / 2, _LOWEST_THRESHOLD),
            f"for at most {FALSE_POSITIVES_PER_PHOTO} false positives per photo held out",
        )

    def window_miss_rate(self, model: Model) -> float | None:
        """Dalal and Triggs' figure for crops: the misses at 1e-4 false positives per window."""
        crops = [source for source in self.sources if source.is_crop]
        if not crops:
            return None
        photos = [source for source in self.sources if not source.is_crop]
        positives = np.array(list(self.workers.map(partial(_crop_score, model), crops)))
        negatives = self.workers.map(partial(_photo_scores, model), photos)
        curve = window_curve(
            positives, tracked(negatives, "Validating windows", len(photos), self.progress), 0
        )
        return curve.miss_rate_at(1e-4) if curve.negative_windows >= 10_000 else None


def _detect(model: Model, source: Source) -> Detections:
    low = high = None
    if source.is_crop:
        low, high = sizes(source.objects)[0, 1] * np.array([0.85, 1.2])
    finder = Detector(model, threshold=_LOWEST_SCORE, min_height=low, max_height=high, threads=1)
    return finder.detect(source.path)


def _labels(source: Source) -> LabelledImage:
    whole = np.array([[0, 0, source.width, source.height]], float)
    ignored = whole if source.is_crop else source.ignored
    return LabelledImage(source.path, source.width, source.height, source.objects, ignored)


def _crop_score(model: Model, crop: Source) -> float:
    fill = sizes(crop.objects)[0, 1] / crop.height
    return centred_window_score(model, read_image(crop.path), fill)


def _photo_scores(model: Model, photo: Source) -> np.ndarray:
    return every_window_score(model, read_image(photo.path))
