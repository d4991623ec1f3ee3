"""One photo's scan, with what `Detector.detect` throws away, and each score taken apart."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.base.runtime.compiling import kernel
from detector.detection.detector import Detector, ImageLike, model_of, pixels_for, search_of
from detector.detection.features.extractor import BORDER
from detector.detection.model import Stage, Window
from detector.detection.options import SearchOptions
from detector.detection.scanning.candidates import Candidates, merge
from detector.detection.scanning.pyramid import Pyramid, cut_features
from detector.detection.scanning.sliding import TileScan, apply_heads

_LONGER_SIDE = 640  # of a heat map, in pixels at most
_SPARSE_MARK = 0.25  # of a window's height: the second stage's few marks must not be overlooked
_SURVEYED_CELLS = 64  # cells along the photo's longer side, from which its average cell is taken


@dataclass(frozen=True, eq=False)
class Evidence:
    """Features are mostly positive, so any window at all collects much of `weights * features`.

    The parts are therefore measured from an average cell of the same photo, and
    `score = bias + baseline + parts.sum() + added`.
    """

    stage: Stage
    pixels: np.ndarray
    features: np.ndarray
    baseline: float
    """What a window of average cells collects."""
    parts: np.ndarray
    """(rows, columns, channels): positive for the object, negative against it."""
    added: float = 0.0
    """By the kernel stage."""
    kernel_parts: np.ndarray | None = None
    """If the window passed its gate: parts under its gradient, which need not add up to `added`."""

    @property
    def score(self) -> float:
        return self.stage.bias + self.baseline + float(self.parts.sum()) + self.added

    def sums(self) -> dict[str, float]:
        """What the score has beyond the bias and the baseline."""
        sums = {label: float(parts.sum()) for label, parts in self.by_label().items()}
        return sums | ({} if self.kernel_parts is None else {"kernel stage": self.added})

    def by_label(self) -> dict[str, np.ndarray]:
        """The parts of each group of channels, cell by cell."""
        parts, groups = self.parts, self.stage.used_channels
        return {label: parts[..., channels].sum(axis=2) for label, channels in groups.items()}


class Scan:
    def __init__(self, image: ImageLike, options: SearchOptions) -> None:
        self.image, self.options, self.model = image, options, model_of(options)
        upright = replace(self.model, geometry=None)
        self.detector = Detector(options=options.model_copy(update={"model": upright}))
        pixels = pixels_for(self.detector, image)
        height, width, _ = pixels.shape
        self.pixels = np.broadcast_to(pixels, (height, width, 3))
        self.cascade = search_of(self.detector, (width, height)).cascade
        self.pyramid = self.cascade.pyramid(self.pixels)

    @cached_property
    def seen(self) -> list[Candidates]:
        """The candidates of the first stage and of the second, best first."""
        selector = self.cascade.selector(self.detector.threshold)
        return [found.best_first() for found in self.cascade.run(self.pyramid, selector)]

    @cached_property
    def detections(self) -> Candidates:
        found = merge(self.seen[-1], self.cascade.preset, self.detector.threshold)
        return found.clipped(self.pyramid.width, self.pyramid.height)

    def slide(self, height: float | None = None) -> Iterator[TileScan]:
        """The first stage at one object height or all, a tile at a time to bound the memory."""
        stage = self.model.stages[0]
        for tile in self.cascade.tiles(self.pyramid):
            if height is None or np.isclose(tile.scale * stage.window.object_height, height):
                yield TileScan(stage, self.pyramid, tile)

    def heat_maps(self) -> list[np.ndarray]:
        """For each stage, the best score at each place."""
        size, window = (self.pyramid.width, self.pyramid.height), self.model.stages[0].window
        slid = (tile.candidates() for tile in self.slide())
        first = heat_map(slid, window.extractor.cell / window.object_height, size)
        return [first, *(heat_map([second], _SPARSE_MARK, size) for second in self.seen[1:])]

    def evidence(self, found: Candidates, index: int = -1) -> Evidence:
        """Of the first of a stage's candidates, from the very features that were scored."""
        stage, box = self.model.stages[index], found.windows[0]
        if index and len(self.model.stages) > 1:
            return self.evidence_around(box)
        for tile in self.slide(box[3] - box[1]):
            if len(at := np.isclose(tile.candidates().windows, box).all(axis=1).nonzero()[0]):
                break
        return self._weigh(stage, box, tile.vectors(at[:1]).reshape(stage.window.shape))

    def evidence_around(self, box: np.ndarray) -> Evidence:
        """Of a window that is cut for the last stage."""
        stage, context = self.model.stages[-1], 0 if len(self.model.stages) > 1 else None
        (features,) = cut_features(stage.window, self.pyramid, box[None], context)
        return self._weigh(stage, box, features)

    def _weigh(self, stage: Stage, box: np.ndarray, features: np.ndarray) -> Evidence:
        window = stage.window
        (planes,) = self.pyramid.cut(window.regions(box[None]), *window.pixels())
        pixels = planes.transpose(1, 2, 0)[BORDER:-BORDER, BORDER:-BORDER]
        average = _average_cell(window, self.pyramid)
        baseline, excess = float((stage.weights * average).sum()), features - average
        linear = Evidence(stage, pixels, features, baseline, stage.weights * excess)
        score = apply_heads(stage, features[None])[0, 0]
        if stage.kernel is None or score < self.cascade.preset.kernel_gate:
            return linear
        added = float(stage.kernel.added(features[None])[0])
        return replace(linear, added=added, kernel_parts=stage.kernel.gradient(features) * excess)


def _average_cell(window: Window, pyramid: Pyramid) -> np.ndarray:
    extractor, size = window.extractor, (pyramid.width, pyramid.height)
    step = max(max(size) / _SURVEYED_CELLS, extractor.cell)
    width, height = (extractor.pixels(max(round(side / step) - 1, 1)) for side in size)
    grid = extractor(pyramid.cut(np.array([[0.0, 0.0, *size]]), width, height))
    return grid.mean(axis=(0, 1, 2), dtype=float)


def heat_map(parts: Iterable[Candidates], mark: float, size: tuple[int, int]) -> np.ndarray:
    """Each window marks a square at its centre, `mark` of its height wide. The rest is NaN."""
    zoom = min(_LONGER_SIDE / max(size), 1)
    width, height = (max(round(side * zoom), 1) for side in size)
    best = np.full((height, width), -np.inf)
    for found in parts:
        squares = around(centres(found.windows), sizes(found.windows)[:, 1:] * mark) * zoom
        outward = np.hstack([np.floor(squares[:, :2]), np.ceil(squares[:, 2:])])
        _raise_to(best, outward.clip(0, (width, height) * 2).astype(np.int64), found.scores)
    return np.where(best > -np.inf, best, np.nan)


@kernel
def _raise_to(heat: np.ndarray, squares: np.ndarray, scores: np.ndarray) -> None:
    for index in range(len(scores)):
        for y in range(squares[index, 1], squares[index, 3]):
            for x in range(squares[index, 0], squares[index, 2]):
                heat[y, x] = max(heat[y, x], scores[index])
