"""Scores without suppression, for Dalal and Triggs' per-window test."""

from dataclasses import replace

import numpy as np

from detector.base import defaults
from detector.base.boxes import around
from detector.detection.model import Model
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.cascade import Cascade, Gate
from detector.detection.scanning.correlation import apply_heads
from detector.detection.scanning.pyramid import cut_features
from detector.detection.scanning.sliding import TileScan

_STEP = 1.2  # the paper's, for this test


class _EveryWindow(Gate):
    """Each window is judged where it stands: none is moved, or dropped for a neighbour."""

    def choose(self, scan: TileScan) -> np.ndarray:
        return np.arange(len(scan.scores))

    def pass_on(self, stage: int, found: Candidates) -> np.ndarray:
        return found.windows[found.scores >= self.lowest(stage)]


def every_window_score(model: Model, image: np.ndarray) -> np.ndarray:
    """The score of each window of a photo, in no order; -inf where an early stage rejects it."""
    cascade, gate = _cascade(model)
    return _final_scores(cascade.run(cascade.pyramid(image), gate))


def centred_window_score(model: Model, crop: np.ndarray, object_fill: float) -> float:
    """The score of the window around a crop's centred object."""
    cascade, gate = _cascade(model)
    first, pyramid = model.stages[0], cascade.pyramid(crop)
    size = np.array([[model.object_aspect, 1.0]]) * pyramid.height * object_fill
    box = around(np.array([[pyramid.width, pyramid.height]]) / 2, size)
    scores = apply_heads(first, cut_features(first.window, pyramid, box, None))[:, 0]
    return float(_final_scores(cascade.follow(pyramid, gate, Candidates.at(box, scores)))[0])


def _cascade(model: Model) -> tuple[Cascade, Gate]:
    usual = Cascade.of(model, defaults.PRESET)
    preset = replace(usual.preset, step=_STEP, retry=np.inf)
    return replace(usual, preset=preset), _EveryWindow(preset, len(model.stages), -np.inf)


def _final_scores(seen: list[Candidates]) -> np.ndarray:
    return np.append(seen[-1].scores, np.full(len(seen[0]) - len(seen[-1]), -np.inf))
