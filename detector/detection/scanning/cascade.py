"""The one search of an image: the first stage slides, and each later one looks again at the best.

A kernel stage, if there is one, then adds to the best scores of the last.
Detection, mining, the per-window test and `explain` all run this loop. They differ only in their
`Gate`, which chooses the windows that go on, and is shown all that the loop sees.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from detector.base.defaults import MAX_PIXELS
from detector.base.errors import OptionError, PedhogError
from detector.base.runtime.workers import Threads
from detector.detection.model import Model, Stage
from detector.detection.scanning.batches import can_batch, slide_batches
from detector.detection.scanning.candidates import Candidates, corrected
from detector.detection.scanning.correlation import apply_heads
from detector.detection.scanning.presets import Preset, preset_for
from detector.detection.scanning.pyramid import Pyramid, cut_features
from detector.detection.scanning.sliding import TileScan
from detector.detection.scanning.suppression import VOTE_FLOOR, merge, thinned
from detector.detection.scanning.tiles import Region, Tile, plan_regions, plan_tiles

_BATCH = 24  # windows cut together: enough to hide Python, few enough to stay in the cache
_NO_WINDOWS = np.empty((0, 10))
_ALONE = Threads(1)


@dataclass
class Gate:
    """Chooses what each stage passes on. This one is detection's; others override its parts."""

    preset: Preset
    stages: int
    floor: float
    """The lowest score that is wanted of the last stage."""

    def lowest(self, stage: int) -> float:
        """The score that a window needs to get past a stage."""
        if stage == self.stages - 1:
            return self.floor
        return self.preset.later_gate if stage else self.preset.gate

    def choose(self, scan: TileScan) -> np.ndarray:
        """The indices of those windows of a tile that become candidates."""
        return (scan.scores >= self.lowest(0)).nonzero()[0]

    def pass_on(self, stage: int, found: Candidates) -> np.ndarray:
        """From a stage's candidates, the boxes that the next stage cuts its windows around."""
        spacing = self.preset.later_spacing if stage else self.preset.spacing
        return thinned(found[found.scores >= self.lowest(stage)], spacing).boxes

    def observe(
        self, stage: int, boxes: np.ndarray, features: np.ndarray, scores: np.ndarray
    ) -> None:
        """Is shown each batch of windows that a later stage has scored."""


