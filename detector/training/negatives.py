"""Where in an image a window is a negative."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.base.boxes import areas, around, centres, intersections, sizes, with_aspect
from detector.base.runtime.compiling import brief_kernel
from detector.detection.model import Window
from detector.detection.scanning.candidates import box_areas
from detector.detection.scanning.tiles import tallest_object
from detector.training.dataset import TrainingImage
from detector.training.plan import Plan

_MAX_IOU = 0.35  # a window that overlaps every object less is a negative
_PART_SCALES = (0.35, 0.7)  # so is a part of an object, whose height is this share of the object's
_PART_COVER = 0.6  # a part has more than this share of its area on the object
_OVERSIZED_SCALES = (1.7, 2.2)  # the height of a window far too large, over its object's
_SLACK = 0.05  # how far a window may leave a crop, in object heights
_ZOOM = 0.6  # backgrounds are searched from this share of the minimum height, for more negatives


@dataclass(frozen=True)
class NegativeSampler:
    """The negative windows of one image."""

    image: TrainingImage
    plan: Plan

    @cached_property
    def heights(self) -> tuple[float, float]:
        """The range of object heights to look at."""
        image, window = self.image, self._window
        if image.is_crop:
            low, high = np.array(_PART_SCALES) * sizes(image.objects)[0, 1]
            return low, high
        tallest = min(tallest_object(window, image.width, image.height), self.plan.max_height)
        # A labelled photo may hold objects that were too small to label.
        return min(self.plan.min_height * (_ZOOM if image.is_background else 1), tallest), tallest

    def allows(self, boxes: np.ndarray) -> np.ndarray:
        """Which boxes are away from every object, or on just a part of one."""
        image, allowed = self.image, np.ones(len(boxes), bool)
        boxes = np.ascontiguousarray(boxes, float)
        if len(image.objects) or len(image.ignored):
            _forbid(boxes, *self._tables, image.is_crop, allowed)
        if image.is_crop:  # or the SVM would learn their smeared edges
            room = np.minimum(centres(boxes), (image.width, image.height) - centres(boxes))
            allowed &= (room >= self._reach * sizes(boxes)[:, 1:]).all(axis=1)
        return allowed

    def are_unlabelled(self, boxes: np.ndarray) -> np.ndarray:
        """Which boxes would be negatives, though they lie on no object, nor on a part of one."""
        cover = intersections(boxes, self._objects).max(axis=1, initial=0) / areas(boxes)
        return self.allows(boxes) & (cover <= _PART_COVER)

    def random_boxes(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """At most `count` negatives, of any size and anywhere."""
        low, high = self.heights
        heights = low * (high / low) ** rng.random((4 * count, 1))
        size = np.array([self.image.width, self.image.height])
        reach = heights / self._window.object_height * [self._window.width, self._window.height]
        centre = size / 2 + rng.uniform(-0.5, 0.5, (4 * count, 2)) * (size - reach).clip(0)
        boxes = around(centre, heights * [self._window.object_aspect, 1])
        return boxes[self.allows(boxes)][:count]

    def random_misfits(self, parts: int, oversized: int, rng: np.random.Generator) -> np.ndarray:
        """So many negatives on each object that are too small for it, and too large."""
        return np.vstack([self._parts(parts, rng), self._oversized(oversized, rng)])

    def _parts(self, each: int, rng: np.random.Generator) -> np.ndarray:
        objects = np.repeat(self._objects, 2 * each, axis=0)
        size = sizes(objects) * rng.uniform(*_PART_SCALES, (len(objects), 1))
        places = rng.random((len(objects), 2))
        # Legs are the part that looks most like a whole person, so half of the parts stand.
        places[::2, 1] = rng.uniform(0.85, 1.1, len(places[::2]))
        corner = objects[:, :2] + places * (sizes(objects) - size)
        boxes = np.hstack([corner, corner + size])
        return rng.permutation(boxes[self.allows(boxes)])[: each * len(self._objects)]

    def _oversized(self, each: int, rng: np.random.Generator) -> np.ndarray:
        objects = np.repeat(self._objects, 0 if self.image.is_crop else each, axis=0)
        size = sizes(objects) * rng.uniform(*_OVERSIZED_SCALES, (len(objects), 1))
        corner = objects[:, :2] - rng.random((len(objects), 2)) * (size - sizes(objects))
        boxes = np.hstack([corner, corner + size])
        return boxes[self.allows(boxes)]

    @property
    def _window(self) -> Window:
        return self.plan.stages[-1].window

    @cached_property
    def _objects(self) -> np.ndarray:
        return with_aspect(self.image.objects, self._window.object_aspect)

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        tables = self._objects, self.image.objects, self.image.ignored
        return [np.array(each, float, order="C") for each in tables]

    @cached_property
    def _reach(self) -> np.ndarray:
        """How far a window needs pixels, across and down from its centre, in object heights."""
        return np.array(self._window.pixels()) / self._window.object_height / 2 - _SLACK


@brief_kernel
def _forbid(
    boxes: np.ndarray,
    objects: np.ndarray,
    labels: np.ndarray,
    ignored: np.ndarray,
    is_crop: bool,
    allowed: np.ndarray,
) -> None:
    """`objects` are the `labels` in the window's shape. Around a crop's object nothing is known."""
    for row, box in enumerate(boxes):
        for index in range(len(objects)):
            shared, area, other = box_areas(box, objects[index])
            scale = (box[3] - box[1]) / (objects[index, 3] - objects[index, 1])
            if shared / area > _PART_COVER and scale <= _PART_SCALES[1]:
                continue
            on_label, _, label = box_areas(box, labels[index])
            iou = max(shared / (area + other - shared), on_label / (area + label - on_label))
            allowed[row] &= iou < _MAX_IOU and not is_crop
        for region in ignored:
            shared, area, _ = box_areas(box, region)
            allowed[row] &= shared / area < _MAX_IOU
