"""The windows that training cuts from an image without a model's help."""

from dataclasses import dataclass

import numpy as np

from detector.boxes import around, centres, sizes, with_aspect
from detector.features.extractor import BORDER
from detector.media.images import read_image
from detector.scanning.corrections import correction_towards
from detector.scanning.pyramid import Pyramid
from detector.scanning.windows import region_features
from detector.training.dataset import Source
from detector.training.negatives import Ground
from detector.training.plan import Jitter, Plan, StagePlan
from detector.training.quotas import Quotas
from detector.training.samples import Samples
from detector.training.strides import striding

_PARTS_OF_EACH = 1


@dataclass(frozen=True, eq=False)
class FirstSamples:
    positives: list[Samples]
    negatives: list[Samples]
    """An entry for each stage."""
    pixel_sum: np.ndarray
    """(3, height, width), over the last stage's centred positives."""
    gradient_sum: np.ndarray


@dataclass(frozen=True)
class Cutter:
    """Its methods take one image, so that they can run on any worker."""

    plan: Plan
    quotas: Quotas
    mirror: bool
    seed: int

    def first_samples(self, source: Source) -> FirstSamples:
        """Positives with jittered copies, and random negatives."""
        rng = np.random.default_rng([self.seed, source.number, 0])
        pyramid, ground = Pyramid(read_image(source.path)), Ground(source, self.plan)
        positives, negatives = [], []
        for stage in self.plan.stages:
            positives.append(self._positives(stage, source, pyramid, rng))
            boxes = ground.random_boxes(0 if source.is_crop else self.quotas.random, rng)
            if stage.jitter:
                boxes = np.vstack([boxes, ground.random_parts(_PARTS_OF_EACH, rng)])
            negatives.append(_cut(stage, source, pyramid, boxes, np.zeros(len(boxes), bool)))

        last = self.plan.stages[-1]
        regions = _regions(last, 0, source, *self._objects(source))
        planes = pyramid.cut(regions, *last.window.pixels()).astype(np.float32)
        return FirstSamples(
            positives, negatives, planes.sum(axis=0), _gradients(planes).sum(axis=0)
        )

    def misplaced(self, source: Source) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each stage, windows that are off their object, and the corrections back to it."""
        rng = np.random.default_rng([self.seed, source.number, 1])
        pyramid = Pyramid(read_image(source.path))
        objects, mirrored = self._objects(source)
        copies = self.quotas.copies + 1
        kept = rng.random(copies * len(objects)) < self.quotas.positive_share
        objects, mirrored = np.tile(objects, (copies, 1))[kept], np.tile(mirrored, copies)[kept]
        examples = []
        for stage in self.plan.stages:
            boxes = _jittered(objects, stage.box_jitter, stage, source, rng)
            corrections = correction_towards(boxes, objects)
            corrections[mirrored, 0] *= -1
            examples.append((_cut(stage, source, pyramid, boxes, mirrored).vectors, corrections))
        return examples

    def _positives(
        self, stage: StagePlan, source: Source, pyramid: Pyramid, rng: np.random.Generator
    ) -> Samples:
        objects, mirrored = self._objects(source)

        def copies(count: int, share: float) -> tuple[np.ndarray, np.ndarray]:
            kept = rng.random(count * len(objects)) < share
            boxes = _jittered(np.tile(objects, (count, 1))[kept], stage.jitter, stage, source, rng)
            return boxes, np.tile(mirrored, count)[kept]

        extra, share = self.quotas.copies - 1 if stage.jitter else 0, self.quotas.positive_share
        kept = rng.random(len(objects)) < share
        parts = [
            _cut(stage, source, pyramid, objects[kept], mirrored[kept]),
            _cut(stage, source, pyramid, *copies(extra, share)),
        ]
        boxes, flips = copies(extra * stage.strides, self.quotas.stride_share)
        if len(boxes):
            planes = pyramid.cut(_regions(stage, 0, source, boxes, flips), *stage.window.pixels())
            features = stage.window.extractor(striding(planes, stage.window, rng))
            parts.append(Samples(features.reshape(len(boxes), -1), boxes, np.zeros(len(boxes))))
        return Samples.join(parts)

    def _objects(self, source: Source) -> tuple[np.ndarray, np.ndarray]:
        """The objects' boxes, once for each side, and whether to mirror each."""
        window, sides = self.plan.stages[-1].window, [False, True][: 1 + self.mirror]
        boxes = with_aspect(source.objects, window.object_aspect)
        return np.tile(boxes, (len(sides), 1)), np.repeat(sides, len(boxes))


def _jittered(
    boxes: np.ndarray,
    jitter: Jitter | None,
    stage: StagePlan,
    source: Source,
    rng: np.random.Generator,
) -> np.ndarray:
    """Boxes moved and scaled at random; in a crop, only as far as real pixels reach."""
    most_shift, most_scale = jitter or (0, 0)
    scales = np.exp(rng.uniform(-most_scale, most_scale, (len(boxes), 1)))
    shifts = rng.uniform(-most_shift, most_shift, (len(boxes), 2)) * sizes(boxes)[:, 1:]
    if source.is_crop:
        crop, window = np.array([source.width, source.height]), stage.window
        reach = sizes(boxes)[:, 1:] / window.object_height * [window.width, window.height]
        scales = np.minimum(scales, (crop / reach).min(axis=1, keepdims=True).clip(1))
        spare = (crop - reach * scales).clip(0) / 2
        shifts = shifts.clip(-spare, spare)
    return around(centres(boxes) + shifts, sizes(boxes) * scales)


def _regions(
    stage: StagePlan, context: int, source: Source, boxes: np.ndarray, mirrored: np.ndarray
) -> np.ndarray:
    regions = stage.window.regions(boxes, context)
    if source.is_crop:  # a narrow crop is stretched: an invented margin would mark the positives
        border = BORDER * sizes(boxes)[:, 1:] / stage.window.object_height
        regions = regions.clip(-border, np.tile([source.width, source.height], 2) + border)
    return np.where(mirrored[:, None], regions[:, [2, 1, 0, 3]], regions)


def _cut(
    stage: StagePlan, source: Source, pyramid: Pyramid, boxes: np.ndarray, mirrored: np.ndarray
) -> Samples:
    if not len(boxes):
        return Samples.none(stage.window.length)
    regions = _regions(stage, stage.context, source, boxes, mirrored)
    features = region_features(stage.window, pyramid, regions, stage.context)
    return Samples(features.reshape(len(boxes), -1), boxes, np.zeros(len(boxes)))


def _gradients(planes: np.ndarray) -> np.ndarray:
    """The magnitude in the strongest colour, without the border."""
    dx = planes[..., 1:-1, 2:] - planes[..., 1:-1, :-2]
    dy = planes[..., 2:, 1:-1] - planes[..., :-2, 1:-1]
    return np.sqrt((dx * dx + dy * dy).max(axis=1))
