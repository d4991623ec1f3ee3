"""The per-window test of Dalal and Triggs (2005): missed crops against accepted empty windows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class WindowCurve:
    """Each array has one value for each threshold, from the highest down."""

    thresholds: np.ndarray
    miss_rates: np.ndarray
    false_positives_per_window: np.ndarray
    positives: int
    negative_windows: int

    def miss_rate_at(self, false_positives_per_window: float) -> float:
        """The lowest miss rate within that rate of false positives."""
        within = self.false_positives_per_window <= false_positives_per_window
        return float(self.miss_rates[within].min(initial=1))

    def rates_at(self, threshold: float) -> tuple[float, float]:
        """The miss rate and the false positives per window at one of the curve's thresholds."""
        index = self.thresholds.tolist().index(threshold)
        return float(self.miss_rates[index]), float(self.false_positives_per_window[index])


def window_curve(
    positive_scores: np.ndarray, negative_scores: Iterable[np.ndarray], threshold: float
) -> WindowCurve:
    """The curve at `threshold` and at each positive's score. A score of -inf is never accepted.

    The negatives come a photo at a time and are only counted, so memory does not grow with them.
    """
    thresholds = np.unique(np.append(positive_scores[np.isfinite(positive_scores)], threshold))
    accepted = np.zeros(len(thresholds), np.int64)
    windows = 0
    for scores in negative_scores:
        accepted += len(scores) - np.searchsorted(np.sort(scores), thresholds)
        windows += len(scores)
    missed = np.searchsorted(np.sort(positive_scores), thresholds)
    return WindowCurve(
        thresholds[::-1],
        missed[::-1] / len(positive_scores),
        accepted[::-1] / max(windows, 1),
        len(positive_scores),
        windows,
    )
