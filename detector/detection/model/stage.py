"""One stage of a model: its window, its linear SVM, and a linear correction of its box."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.detection.features.extractor import BORDER, Extractor
from detector.detection.model.kernel_stage import KernelStage


@dataclass(frozen=True)
class Window:
    """What a stage looks at: a grid of cells, its pixels, and the object inside it."""

    extractor: Extractor
    rows: int
    columns: int
    object_width: float
    object_height: float
    """The object is centred. Its size is in the window's pixels."""
    overhang: tuple[float, float, float] = (0.25, 0.08, 0.08)
    """The share of the object that may lie outside the image: at a side, the top and the bottom."""
    max_gain: float = 1.0
    """The most that a dim image is brightened before it is read."""
    gamma: float = 1.0
    """The power to which its levels, from 0 to 1, are then raised. Below 1 it opens up shadows."""

    @property
    def width(self) -> int:
        return self.extractor.pixels(self.columns) - 2 * BORDER

    @property
    def height(self) -> int:
        return self.extractor.pixels(self.rows) - 2 * BORDER

    @property
    def object_aspect(self) -> float:
        return self.object_width / self.object_height

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.rows, self.columns, self.extractor.channels

    @property
    def length(self) -> int:
        return self.rows * self.columns * self.extractor.channels

    def pixels(self, context: int = 0) -> tuple[int, int]:
        """Width and height of the image that holds the window and `context` more cells a side."""
        pixels = self.extractor.pixels
        return pixels(self.columns + 2 * context), pixels(self.rows + 2 * context)

    def regions(self, boxes: np.ndarray, context: int = 0) -> np.ndarray:
        """What to cut from a photo to get that image for the objects in `boxes`."""
        scales = sizes(boxes)[:, 1:] / self.object_height
        return around(centres(boxes), scales * self.pixels(context))


@dataclass(frozen=True, eq=False)
class Stage:
    """A linear SVM over one window's features, and optionally a linear correction of its box."""

    window: Window
    weights: np.ndarray
    """(rows, columns, channels). A window's score is `(weights * features).sum() + bias`."""
    bias: float
    box_weights: np.ndarray | None = None
    """(3, rows, columns, channels): shift in x and y over the height, and log of the scale."""
    box_bias: np.ndarray | None = None
    mean_features: np.ndarray | None = None
    """(rows, columns, channels): the positives' mean, whose score fine-tuning keeps up."""
    unadapted: np.ndarray | None = None
    """The flat weights and then the bias from before `adapt`, which always starts from them."""
    gates: dict[str, float] | None = None
    """For each preset, the score that a window needs to go on to the next or the kernel stage."""
    kernel: KernelStage | None = None
    """Only a second stage has one. It reads that stage's features."""
    preset_changes: dict[str, dict[str, Any]] | None = None
    """On a first stage: by preset, where the model's scan differs from the usual one."""

    @property
    def used_channels(self) -> dict[str, np.ndarray]:
        """By label: the first, and those with weights. A grey model has none for colour."""
        groups = self.window.extractor.channels_by_label.items()
        return {label: at for label, at in groups if self.weights[..., at].any() or 0 in at}

    @cached_property
    def heads(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and biases of the score and then, if there is one, of the box correction."""
        if self.box_weights is None or self.box_bias is None:
            return self.weights[None], np.array([self.bias])
        return np.vstack([self.weights[None], self.box_weights]), np.r_[self.bias, self.box_bias]


def retuned(before: Sequence[Stage], after: Sequence[Stage]) -> tuple[Stage, ...]:
    """The stages `after` fine-tuning, with the kernel stage and the scan that they had `before`.

    The kernel stage reads features and adds to the score, so it holds for any weights. A gate is
    lowered by as much as the mean positive's score has fallen, so that it passes as many.
    """
    return tuple(
        replace(new, kernel=old.kernel, gates=_lowered(old, new), preset_changes=old.preset_changes)
        for old, new in zip(before, after, strict=True)
    )


def _lowered(old: Stage, new: Stage) -> dict[str, float] | None:
    if old.gates is None or old.mean_features is None:
        return old.gates
    fall = float(((old.weights - new.weights) * old.mean_features).sum()) + old.bias - new.bias
    return {preset: round(gate - max(fall, 0), 3) for preset, gate in old.gates.items()}
