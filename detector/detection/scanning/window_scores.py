"""Scores without suppression, for Dalal and Triggs' per-window test."""

from dataclasses import replace

import numpy as np

from detector.base import defaults
from detector.base.boxes import around
from detector.detection.model import Model
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.cascade import Cascade, Selector
from detector.detection.scanning.correlation import apply_heads
from detector.detection.scanning.pyramid import cut_features
from detector.detection.scanning.sliding import TileScan

_STEP = 1.2  # the factor between the pyramid's levels in the paper's test


class _EveryWindow(Selector):
    """Each window is judged where it stands: none is moved, or dropped for a neighbour."""

    def choose(self, scan: TileScan) -> np.ndarray:
        return np.arange(len(scan.scores))

    def pass_on(self, found: Candidates) -> np.ndarray:
        return found.windows[found.scores >= self.lowest]


def every_window_score(model: Model, image: np.ndarray) -> np.ndarray:
    """The score of each window of a photo, in no order; -inf where the first stage rejects it."""
    cascade, selector = _cascade(model)
    seen = cascade.run(cascade.pyramid(image), selector)
    return np.append(seen[-1].scores, np.full(len(seen[0]) - len(seen[-1]), -np.inf))


def centred_window_score(model: Model, crop: np.ndarray, object_fill: float) -> float:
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
    usual = Cascade.of(model, defaults.PRESET)
    preset = replace(usual.preset, step=_STEP, retry=np.inf)
    return replace(usual, preset=preset), _EveryWindow(preset, preset.gate)
