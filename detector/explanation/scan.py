"""One photo's scan, with what `Detector.detect` throws away."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector import defaults
from detector.boxes import sizes
from detector.detections import Detections
from detector.detector import Detector, ImageLike
from detector.explanation.evidence import Evidence, weigh
from detector.media.arrays import as_pixels
from detector.media.images import read_image
from detector.model import Model
from detector.runtime.workers import Threads, thread_count
from detector.scanning.candidates import Candidates
from detector.scanning.merging import VOTE_FLOOR
from detector.scanning.presets import find_preset
from detector.scanning.pyramid import Pyramid
from detector.scanning.search import Search
from detector.scanning.sliding import TileScan
from detector.scanning.tiles import Tile
from detector.scanning.windows import cut_features


@dataclass(frozen=True, eq=False)
class Scan:
    model: Model
    image: ImageLike
    preset: str = defaults.PRESET
    threshold: float | None = None
    min_height: float | None = None
    max_height: float | None = None

    @cached_property
    def finder(self) -> Detector:
        return Detector(
            self.model,
            preset=self.preset,
            threshold=self.threshold,
            min_height=self.min_height,
            max_height=self.max_height,
        )

    @cached_property
    def detections(self) -> Detections:
        return self.finder.detect(self.image)

    @cached_property
    def pixels(self) -> np.ndarray:
        if isinstance(self.image, str | os.PathLike):
            return read_image(os.fspath(self.image))
        pixels = as_pixels(self.image)
        return np.broadcast_to(pixels, (*pixels.shape[:2], 3))

    @cached_property
    def pyramid(self) -> Pyramid:
        return Pyramid(self.pixels)

    @cached_property
    def search(self) -> Search:
        stages, finder = self.model.stages, self.finder
        heights = finder.min_height, finder.max_height or math.inf
        preset = find_preset(self.preset, len(stages))
        return Search(stages, preset, *heights, Threads(thread_count(None)))

    @cached_property
    def candidates(self) -> Candidates:
        """Best first: all that a second stage scored, or a lone stage's that count in `detect`."""
        alone = len(self.model.stages) == 1
        floor = min(self.finder.threshold, VOTE_FLOOR) if alone else -math.inf
        return self.search.run(self.pyramid, floor).best_first()

    def sliding_windows(self) -> Iterator[Candidates]:
        """Every window of the first stage, uncorrected, a tile at a time to bound the memory."""
        return self.search.threads.map(self._slide, self.search.tiles(self.pyramid))

    def detection_window(self, index: int) -> np.ndarray:
        """The window that gave a detection its score."""
        box, score = self.detections.boxes[index], self.detections.scores[index]
        tied = self.candidates[self.candidates.scores == score]
        return tied.windows[np.abs(tied.boxes - box).sum(axis=1).argmin()]

    def evidence(self, box: np.ndarray, stage_index: int = -1) -> Evidence:
        """Of the window around `box`, from the very features that the scan scored if it did."""
        stage = self.model.stages[stage_index]
        slides = stage is self.model.stages[0]
        features = self._slid_features(box) if slides else None
        if features is None:
            context = stage.window.extractor.context if slides else 0
            features = cut_features(stage.window, self.pyramid, box[None], context)[0]
        return weigh(stage, self.pyramid, box, features)

    def _slide(self, tile: Tile) -> Candidates:
        scan = TileScan(self.model.stages[0], self.pyramid, tile)
        windows = scan.boxes(np.arange(len(scan.scores)))
        return Candidates(windows, scan.scores, windows)

    def _slid_features(self, box: np.ndarray) -> np.ndarray | None:
        stage = self.model.stages[0]
        for tile in self.search.tiles(self.pyramid):
            if math.isclose(tile.scale * stage.window.object_height, sizes(box)[1]):
                scan = TileScan(stage, self.pyramid, tile)
                same = np.isclose(scan.boxes(np.arange(len(scan.scores))), box).all(axis=1)
                if same.any():
                    return scan.vectors(np.flatnonzero(same)[:1]).reshape(stage.window.shape)
        return None
