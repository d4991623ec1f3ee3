"""Hard negatives: the windows of an image that the model should reject, and does not."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from detector.base.defaults import PresetName
from detector.detection.model import Stage
from detector.detection.model.kernel_stage import Projection
from detector.detection.scanning.candidates import Candidates, thinned
from detector.detection.scanning.cascade import Cascade, Selector
from detector.detection.scanning.presets import Preset, find_preset, usual_gates
from detector.detection.scanning.sliding import TileScan
from detector.training.augmentation import without_colour
from detector.training.dataset import TrainingImage
from detector.training.negatives import NegativeSampler
from detector.training.pool import Samples, hardest
from detector.training.sampling import WindowSampler
from detector.training.surrounding import Seamer

_MARGIN = -1.0  # the score under which a negative has no slack, and would not move the SVM
_STEP = 2 ** (1 / 4)  # the ratio of one pyramid level's size to the next's
_PROPOSALS = 3  # windows that the second stage judges, for each one that may be kept
_FROM_A_CROP, _FROM_A_TIGHT_CROP = 2, 4  # parts of its object that a crop gives in a round
_WITHOUT_COLOUR = 0.2  # the share of the images that are mined in grey, as among the positives
_STRETCH = 1.35  # the most that a view for the kernel stage is wider or narrower than its image
_SMALLEST = 0.8  # its shortest windows, over the model's minimum height: less teaches the same
_PARTS, _OVERSIZED = 6, 4  # windows on each object that it tries, which are too small or too large


@dataclass(frozen=True)
class Miner:
    """Its methods take one image, so that they can run on any worker."""

    stages: tuple[Stage, ...]
    sampler: WindowSampler
    round: int

    def for_linear_stages(self, image: TrainingImage) -> list[Samples]:
        """Each stage's hardest negatives, as the very vectors that it scored, but for seams."""
        plan, quota = self.sampler.plan, self.sampler.quotas.hard
        rng = np.random.default_rng([self.sampler.seed, image.number, 2, self.round])
        pixels = self._pixels(image, rng)
        # A background's mirror image is a new background.
        is_flipped = self.sampler.mirror and image.is_background and (self.round + image.number) % 2
        pixels = cv2.flip(pixels, 1).reshape(pixels.shape) if is_flipped else pixels
        if image.is_crop:
            quota = _FROM_A_TIGHT_CROP if image.surroundings else _FROM_A_CROP
        # The widest gates of any preset, so that each stage has seen all that can reach it.
        widest = find_preset(PresetName.accurate, len(self.stages))
        preset = replace(widest, step=_STEP, shifts=((0, 0),), retry=np.inf, kernel_gate=np.inf)
        negatives = NegativeSampler(image, plan)
        cascade = self._cascade(preset, *negatives.heights, rng)
        found = self._scan(cascade, pixels, _Hardest(cascade, _MARGIN, negatives, quota), rng)
        for samples in found if is_flipped else ():
            samples.boxes[:, [0, 2]] = image.width - samples.boxes[:, [2, 0]]
        return found

    def for_kernel_stage(self, projection: Projection, image: TrainingImage) -> np.ndarray:
        """The best false windows of a new view of the image, which no kernel stage rejects yet.

        The linear stages have learned to reject what the image itself holds, so it shows few of the
        mistakes that they make elsewhere. Mirrored and stretched, it is as good as another photo.
        """
        plan, quota = self.sampler.plan, self.sampler.quotas.hard
        rng = np.random.default_rng([self.sampler.seed, image.number, 7, self.round])
        pixels = self._pixels(image, rng)
        is_flipped = self.sampler.mirror and rng.random() < 0.5
        image, pixels = _viewed(image, pixels, _STRETCH ** rng.uniform(-1, 1), is_flipped)
        negatives = NegativeSampler(image, plan)
        lowest, highest = negatives.heights
        lowest = max(lowest, _SMALLEST * plan.min_height)
        gate = usual_gates(PresetName.balanced)[1]
        usual = find_preset(PresetName.balanced, len(self.stages))
        preset = replace(usual, kernel_gate=gate, retry=gate, retry_spacing=usual.spacing)
        cascade = self._cascade(preset, lowest, highest, rng)
        floor = _MARGIN if self.stages[-1].kernel else gate
        collector = _AsDetected(cascade, floor, negatives, quota)
        # Windows that are too small or too large for an object would give it two boxes.
        collector.expected = negatives.random_misfits(_PARTS, _OVERSIZED, rng)
        return projection(self._scan(cascade, pixels, collector, rng)[-1].vectors)

    def _pixels(self, image: TrainingImage, rng: np.random.Generator) -> np.ndarray:
        pixels = image.pixels()
        if self.sampler.plan.is_varied and rng.random() < _WITHOUT_COLOUR:
            pixels = without_colour(pixels, rng)
        is_soft = self.sampler.quotas.soft and rng.random() < self.sampler.quotas.soft_share
        return self.sampler.softened(image, pixels, rng) if is_soft else pixels

    def _cascade(
        self, preset: Preset, low: float, high: float, rng: np.random.Generator
    ) -> Cascade:
        """Each round starts the pyramid at another height, and so meets new windows."""
        return Cascade(self.stages, preset, min(low * preset.step ** rng.random(), high), high)

    def _scan(
        self,
        cascade: Cascade,
        pixels: np.ndarray,
        collector: "_Collector",
        rng: np.random.Generator,
    ) -> list[Samples]:
        cascade.run(pyramid := cascade.pyramid(pixels), collector)
        with_seams = Seamer(collector.negatives.image, pyramid, self.sampler.plan, rng)
        return [
            with_seams(Samples.join(parts).hardest(collector.quota), stage)
            for stage, parts in zip(self.sampler.plan.stages, collector.found, strict=True)
        ]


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


