"""The search of one image: slide the first stage, and let the second look again at the best."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from detector.model import Stage
from detector.runtime.workers import Threads
from detector.scanning.candidates import Candidates
from detector.scanning.corrections import corrected
from detector.scanning.presets import Preset
from detector.scanning.pyramid import Pyramid
from detector.scanning.sliding import TileScan
from detector.scanning.tiles import Tile, plan_tiles
from detector.scanning.windows import apply_heads, cut_features

_BATCH = 24  # windows cut together: enough to hide Python, few enough to stay in the cache
_NO_WINDOWS = np.empty((0, 8))


@dataclass(frozen=True)
class Search:
    stages: tuple[Stage, ...]
    preset: Preset
    min_height: float
    max_height: float = np.inf
    threads: Threads = Threads(1)  # noqa: RUF009 (it is immutable)

    def run(self, pyramid: Pyramid, floor: float) -> Candidates:
        """Every candidate whose last stage scores at least `floor`."""
        if len(self.stages) == 1:
            return self.slide(pyramid, floor)
        found = self.rescore(pyramid, self.propose(pyramid).boxes)
        retry = found.scores >= self.preset.retry
        if retry.any():
            again = self.rescore(pyramid, found[retry].thinned(0.8).boxes)
            found = Candidates.join([found, again])
        return found[found.scores >= floor]

    def tiles(self, pyramid: Pyramid) -> tuple[Tile, ...]:
        window, heights = self.stages[0].window, (self.min_height, self.max_height)
        return plan_tiles(window, pyramid.width, pyramid.height, heights, self.preset)

    def slide(self, pyramid: Pyramid, floor: float) -> Candidates:
        """The first stage's windows that score at least `floor`."""
        scan = partial(self._slide_tile, pyramid, floor)
        table = np.vstack([_NO_WINDOWS, *self.threads.share(scan, self.tiles(pyramid))])
        return self._candidates(table[:, :4], table[:, 4:])

    def propose(self, pyramid: Pyramid) -> Candidates:
        """What the first stage hands to the second."""
        return self.slide(pyramid, self.preset.gate).thinned(self.preset.spacing)

    def rescore(self, pyramid: Pyramid, boxes: np.ndarray) -> Candidates:
        """The last stage's verdict on a window cut around each box."""
        size = min(_BATCH, max(math.ceil(len(boxes) / self.threads.count), 4))
        batches = [boxes[start : start + size] for start in range(0, len(boxes), size)]
        outputs = np.vstack(
            [np.empty((0, 4)), *self.threads.share(partial(self._judge, pyramid), batches)]
        )
        return self._candidates(boxes, outputs)

    def _slide_tile(self, pyramid: Pyramid, floor: float, tile: Tile) -> np.ndarray:
        """A row for each window: its box, score and correction."""
        scan = TileScan(self.stages[0], pyramid, tile)
        (chosen,) = (scan.scores >= floor).nonzero()
        if not len(chosen):
            return _NO_WINDOWS
        parts = scan.boxes(chosen), scan.scores[chosen, None], scan.corrections(chosen)
        return np.concatenate(parts, axis=1)

    def _judge(self, pyramid: Pyramid, boxes: np.ndarray) -> np.ndarray:
        stage = self.stages[-1]
        outputs = np.zeros((len(boxes), 4))  # a stage without a correction leaves its boxes alone
        heads = apply_heads(stage, cut_features(stage.window, pyramid, boxes))
        outputs[:, : heads.shape[1]] = heads
        return outputs

    def _candidates(self, windows: np.ndarray, outputs: np.ndarray) -> Candidates:
        boxes = corrected(windows, outputs[:, 1:], (self.min_height, self.max_height))
        return Candidates(windows, outputs[:, 0], boxes)
