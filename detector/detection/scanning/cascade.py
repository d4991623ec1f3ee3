"""The stages on one image: the first slides, and the second scores the best windows anew.

A kernel stage, if there is one, then adds to the best scores of the second.
Detection, mining and the per-window test all run this. They differ only in their `Selector`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from detector.base.errors import OptionError
from detector.base.runtime.workers import Threads
from detector.detection.model import Model, Stage
from detector.detection.scanning.candidates import VOTE_FLOOR, Candidates, corrected, thinned
from detector.detection.scanning.presets import Preset, preset_for
from detector.detection.scanning.pyramid import ALONE, Pyramid, cut_features
from detector.detection.scanning.sliding import TileScan, apply_heads, can_batch, slide_batches
from detector.detection.scanning.tiles import Region, Tile, plan_tiles

_BATCH = 24  # windows cut together: enough to hide Python, few enough to stay in the cache
_NO_WINDOWS = np.empty((0, 8))

Sieve = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From the first stage's boxes and scores: which of them are worth the second stage."""


@dataclass
class Selector:
    """Chooses the windows that go on. This one is detection's; others override its parts."""

    preset: Preset
    lowest: float
    """The first-stage score that a window needs."""
    expected: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """Boxes that the second stage scores in any case."""
    sieve: Sieve | None = None

    def choose(self, scan: TileScan) -> np.ndarray:
        """The indices of those windows of a tile that become candidates."""
        return (scan.scores >= self.lowest).nonzero()[0]

    def pass_on(self, found: Candidates) -> np.ndarray:
        """From the first stage's candidates, the boxes that the second cuts its windows around."""
        found = thinned(found, self.preset.spacing)
        if self.sieve and len(found):
            found = found[self.sieve(found.boxes, found.scores)]
        return np.vstack([self.expected, found.boxes])

    def observe(self, boxes: np.ndarray, features: np.ndarray, scores: np.ndarray) -> None:
        """Is shown each batch of windows that the second stage has scored."""


@dataclass(frozen=True)
class Cascade:
    stages: tuple[Stage, ...]
    preset: Preset
    min_height: float
    max_height: float = math.inf
    threads: Threads = ALONE

    @staticmethod
    def of(
        model: Model,
        preset: str,
        min_height: float | None = None,
        max_height: float | None = None,
        threads: Threads = ALONE,
    ) -> "Cascade":
        """The cascade for a user's options."""
        highest = max_height or math.inf
        lowest = min_height or min(model.object_height, highest)
        if highest < lowest:
            raise OptionError(
                f"the maximum height, {highest:g} px, is below the minimum height, {lowest:g} px"
            )
        return Cascade(model.stages, preset_for(preset, model.stages), lowest, highest, threads)

    def pyramid(self, pixels: np.ndarray, *, bgr: bool = False) -> Pyramid:
        """An image as these stages read it."""
        return Pyramid(pixels, self.stages[0].window, bgr=bgr, threads=self.threads)

    def selector(self, threshold: float) -> Selector:
        """Detection's, for boxes that score at least `threshold`."""
        is_alone = len(self.stages) == 1
        return Selector(self.preset, min(threshold, VOTE_FLOOR) if is_alone else self.preset.gate)

    def tiles(self, pyramid: Pyramid, regions: Sequence[Region] | None = None) -> list[Tile]:
        """Where the first stage slides: over the whole image, or in these regions of it."""
        size, heights = (pyramid.width, pyramid.height), (self.min_height, self.max_height)
        return plan_tiles(self.stages[0].window, *size, heights, self.preset, regions)

    def run(
        self, pyramid: Pyramid, selector: Selector, tiles: Sequence[Tile] | None = None
    ) -> list[Candidates]:
        """The first stage's chosen windows and, if there is a second stage, all that it scored."""
        tiles = self.tiles(pyramid) if tiles is None else tiles
        if type(selector).choose is Selector.choose and can_batch(self.stages[0]):
            tables = slide_batches(self.stages[0], pyramid, tiles, selector.lowest, self.threads)
        else:
            tables = self.threads.share(partial(self._slide, pyramid, selector), list(tiles))
        table = np.vstack([_NO_WINDOWS, *tables])
        first = Candidates(table[:, :4], table[:, 4], corrected(table[:, :4], table[:, 5:]))
        return [first] if len(self.stages) == 1 else [first, self.rescore(pyramid, selector, first)]

    def rescore(self, pyramid: Pyramid, selector: Selector, first: Candidates) -> Candidates:
        """Take the first stage's candidates through the second."""
        found = self._score(pyramid, selector, selector.pass_on(first))
        if not (retry := found.scores >= self.preset.retry).any():
            return found
        boxes = thinned(found[retry], self.preset.retry_spacing).boxes
        return Candidates.join([found, self._score(pyramid, selector, boxes)])

    def _slide(self, pyramid: Pyramid, selector: Selector, tile: Tile) -> np.ndarray:
        scan = TileScan(self.stages[0], pyramid, tile)
        chosen = selector.choose(scan)
        return scan.table(chosen) if len(chosen) else _NO_WINDOWS

    def _score(self, pyramid: Pyramid, selector: Selector, boxes: np.ndarray) -> Candidates:
        """A window cut around each box."""
        stage = self.stages[-1]

        def score_batch(batch: np.ndarray) -> np.ndarray:
            features = cut_features(stage.window, pyramid, batch)
            heads = apply_heads(stage, features)
            if stage.kernel and (passed := heads[:, 0] >= self.preset.kernel_gate).any():
                added = stage.kernel.added(features[passed])
                heads[passed, 0] += np.minimum(added, self.preset.kernel_ceiling)
            selector.observe(batch, features, heads[:, 0])
            outputs = np.zeros((len(batch), 4))  # without a correction, boxes stay as they are
            outputs[:, : heads.shape[1]] = heads
            return outputs

        size = min(_BATCH, max(math.ceil(len(boxes) / self.threads.count), 4))
        batches = [boxes[start : start + size] for start in range(0, len(boxes), size)]
        outputs = np.vstack([np.empty((0, 4)), *self.threads.share(score_batch, batches)])
        return Candidates(boxes, outputs[:, 0], corrected(boxes, outputs[:, 1:]))