class _Collector(Selector):
    """Keeps the vectors of the negatives that the second stage scores above `floor`."""

    def __init__(
        self, cascade: Cascade, floor: float, negatives: NegativeSampler, quota: int
    ) -> None:
        super().__init__(cascade.preset, cascade.preset.gate)
        self.floor, self.negatives, self.quota = floor, negatives, quota
        self.found = [[Samples.none(stage.window.length)] for stage in cascade.stages]

    def observe(self, boxes: np.ndarray, features: np.ndarray, scores: np.ndarray) -> None:
        judged = Samples(features.reshape(len(boxes), -1), boxes, scores)
        self.found[-1].append(judged[(scores > self.floor) & self.negatives.allows(boxes)])


class _Hardest(_Collector):
    """Lets only the hardest negatives through the first stage, and keeps its vectors too."""

    def choose(self, scan: TileScan) -> np.ndarray:
        chosen = super().choose(scan)
        if not len(chosen):
            return chosen
        windows = scan.boxes(chosen)
        best = self._hardest(windows, scan.scores[chosen])
        chosen, windows = chosen[best], windows[best]
        scores = scan.scores[chosen]
        if hard := min(self.quota, int((scores > _MARGIN).sum())):
            more = Samples(scan.vectors(chosen[:hard]), windows[:hard], scores[:hard])
            self.found[0] = [Samples.join([*self.found[0], more]).hardest(self.quota)]
        return chosen

    def pass_on(self, found: Candidates) -> np.ndarray:
        return found.boxes[self._hardest(found.boxes, found.scores)]

    def _hardest(self, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        allowed = np.flatnonzero(self.negatives.allows(boxes))
        return allowed[hardest(boxes[allowed], scores[allowed], _PROPOSALS * self.quota)]


class _AsDetected(_Collector):
    """Passes negatives on as detection does, and the `expected` boxes too."""

    def pass_on(self, found: Candidates) -> np.ndarray:
        boxes = thinned(found[self.negatives.allows(found.boxes)], self.preset.spacing).boxes
        return np.vstack([boxes[: _PROPOSALS * self.quota], self.expected])
