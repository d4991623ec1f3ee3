"""Hard negatives: the windows of an image that the model should reject, and does not."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from detector.base.defaults import PresetName
from detector.detection.model import Stage
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.cascade import Cascade, Selector
from detector.detection.scanning.presets import Preset, find_preset
from detector.detection.scanning.sliding import TileScan
from detector.training.augmentation import without_colour
from detector.training.dataset import TrainingImage
from detector.training.negatives import NegativeSampler
from detector.training.plan import Plan
from detector.training.samples import Samples, hardest
from detector.training.surrounding import Seamer

_MARGIN = -1.0  # a negative below it has no slack, and would not move the SVM
_STEP = 2 ** (1 / 4)
_PROPOSALS = 3  # judged by the next stage, for each one that may be kept
_FROM_A_CROP, _FROM_A_TIGHT_CROP = 2, 4
_WITHOUT_COLOUR = 0.2  # of the images in each round: about as many as among the positives


@dataclass(frozen=True)
class Miner:
    stages: tuple[Stage, ...]
    plan: Plan
    quota: int
    seed: int
    round: int
    mirror: bool = False

    def __call__(self, image: TrainingImage) -> list[Samples]:
        """Each stage's hardest negatives, as the very vectors that it scored, but for seams."""
        rng = np.random.default_rng([self.seed, image.number, 2, self.round])
        pixels = image.pixels()
        if self.plan.is_varied and rng.random() < _WITHOUT_COLOUR:
            pixels = without_colour(pixels, rng)
        # A background's mirror image is a new background.
        is_flipped = self.mirror and image.is_background and (self.round + image.number) % 2
        pixels = cv2.flip(pixels, 1).reshape(pixels.shape) if is_flipped else pixels
        negatives = NegativeSampler(image, self.plan)
        lowest, highest = negatives.heights
        # Each round starts the pyramid at another height, and so meets new windows.
        lowest = min(lowest * _STEP ** rng.random(), highest)
        # The widest gates of any preset, so that each stage has seen all that can reach it.
        widest = find_preset(PresetName.accurate, len(self.stages))
        preset = replace(widest, step=_STEP, shifts=((0, 0),), retry=np.inf)
        cascade = Cascade(self.stages, preset, lowest, highest)
        quota = self.quota
        if image.is_crop:
            quota = _FROM_A_TIGHT_CROP if image.surroundings else _FROM_A_CROP
        gate = _HardNegatives(preset, self.stages, negatives, quota)
        pyramid = cascade.pyramid(pixels)
        cascade.run(pyramid, gate)
        with_seams = Seamer(image, pyramid, self.plan, rng)
        found = [
            with_seams(Samples.join(parts).hardest(quota), stage)
            for stage, parts in zip(self.plan.stages, gate.found, strict=True)
        ]
        for samples in found if is_flipped else ():
            samples.boxes[:, [0, 2]] = image.width - samples.boxes[:, [2, 0]]
        return found


class _HardNegatives(Selector):
    """Lets only the hardest negatives through, and keeps the vectors of those with slack."""

    def __init__(
        self, preset: Preset, stages: tuple[Stage, ...], negatives: NegativeSampler, quota: int
    ) -> None:
        super().__init__(preset, preset.gate)
        self._negatives, self._quota = negatives, quota
        self.found = [[Samples.none(stage.window.length)] for stage in stages]

    def choose(self, scan: TileScan) -> np.ndarray:
        chosen = super().choose(scan)
        if not len(chosen):
            return chosen
        windows = scan.boxes(chosen)
        best = self._hardest(windows, scan.scores[chosen])
        chosen, windows = chosen[best], windows[best]
        scores = scan.scores[chosen]
        (kept,) = self.found[0]
        if hard := min(self._quota, int((scores > _MARGIN).sum())):
            more = Samples(scan.vectors(chosen[:hard]), windows[:hard], scores[:hard])
            self.found[0] = [Samples.join([kept, more]).hardest(self._quota)]
        return chosen

    def pass_on(self, found: Candidates) -> np.ndarray:
        return found.boxes[self._hardest(found.boxes, found.scores)]

    def observe(self, boxes: np.ndarray, features: np.ndarray, scores: np.ndarray) -> None:
        judged = Samples(features.reshape(len(boxes), -1), boxes, scores)
        self.found[-1].append(judged[scores > _MARGIN])

    def _hardest(self, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        allowed = np.flatnonzero(self._negatives.allows(boxes))
        return allowed[hardest(boxes[allowed], scores[allowed], _PROPOSALS * self._quota)]
