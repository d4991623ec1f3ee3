"""The windows that the kernel stage learns from, as points of its projection."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from detector.base.defaults import PresetName
from detector.detection.model import Stage
from detector.detection.model.kernel_stage import Projection
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.cascade import Cascade, Selector
from detector.detection.scanning.correlation import apply_heads
from detector.detection.scanning.presets import Preset, find_preset, usual_gates
from detector.training.augmentation import without_colour
from detector.training.dataset import TrainingImage
from detector.training.negatives import NegativeSampler, is_photo
from detector.training.plan import Plan
from detector.training.samples import Samples
from detector.training.sampling import WindowSampler
from detector.training.surrounding import Seamer

_HOPELESS = -2.5  # a positive with a lower linear score is nothing that the gate would pass
_MARGIN = -1.0
_STRETCH = 1.35
_WITHOUT_COLOUR = 0.2
_SMALLEST = 0.8  # of the minimum height: smaller windows cost much time and teach the same
_PROPOSALS = 3  # judged by the last stage, for each one that may be kept
_PARTS_OF_EACH, _SURROUNDINGS_OF_EACH = 6, 4


@dataclass(frozen=True)
class Positives:
    """Each object with moved and varied copies, as for the last linear stage."""

    stage: Stage
    projection: Projection
    sampler: WindowSampler

    def __call__(self, image: TrainingImage) -> np.ndarray:
        vectors = self.sampler.first_samples(image).positives[-1].vectors
        scores = apply_heads(self.stage, vectors.reshape(-1, *self.stage.window.shape))[:, 0]
        return self.projection(vectors[scores > _HOPELESS])


@dataclass(frozen=True)
class Negatives:
    """The best false windows of a new view of an image.

    The linear stages have learned to reject what the image itself holds, so it shows few of the
    mistakes that they make elsewhere. Mirrored and stretched, it is as good as another photo.
    """

    stages: tuple[Stage, ...]
    """If they have a kernel stage, only what it does not yet reject is kept."""
    projection: Projection
    plan: Plan
    quota: int
    mirror: bool
    seed: int
    view: int

    def __call__(self, image: TrainingImage) -> np.ndarray:
        rng = np.random.default_rng([self.seed, image.number, 7, self.view])
        pixels = image.pixels()
        if rng.random() < _WITHOUT_COLOUR:
            pixels = without_colour(pixels, rng)
        if is_photo(image, self.plan):  # a small crop has no pixels to spare
            is_flipped = self.mirror and rng.random() < 0.5
            image, pixels = _viewed(image, pixels, _STRETCH ** rng.uniform(-1, 1), is_flipped)
        negatives = NegativeSampler(image, self.plan)
        lowest, highest = negatives.heights
        if is_photo(image, self.plan):
            lowest = max(lowest, _SMALLEST * self.plan.min_height)
        gate = usual_gates(PresetName.balanced)[1]
        usual = find_preset(PresetName.balanced, len(self.stages))
        preset = replace(usual, kernel_gate=gate, retry=gate, retry_spacing=usual.spacing)
        lowest = min(lowest * preset.step ** rng.random(), highest)
        cascade = Cascade(self.stages, preset, lowest, highest)
        near_objects = np.vstack(
            [
                negatives.random_parts(_PARTS_OF_EACH, rng),
                negatives.random_surroundings(_SURROUNDINGS_OF_EACH, rng),
            ]
        )
        floor = _MARGIN if self.stages[-1].kernel else gate
        watcher = _FalseWindows(preset, self.stages, floor, negatives, near_objects, self.quota)
        cascade.run(pyramid := cascade.pyramid(pixels), watcher)
        hardest = Samples.join(watcher.found).hardest(self.quota)
        with_seams = Seamer(image, pyramid, self.plan, rng)
        return self.projection(with_seams(hardest, self.plan.stages[-1]).vectors)


def _viewed(
    image: TrainingImage, pixels: np.ndarray, stretch: float, is_flipped: bool
) -> tuple[TrainingImage, np.ndarray]:
    """The image and its labels, stretched sideways and perhaps mirrored."""
    width = max(round(image.width * stretch), 1)
    resized = cv2.resize(pixels, (width, image.height)).reshape(image.height, width, -1)

    def moved(boxes: np.ndarray) -> np.ndarray:
        boxes = boxes * np.tile([width / image.width, 1], 2)
        if is_flipped:
            boxes[:, [0, 2]] = width - boxes[:, [2, 0]]
        return boxes

    view = replace(image, width=width, objects=moved(image.objects), ignored=moved(image.ignored))
    return view, resized[:, ::-1] if is_flipped else resized


class _FalseWindows(Selector):
    """Passes on negatives only, and keeps those that the last stage scores highly.

    It adds parts of objects and their surroundings, which would give one object two boxes.
    """

    def __init__(
        self,
        preset: Preset,
        stages: tuple[Stage, ...],
        floor: float,
        negatives: NegativeSampler,
        near_objects: np.ndarray,
        quota: int,
    ) -> None:
        super().__init__(preset, preset.gate)
        self._floor = floor
        self._negatives, self._near_objects, self._quota = negatives, near_objects, quota
        self.found = [Samples.none(stages[-1].window.length)]

    def pass_on(self, found: Candidates) -> np.ndarray:
        boxes = super().pass_on(found[self._negatives.allows(found.boxes)])
        return np.vstack([boxes[: _PROPOSALS * self._quota], self._near_objects])

    def observe(self, boxes: np.ndarray, features: np.ndarray, scores: np.ndarray) -> None:
        judged = Samples(features.reshape(len(boxes), -1), boxes, scores)
        self.found.append(judged[(scores >= self._floor) & self._negatives.allows(boxes)])
