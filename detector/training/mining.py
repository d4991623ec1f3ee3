"""Hard negatives: the windows of an image that the model should reject, and does not."""

from dataclasses import dataclass

import numpy as np

from detector.media.images import read_image
from detector.model import Stage
from detector.scanning.corrections import corrected
from detector.scanning.presets import Preset
from detector.scanning.pyramid import Pyramid
from detector.scanning.search import Search
from detector.scanning.sliding import TileScan
from detector.scanning.windows import apply_heads, cut_features
from detector.training.dataset import Source
from detector.training.negatives import Ground
from detector.training.plan import Plan
from detector.training.samples import Samples, hardest

_MARGIN = -1.0  # a negative below it has no slack, and would not move the SVM
_GATE = -1.6  # as low as any preset's, so that the second stage has seen all that can reach it
_STEP = 2 ** (1 / 4)
_PROPOSALS = 3  # judged by the second stage, for each one that may be kept
_FROM_A_CROP = 2


@dataclass(frozen=True)
class Miner:
    stages: tuple[Stage, ...]
    plan: Plan
    quota: int
    seed: int
    round: int

    def __call__(self, source: Source) -> list[Samples]:
        """Each stage's hardest negatives, as the very vectors that it scored."""
        rng = np.random.default_rng([self.seed, source.number, 2, self.round])
        pyramid, ground = Pyramid(read_image(source.path)), Ground(source, self.plan)
        quota = _FROM_A_CROP if source.is_crop else self.quota
        lowest, highest = ground.heights
        # Each round starts the pyramid at another height, and so meets new windows.
        lowest = min(lowest * _STEP ** rng.random(), highest)
        found = Samples.none(self.stages[0].window.length)
        boxes, scores = [np.empty((0, 4))], [np.empty(0)]
        for tile in Search(self.stages, Preset(_STEP), lowest, highest).tiles(pyramid):
            scan = TileScan(self.stages[0], pyramid, tile)
            chosen = np.flatnonzero(scan.scores > (_GATE if self.stages[1:] else _MARGIN))
            windows = scan.boxes(chosen)
            allowed = np.flatnonzero(ground.allows(windows))
            best = allowed[
                hardest(windows[allowed], scan.scores[chosen[allowed]], _PROPOSALS * quota)
            ]
            chosen, windows = chosen[best], windows[best]
            boxes.append(corrected(windows, scan.corrections(chosen)))
            scores.append(scan.scores[chosen])
            if hard := min(quota, int((scores[-1] > _MARGIN).sum())):
                more = Samples(scan.vectors(chosen[:hard]), windows[:hard], scores[-1][:hard])
                found = Samples.join([found, more]).hardest(quota)
        if len(self.stages) == 1:
            return [found]
        return [found, self._second(pyramid, ground, np.vstack(boxes), np.hstack(scores), quota)]

    def _second(
        self, pyramid: Pyramid, ground: Ground, boxes: np.ndarray, scores: np.ndarray, quota: int
    ) -> Samples:
        stage, allowed = self.stages[1], ground.allows(boxes)
        boxes = boxes[allowed][hardest(boxes[allowed], scores[allowed], _PROPOSALS * quota)]
        features = cut_features(stage.window, pyramid, boxes)
        vectors = features.reshape(len(boxes), stage.window.length)
        judged = Samples(vectors, boxes, apply_heads(stage, features)[:, 0])
        return judged[judged.scores > _MARGIN].hardest(quota)
