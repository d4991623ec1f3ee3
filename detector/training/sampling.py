"""The windows that training cuts from an image without a model's help."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from detector.base.boxes import around, centres, sizes, with_aspect
from detector.detection.features.extractor import BORDER
from detector.detection.scanning.candidates import correction_towards
from detector.detection.scanning.pyramid import Pyramid, plane_features, region_features
from detector.training.augmentation import softened, varied, without_colour
from detector.training.dataset import TrainingImage
from detector.training.negatives import NegativeSampler
from detector.training.plan import Jitter, Plan, StagePlan
from detector.training.pool import Quotas, Samples
from detector.training.surrounding import Seamer

_PARTS, _OVERSIZED = 2, 2  # negatives on each object that are too small for it, and too large
_WITHOUT_COLOUR = 0.5  # the share of the images whose varied and soft copies are grey


class FirstSamples(NamedTuple):
    positives: list[Samples]
    negatives: list[Samples]
    """An entry for each stage."""
    pixel_sum: np.ndarray
    """(3, height, width), over the last stage's centred positives."""
    gradient_sum: np.ndarray


@dataclass(frozen=True)
class WindowSampler:
    """Its methods take one image, so that they can run on any worker."""

    plan: Plan
    quotas: Quotas
    mirror: bool
    seed: int

    def first_samples(self, image: TrainingImage) -> FirstSamples:
        """Positives with jittered copies, and random negatives."""
        rng = np.random.default_rng([self.seed, image.number, 0])
        pixels, sampler = image.pixels(), NegativeSampler(image, self.plan)
        pyramid = other = soft = self.plan.pyramid(pixels)
        if self.quotas.varied and image.surroundings:
            other = self.plan.pyramid(pixels := image.pixels(variant=1))
        if self.quotas.varied and rng.random() < _WITHOUT_COLOUR:
            other = self.plan.pyramid(pixels := without_colour(pixels, rng))
        if self.quotas.soft:
            soft = self.plan.pyramid(self.softened(image, pixels, rng))
        source = soft if self.quotas.soft and rng.random() < self.quotas.soft_share else other
        positives, negatives, with_seams = [], [], Seamer(image, source, self.plan, rng)
        for stage in self.plan.stages:
            positives.append(self._positives(stage, image, (pyramid, other, soft), rng))
            boxes = sampler.random_boxes(0 if image.is_crop else self.quotas.random, rng)
            if stage.jitter and len(image.objects):
                boxes = np.vstack([boxes, sampler.random_misfits(_PARTS, _OVERSIZED, rng)])
            cut = _cut(stage, image, source, boxes, np.zeros(len(boxes), bool))
            negatives.append(with_seams(cut, stage))

        last = self.plan.stages[-1]
        regions = _regions(last, 0, image, *self._objects(image))
        planes = pyramid.cut(regions, *last.window.pixels()).astype(np.float32)
        sums = planes.sum(axis=0), _gradients(planes).sum(axis=0)
        return FirstSamples(positives, negatives, *sums)

    def softened(
        self, image: TrainingImage, pixels: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        heights = sizes(image.objects)[:, 1]
        height = np.median(heights) if len(heights) else self.plan.min_height
        return softened(pixels, self.plan.stages[-1].window.object_height / height, rng)

    def misplaced(self, image: TrainingImage) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each stage, windows that are off their object, and the corrections back to it."""
        rng = np.random.default_rng([self.seed, image.number, 1])
        pyramid = self.plan.pyramid(image.pixels())
        objects, mirrored = self._objects(image)
        copies = self.quotas.copies + 1
        kept = rng.random(copies * len(objects)) < self.quotas.positive_share
        objects, mirrored = np.tile(objects, (copies, 1))[kept], np.tile(mirrored, copies)[kept]
        examples = []
        for stage in self.plan.stages:
            boxes = _jittered(objects, stage.box_jitter, stage, image, rng)
            corrections = correction_towards(boxes, objects)
            corrections[mirrored, 0] *= -1
            examples.append((_cut(stage, image, pyramid, boxes, mirrored).vectors, corrections))
        return examples

    def _positives(
        self,
        stage: StagePlan,
        image: TrainingImage,
        pyramids: tuple[Pyramid, Pyramid, Pyramid],
        rng: np.random.Generator,
    ) -> Samples:
        if not len(image.objects):
            return Samples.none(stage.window.length)
        (objects, mirrored), (pyramid, other, soft) = self._objects(image), pyramids
        share = self.quotas.positive_share

        def copies(count: int) -> tuple[np.ndarray, np.ndarray]:
            kept = rng.random(count * len(objects)) < share
            boxes = _jittered(np.tile(objects, (count, 1))[kept], stage.jitter, stage, image, rng)
            return boxes, np.tile(mirrored, count)[kept]

        kept = rng.random(len(objects)) < share
        boxes, flips = copies(self.quotas.copies - 1 if stage.jitter else 0)
        boxes, flips = np.concatenate([objects[kept], boxes]), np.append(mirrored[kept], flips)
        parts = [_cut(stage, image, pyramid, boxes, flips)]
        boxes, flips = copies(self.quotas.varied)
        if len(boxes):
            window, context = stage.window, stage.context
            regions = _regions(stage, context, image, boxes, flips)
            planes = other.cut(regions, *window.pixels(context))
            planes = varied(planes, window, self.plan.is_upright, rng)
            features = plane_features(window, planes, context)
            parts.append(Samples(features.reshape(len(boxes), -1), boxes, np.zeros(len(boxes))))
        return Samples.join([*parts, _cut(stage, image, soft, *copies(self.quotas.soft))])

    def _objects(self, image: TrainingImage) -> tuple[np.ndarray, np.ndarray]:
        """The objects' boxes, once for each side, and whether to mirror each."""
        window, sides = self.plan.stages[-1].window, [False, True][: image.sides(self.mirror)]
        boxes = with_aspect(image.objects, window.object_aspect)
        return np.tile(boxes, (len(sides), 1)), np.repeat(sides, len(boxes))


def _jittered(
    boxes: np.ndarray,
    jitter: Jitter | None,
    stage: StagePlan,
    image: TrainingImage,
    rng: np.random.Generator,
) -> np.ndarray:
    """Boxes moved and scaled at random; in a crop, only as far as real pixels reach."""
    most_shift, most_scale = jitter or (0, 0)
    scales = np.exp(rng.uniform(-most_scale, most_scale, (len(boxes), 1)))
    shifts = rng.uniform(-most_shift, most_shift, (len(boxes), 2)) * sizes(boxes)[:, 1:]
    if image.is_crop:
        crop, window = np.array([image.width, image.height]), stage.window
        reach = sizes(boxes)[:, 1:] / window.object_height * [window.width, window.height]
        scales = np.minimum(scales, (crop / reach).min(axis=1, keepdims=True).clip(1))
        spare = (crop - reach * scales).clip(0) / 2
        shifts = shifts.clip(-spare, spare)
    return around(centres(boxes) + shifts, sizes(boxes) * scales)


def _regions(
    stage: StagePlan, context: int, image: TrainingImage, boxes: np.ndarray, mirrored: np.ndarray
) -> np.ndarray:
    regions = stage.window.regions(boxes, context)
    if image.is_crop:  # a narrow crop is stretched: an invented margin would mark the positives
        border = BORDER * sizes(boxes)[:, 1:] / stage.window.object_height
        regions = regions.clip(-border, np.tile([image.width, image.height], 2) + border)
    return np.where(mirrored[:, None], regions[:, [2, 1, 0, 3]], regions)


def _cut(
    stage: StagePlan,
    image: TrainingImage,
    pyramid: Pyramid,
    boxes: np.ndarray,
    mirrored: np.ndarray,
) -> Samples:
    if not len(boxes):
        return Samples.none(stage.window.length)
    regions = _regions(stage, stage.context, image, boxes, mirrored)
    features = region_features(stage.window, pyramid, regions, stage.context)
    return Samples(features.reshape(len(boxes), -1), boxes, np.zeros(len(boxes)))


def _gradients(planes: np.ndarray) -> np.ndarray:
    """The magnitude in the strongest colour, without the border."""
    dx = planes[..., 1:-1, 2:] - planes[..., 1:-1, :-2]
    dy = planes[..., 2:, 1:-1] - planes[..., :-2, 1:-1]
    return np.sqrt((dx * dx + dy * dy).max(axis=1))
