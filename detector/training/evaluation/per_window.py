"""The per-window test of Dalal and Triggs (2005): missed crops against accepted empty windows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy import ndarray

from detector.base.boxes import around
from detector.base.defaults import PresetName
from detector.base.errors import PedhogError
from detector.detection.detector import Detector
from detector.detection.model import Model
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.cascade import Cascade, Selector
from detector.detection.scanning.pyramid import cut_features
from detector.detection.scanning.sliding import apply_heads
from detector.io.media.images import read_image
from detector.training.dataset import Runner
from detector.training.evaluation.curve import CROPS_CAUTION, few_objects_caution
from detector.training.evaluation.margins import estimate_fill
from detector.training.evaluation.seen import seen_notes

_REFERENCE_FPPW = 1e-4  # the false positives per window at which the paper reads the miss rate
_STEP = 1.2  # the factor between the pyramid's levels in its test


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


class WindowCurve:
    """The rates at `threshold` and at each positive's score. A score of -inf is never accepted.

    The negatives come a photo at a time and are only counted, so memory does not grow with them.
    """

    def __init__(self, positives: ndarray, negatives: Iterable[ndarray], threshold: float) -> None:
        thresholds = np.unique(np.append(positives[np.isfinite(positives)], threshold))[::-1]
        accepted, self.negative_windows = np.zeros(len(thresholds)), 0
        for scores in negatives:
            accepted += len(scores) - np.searchsorted(np.sort(scores), thresholds)
            self.negative_windows += len(scores)
        self.miss_rates = np.searchsorted(np.sort(positives), thresholds) / len(positives)
        self.false_positives_per_window = accepted / max(self.negative_windows, 1)
        self.at_threshold = thresholds.tolist().index(threshold)

    def miss_rate_at(self, false_positives_per_window: float) -> float:
        """The lowest miss rate within that rate of false positives."""
        within = self.false_positives_per_window <= false_positives_per_window
        return float(self.miss_rates[within].min(initial=1))


def evaluate_windows(
    detector: Detector, crops: list[Path], photos: list[Path], fill: float | None, runner: Runner
) -> tuple[WindowEvaluation, WindowCurve]:
    notes, model = [], detector.model
    if fill is None and (shares := estimate_fill(crops, runner.workers)) and shares[1] < 1:
        fill = round(shares[1], 2)
        notes.append(f"the crops have a margin, so --object-fill is taken as {fill}")
    of_crop = partial(centred_window_score, model, object_fill=fill or 1.0)
    of_photo = partial(every_window_score, model)
    positives = list(runner.map(lambda path: of_crop(read_image(path)), crops, "Scoring crops"))
    negatives = runner.map(lambda path: of_photo(read_image(path)), photos, "Scoring negatives")
    curve = WindowCurve(np.array(positives), negatives, detector.threshold)
    if curve.negative_windows == 0:
        raise PedhogError("every image of --neg is smaller than the model's window")
    miss_rate = float(curve.miss_rates[curve.at_threshold])
    if curve.negative_windows * _REFERENCE_FPPW < 1:
        notes.append("--neg has too few windows to measure one false positive in 10,000")
    if fill is None and miss_rate > 0.5:
        notes.append("most crops were missed; if they have a margin, give --object-fill")
    notes += seen_notes(model, [*crops, *photos])
    notes += filter(None, [CROPS_CAUTION, few_objects_caution(len(crops))])
    return WindowEvaluation(
        positives=len(crops),
        negative_windows=curve.negative_windows,
        miss_rate_at_1e_4_fppw=curve.miss_rate_at(_REFERENCE_FPPW),
        threshold=detector.threshold,
        miss_rate=miss_rate,
        false_positives_per_window=float(curve.false_positives_per_window[curve.at_threshold]),
        notes=tuple(notes),
    ), curve


class _EveryWindow(Selector):
    """Each window is judged where it stands: none is moved, or dropped for a neighbour."""

    def pass_on(self, found: Candidates) -> ndarray:
        return found.windows[found.scores >= self.preset.gate]


def every_window_score(model: Model, image: ndarray) -> ndarray:
    """The score of each window of a photo, in no order; -inf where the first stage rejects it."""
    cascade, selector = _cascade(model)
    seen = cascade.run(cascade.pyramid(image), selector)
    return np.append(seen[-1].scores, np.full(len(seen[0]) - len(seen[-1]), -np.inf))


def centred_window_score(model: Model, crop: ndarray, object_fill: float) -> float:
    """The score of the window around a crop's centred object."""
    cascade, selector = _cascade(model)
    first, pyramid = model.stages[0], cascade.pyramid(crop)
    size = np.array([[model.object_aspect, 1.0]]) * pyramid.height * object_fill
    box = around(np.array([[pyramid.width, pyramid.height]]) / 2, size)
    scores = apply_heads(first, cut_features(first.window, pyramid, box, None))[:, 0]
    if len(model.stages) > 1:
        scores = cascade.rescore(pyramid, selector, Candidates.at(box, scores)).scores
    return float(scores.max(initial=-np.inf))


def _cascade(model: Model) -> tuple[Cascade, Selector]:
    usual = Cascade.of(model, PresetName.balanced)
    preset = replace(usual.preset, step=_STEP, retry=np.inf)
    return replace(usual, preset=preset), _EveryWindow(preset, lowest=-np.inf)
