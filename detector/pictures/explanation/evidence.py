"""A window's score, taken apart."""

from dataclasses import dataclass

import numpy as np

from detector.detection.model import Stage, Window
from detector.detection.model.kernel_stage import KernelStage
from detector.detection.scanning.pyramid import Pyramid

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
    average: np.ndarray
    """Each channel's mean over the photo."""
    kernel: KernelStage | None = None
    """The kernel stage, if the window passed its gate."""

    @property
    def baseline(self) -> float:
        """What a window of average cells collects."""
        return float((self.stage.weights * self.average).sum())

    @property
    def parts(self) -> np.ndarray:
        """(rows, columns, channels): positive for the object, negative against it."""
        return self.stage.weights * (self.features - self.average)

    @property
    def added(self) -> float:
        """By the kernel stage."""
        return float(self.kernel.added(self.features[None])[0]) if self.kernel else 0.0

    @property
    def kernel_parts(self) -> np.ndarray:
        """Like `parts`, under the kernel stage's gradient. They need not add up to `added`."""
        weights = self.kernel.gradient(self.features) if self.kernel else 0
        return weights * (self.features - self.average)

    @property
    def score(self) -> float:
        return self.stage.bias + self.baseline + float(self.parts.sum()) + self.added

    def sums(self) -> dict[str, float]:
        """What the score has beyond the bias and the baseline."""
        sums = {label: float(parts.sum()) for label, parts in self.by_label().items()}
        return sums | ({"kernel stage": self.added} if self.kernel else {})

    def by_label(self) -> dict[str, np.ndarray]:
        """The parts of each group of channels, cell by cell."""
        parts, groups = self.parts, self.stage.used_channels
        return {label: parts[..., channels].sum(axis=2) for label, channels in groups.items()}


def average_cell(window: Window, pyramid: Pyramid) -> np.ndarray:
    extractor, size = window.extractor, (pyramid.width, pyramid.height)
    step = max(max(size) / _SURVEYED_CELLS, extractor.cell)
    width, height = (extractor.pixels(max(round(side / step) - 1, 1)) for side in size)
    grid = extractor(pyramid.cut(np.array([[0.0, 0.0, *size]]), width, height))
    return grid.mean(axis=(0, 1, 2), dtype=float)
