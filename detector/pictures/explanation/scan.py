"""One photo's scan, with what `Detector.detect` throws away."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from detector.base import defaults
from detector.base.runtime.workers import Threads, thread_count
from detector.detection.detector import Detector, ImageLike
from detector.detection.model import Model
from detector.detection.model.changes import without_kernel
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.cascade import Cascade, Gate, check_size
from detector.detection.scanning.pyramid import Pyramid
from detector.detection.scanning.sliding import TileScan
from detector.detection.scanning.suppression import VOTE_FLOOR
from detector.io.media.arrays import as_pixels
from detector.io.media.images import image_size, read_image
from detector.pictures.explanation.evidence import Evidence, weigh


@dataclass(frozen=True, eq=False)
class Scan:
    model: Model
    image: ImageLike
    preset: str = defaults.PRESET
    threshold: float | None = None
    min_height: float | None = None
    max_height: float | None = None
    linear: bool = False

    def __post_init__(self) -> None:
        if self.linear:
            object.__setattr__(self, "model", without_kernel(self.model))

    @cached_property
    def detector(self) -> Detector:
        """It checks the options, and has their defaults."""
        return Detector(
            self.model,
            preset=self.preset,
            threshold=self.threshold,
            min_height=self.min_height,
            max_height=self.max_height,
        )

    @cached_property
    def cascade(self) -> Cascade:
        heights = self.detector.min_height, self.detector.max_height
        return Cascade.of(self.model, self.preset, *heights, Threads(thread_count(None)))

    @cached_property
    def pixels(self) -> np.ndarray:
        if isinstance(self.image, str | os.PathLike):
            path = os.fspath(self.image)
            check_size(self.model, self.cascade.min_height, *image_size(path), path)
            return read_image(path)
        pixels = as_pixels(self.image)
        check_size(self.model, self.cascade.min_height, pixels.shape[1], pixels.shape[0])
        return np.broadcast_to(pixels, (*pixels.shape[:2], 3))

    @cached_property
    def pyramid(self) -> Pyramid:
        return self.cascade.pyramid(self.pixels)

    @cached_property
    def seen(self) -> list[Candidates]:
        """Each stage's candidates, best first."""
        gate = self.cascade.gate(min(self.detector.threshold, VOTE_FLOOR))
        return [found.best_first() for found in self.cascade.run(self.pyramid, gate)]

    @cached_property
    def detections(self) -> Candidates:
        return self.cascade.conclude(self.pyramid, self.seen[-1], self.detector.threshold)

    def slide(self, look: Callable[[Candidates], None]) -> None:
        """Show `look` every window of the first stage, a tile at a time to bound the memory."""
        replace(self.cascade, threads=Threads(1)).run(self.pyramid, _Onlooker(self.cascade, look))

    def evidence(self, one: Candidates, stage: int = -1) -> Evidence:
        """Of the first of these candidates, from the very features that were scored."""
        stage %= len(self.model.stages)
        features = self.cascade.features(self.pyramid, stage, one)
        gate = self.cascade.preset.kernel_gate
        return weigh(self.model.stages[stage], self.pyramid, one.windows[0], features, gate)

    def evidence_around(self, box: np.ndarray) -> Evidence:
        """Of a window that the last stage is given anew."""
        return self.evidence(Candidates.at(box[None], np.zeros(1)))


class _Onlooker(Gate):
    def __init__(self, cascade: Cascade, look: Callable[[Candidates], None]) -> None:
        super().__init__(cascade.preset, len(cascade.stages), np.inf)
        self._look = look

    def choose(self, scan: TileScan) -> np.ndarray:
        self._look(scan.candidates())
        return np.empty(0, np.int64)
