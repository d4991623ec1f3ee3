"""One stage of a model: a linear SVM, and a linear correction of its box."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.detection.model.kernel_stage import KernelStage
from detector.detection.model.window import Window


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
    """Only the last of several stages has one. It reads that stage's features."""

    @cached_property
    def heads(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and biases of the score and then, if there is one, of the box correction."""
        if self.box_weights is None or self.box_bias is None:
            return self.weights[None], np.array([self.bias])
        return np.vstack([self.weights[None], self.box_weights]), np.r_[self.bias, self.box_bias]


def stage_name(index: int) -> str:
    ordinals = ("first", "second", "third")
    return f"{ordinals[index]} stage" if index < len(ordinals) else f"stage {index + 1}"