@dataclass(frozen=True)
class Cascade:
    stages: tuple[Stage, ...]
    preset: Preset
    min_height: float
    max_height: float = math.inf
    threads: Threads = _ALONE

    @staticmethod
    def of(
        model: Model,
        preset: str,
        min_height: float | None = None,
        max_height: float | None = None,
        threads: Threads = _ALONE,
    ) -> "Cascade":
        """The cascade for a user's options."""
        lowest = model.object_height if min_height is None else min_height
        highest = math.inf if max_height is None else max_height
        if not 0 < lowest < math.inf:
            raise OptionError(f"the minimum height must be above 0, not {lowest:g}")
        if not highest >= lowest:
            raise OptionError(
                f"the maximum height, {highest:g} px, is below the minimum height, {lowest:g} px"
            )
        found = preset_for(preset, model.stages)
        return Cascade(model.stages, found, lowest, highest, threads)

    def pyramid(self, pixels: np.ndarray, *, bgr: bool = False) -> Pyramid:
        """An image as these stages read it."""
        return Pyramid(pixels, self.stages[0].window, bgr=bgr, threads=self.threads)

    def detect(
        self, pyramid: Pyramid, threshold: float, regions: Sequence[Region] | None = None
    ) -> Candidates:
        """One box for each object, best first, cut to the image."""
        floor = min(threshold, VOTE_FLOOR)
        found = self.run(pyramid, self.gate(floor), self.tiles(pyramid, regions))[-1]
        return self.conclude(pyramid, found, threshold)

    def gate(self, floor: float) -> Gate:
        return Gate(self.preset, len(self.stages), floor)

    def tiles(self, pyramid: Pyramid, regions: Sequence[Region] | None = None) -> Sequence[Tile]:
        """Where the first stage slides: over the whole image, or in these regions of it."""
        heights = self.min_height, self.max_height
        plan = self.stages[0].window, pyramid.width, pyramid.height, heights, self.preset
        return plan_tiles(*plan) if regions is None else plan_regions(*plan, regions)

    def run(
        self, pyramid: Pyramid, gate: Gate, tiles: Sequence[Tile] | None = None
    ) -> list[Candidates]:
        """What each stage saw: the first stage's chosen windows, and all of a later one's."""
        tiles = self.tiles(pyramid) if tiles is None else tiles
        if type(gate).choose is Gate.choose and can_batch(self.stages[0]):
            tables = slide_batches(self.stages[0], pyramid, tiles, gate.lowest(0), self.threads)
        else:
            tables = self.threads.share(partial(self._slide, pyramid, gate), list(enumerate(tiles)))
        table = np.vstack([_NO_WINDOWS, *tables])
        first = self._candidates(table[:, :4], table[:, 4:8], table[:, 8:].astype(np.int64))
        return self.follow(pyramid, gate, first)

    def follow(self, pyramid: Pyramid, gate: Gate, first: Candidates) -> list[Candidates]:
        """Take the first stage's candidates through the other stages."""
        seen = [first]
        for stage in range(1, len(self.stages)):
            found = self._cut(pyramid, gate, stage, gate.pass_on(stage - 1, seen[-1]))
            if stage == len(self.stages) - 1 and (retry := found.scores >= self.preset.retry).any():
                boxes = thinned(found[retry], self.preset.retry_spacing).boxes
                found = Candidates.join([found, self._cut(pyramid, gate, stage, boxes)])
            seen.append(found)
        return seen

    def conclude(self, pyramid: Pyramid, last: Candidates, threshold: float) -> Candidates:
        """From the last stage's candidates to detections."""
        found = merge(last[last.scores >= min(threshold, VOTE_FLOOR)], self.preset)
        boxes = found.boxes.clip(0, [pyramid.width, pyramid.height] * 2)
        kept = (boxes[:, 2:] > boxes[:, :2]).all(axis=1) & (found.scores >= threshold)
        return Candidates(found.windows, found.scores, boxes, found.origins)[kept]

    def features(self, pyramid: Pyramid, stage: int, one: Candidates) -> np.ndarray:
        """The very features that a stage scored, for one candidate of a whole-image run."""
        window, (tile, index) = self.stages[stage].window, one.origins[0]
        if tile < 0:
            return cut_features(window, pyramid, one.windows[:1], 0 if stage else None)[0]
        scan = TileScan(self.stages[0], pyramid, self.tiles(pyramid)[tile])
        return scan.vectors(np.array([index])).reshape(window.shape)

    def _slide(self, pyramid: Pyramid, gate: Gate, numbered: tuple[int, Tile]) -> np.ndarray:
        """A row for each chosen window: its box, score, correction and origin."""
        scan = TileScan(self.stages[0], pyramid, numbered[1], numbered[0])
        chosen = gate.choose(scan)
        return scan.table(chosen) if len(chosen) else _NO_WINDOWS

    def _cut(self, pyramid: Pyramid, gate: Gate, stage: int, boxes: np.ndarray) -> Candidates:
        """A stage's verdict on a window cut around each box."""
        kernel = self.stages[stage].kernel

        def judge(batch: np.ndarray) -> np.ndarray:
            features = cut_features(self.stages[stage].window, pyramid, batch)
            heads = apply_heads(self.stages[stage], features)
            if kernel and (passed := heads[:, 0] >= self.preset.kernel_gate).any():
                added = kernel.added(features[passed])
                heads[passed, 0] += np.minimum(added, self.preset.kernel_ceiling)
            gate.observe(stage, batch, features, heads[:, 0])
            outputs = np.zeros((len(batch), 4))  # without a correction, boxes stay as they are
            outputs[:, : heads.shape[1]] = heads
            return outputs

        size = min(_BATCH, max(math.ceil(len(boxes) / self.threads.count), 4))
        batches = [boxes[start : start + size] for start in range(0, len(boxes), size)]
        outputs = np.vstack([np.empty((0, 4)), *self.threads.share(judge, batches)])
        return self._candidates(boxes, outputs, np.full((len(boxes), 2), -1))

    def _candidates(
        self, windows: np.ndarray, outputs: np.ndarray, origins: np.ndarray
    ) -> Candidates:
        return Candidates(windows, outputs[:, 0], corrected(windows, outputs[:, 1:]), origins)


def check_size(model: Model, min_height: float, width: int, height: int, name: str = "") -> None:
    """Refuse an image that is over the limit, as it is or as `min_height` enlarges it."""
    zoom = max(model.object_height / min_height, 1)
    if width * height * zoom * zoom <= MAX_PIXELS:
        return
    prefix, limit = name and f"{name}: ", f"the limit of {MAX_PIXELS // 10**6} million pixels"
    if width * height > MAX_PIXELS:
        raise PedhogError(f"{prefix}{width}×{height} is over {limit}")
    least = math.ceil(model.object_height * math.sqrt(width * height / MAX_PIXELS))
    raise PedhogError(
        f"{prefix}a minimum height of {min_height:g} px enlarges {width}×{height} "
        f"beyond {limit}; use --min-height {least} or more"
    )
