"""A trained detector."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from detector.model.window import Window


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

    @cached_property
    def heads(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and biases of the score and then, if there is one, of the box correction."""
        if self.box_weights is None or self.box_bias is None:
            return self.weights[None], np.array([self.bias])
        return np.vstack([self.weights[None], self.box_weights]), np.r_[self.bias, self.box_bias]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The first stage scans every window. A second one, if any, scores the best of them anew."""

    stages: tuple[Stage, ...]
    threshold: float
    object_height: float
    """The shortest object that is looked for by default, in pixels."""
    label: str = "object"
    mean_gradient: np.ndarray | None = None
    """(height, width) of the last stage's window: the positives' mean gradient magnitude."""
    mean_window: np.ndarray | None = None
    """(height + 2, width + 2, 3) uint8: the mean positive, with the border that features need."""
    training: dict[str, Any] = field(default_factory=dict)
    """Settings, seed, data counts and held-out quality."""

    @property
    def object_aspect(self) -> float:
        """The object's width over its height."""
        return self.stages[-1].window.object_aspect

    def __repr__(self) -> str:
        window = self.stages[-1].window
        features = "+".join(window.extractor.names)
        return f"<Model of {self.label!r}: {window.width}×{window.height} px, {features}>"
