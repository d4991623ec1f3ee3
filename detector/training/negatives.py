"""Where in an image a window is a negative."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.base.boxes import areas, around, intersections, sizes, with_aspect
from detector.base.runtime.compiling import brief_kernel
from detector.detection.model import Window
from detector.detection.scanning.candidates import box_areas
from detector.detection.scanning.tiles import tallest_object
from detector.training.dataset import TrainingImage
from detector.training.plan import Plan

_MAX_IOU = 0.35
_PART_SCALES = (0.35, 0.7)  # a part's height, over the object's
_SURROUNDING_SCALES = (1.7, 2.2)
_PART_COVER = 0.6
_SLACK = 0.05
_ZOOM = 0.6  # backgrounds are also enlarged, which gives more negatives than the scan would meet


def is_photo(image: TrainingImage, plan: Plan) -> bool:
    """Whether the image is large enough for its edges to be like those that a scan meets."""
    window = plan.stages[-1].window
    width, height = np.array(window.pixels()) * plan.min_height / window.object_height
    small = image.width < 2 * width and image.height < 2 * height
    return not (image.is_crop or (image.is_background and small))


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
        if not self._is_photo:
            scale = min(image.width / window.width, image.height / window.height)
            return _ZOOM * scale * window.object_height, scale * window.object_height
        tallest = min(tallest_object(window, image.width, image.height), self.plan.max_height)
        # A labelled photo may hold objects that were too small to label.
        return min(self.plan.min_height * (_ZOOM if image.is_background else 1), tallest), tallest

    def allows(self, boxes: np.ndarray) -> np.ndarray:
        """Which boxes are away from every object, or on just a part of one."""
        image, allowed = self.image, np.ones(len(boxes), bool)
        boxes = np.ascontiguousarray(boxes, float)
        if len(image.objects) or len(image.ignored):
            _forbid(boxes, *self._tables, image.is_crop, allowed)
        if not self._is_photo:  # a smeared edge on most negatives is what the SVM would learn
            _forbid_outside(boxes, *self._reach, image.width, image.height, allowed)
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

    def random_parts(self, each: int, rng: np.random.Generator) -> np.ndarray:
        """About `each` negatives on every object: legs, torsos and so on."""
        objects = np.repeat(self._objects, 2 * each, axis=0)
        size = sizes(objects) * rng.uniform(*_PART_SCALES, (len(objects), 1))
        places = rng.random((len(objects), 2))
        # Legs are the part that looks most like a whole person, so half of the parts stand.
        places[::2, 1] = rng.uniform(0.85, 1.1, len(places[::2]))
        corner = objects[:, :2] + places * (sizes(objects) - size)
        boxes = np.hstack([corner, corner + size])
        return rng.permutation(boxes[self.allows(boxes)])[: each * len(self._objects)]

    def random_surroundings(self, each: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `each` negatives that are far too large for the object inside them."""
        objects = np.repeat(self._objects, 0 if self.image.is_crop else each, axis=0)
        size = sizes(objects) * rng.uniform(*_SURROUNDING_SCALES, (len(objects), 1))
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
    def _reach(self) -> list[float]:
        """How far a window needs pixels, across and down from its centre, in object heights."""
        return [side / self._window.object_height / 2 - _SLACK for side in self._window.pixels()]

    @cached_property
    def _is_photo(self) -> bool:
        return is_photo(self.image, self.plan)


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


@brief_kernel
def _forbid_outside(
    boxes: np.ndarray, across: float, down: float, width: int, height: int, allowed: np.ndarray
) -> None:
    for row, box in enumerate(boxes):
        x, y, tall = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[3] - box[1]
        allowed[row] &= min(x, width - x) >= across * tall and min(y, height - y) >= down * tall
