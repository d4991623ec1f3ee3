"""The per-window test of Dalal and Triggs (2005): missed crops against accepted empty windows."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detector.base.errors import PedhogError
from detector.base.runtime.progress import Progress, tracked
from detector.base.runtime.workers import Threads
from detector.io.media.images import read_image
from detector.training.evaluation.curve import CROPS_CAUTION, few_objects_caution
from detector.training.evaluation.margins import estimate_fill
from detector.training.evaluation.seen import seen_notes

if TYPE_CHECKING:
    from detector.detection.detector import Detector

_REFERENCE_FPPW = 1e-4


@dataclass(frozen=True)
class WindowEvaluation:
    """The figures of the per-window test."""

    positives: int
    negative_windows: int
    miss_rate_at_1e_4_fppw: float
    threshold: float
    """At which `miss_rate` and `false_positives_per_window` hold."""
    miss_rate: float
    false_positives_per_window: float
    notes: tuple[str, ...]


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


def evaluate_windows(
    finder: "Detector",
    crops: list[Path],
    photos: list[Path],
    object_fill: float | None,
    workers: Threads,
    progress: Progress | None,
) -> tuple[WindowEvaluation, WindowCurve]:
    from detector.detection.scanning.window_scores import centred_window_score, every_window_score

    notes = []
    if object_fill is None and (shares := estimate_fill(crops, workers)) and shares[1] < 1:
        object_fill = round(shares[1], 2)
        notes.append(f"the crops have a margin, so --object-fill is taken as {object_fill}")
    model, fill = finder.model, object_fill or 1.0
    positives = workers.map(lambda path: centred_window_score(model, read_image(path), fill), crops)
    negatives = workers.map(lambda path: every_window_score(model, read_image(path)), photos)
    curve = window_curve(
        np.array(list(tracked(positives, "Scoring crops", len(crops), progress))),
        tracked(negatives, "Scoring negatives", len(photos), progress),
        finder.threshold,
    )
    if curve.negative_windows == 0:
        raise PedhogError("every image of --neg is smaller than the model's window")
    miss_rate, false_positives = curve.rates_at(finder.threshold)
    if curve.negative_windows * _REFERENCE_FPPW < 1:
        notes.append("--neg has too few windows to measure one false positive in 10,000")
    if object_fill is None and miss_rate > 0.5:
        notes.append("most crops were missed; if they have a margin, give --object-fill")
    notes += seen_notes(model, [*crops, *photos])
    notes += filter(None, [CROPS_CAUTION, few_objects_caution(curve.positives)])
    return WindowEvaluation(
        positives=curve.positives,
        negative_windows=curve.negative_windows,
        miss_rate_at_1e_4_fppw=curve.miss_rate_at(_REFERENCE_FPPW),
        threshold=finder.threshold,
        miss_rate=miss_rate,
        false_positives_per_window=false_positives,
        notes=tuple(notes),
    ), curve
