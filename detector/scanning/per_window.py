"""Scores without suppression, for Dalal and Triggs' per-window test."""

import numpy as np

from detector.boxes import around
from detector.model import Model
from detector.scanning.presets import Preset, find_preset
from detector.scanning.pyramid import Pyramid
from detector.scanning.search import Search
from detector.scanning.windows import apply_heads, cut_features

_STEP = 1.2  # the paper's, for this test


def every_window_score(model: Model, image: np.ndarray) -> np.ndarray:
    """The score of each window of a photo; -inf where a first stage rejects it."""
    search, pyramid = Search(model.stages, Preset(_STEP), model.object_height), Pyramid(image)
    windows = search.slide(pyramid, -np.inf)
    return _final_scores(search, pyramid, windows.scores, windows.windows)


def centred_window_score(model: Model, crop: np.ndarray, object_fill: float) -> float:
    """The score of the window around a crop's centred object."""
    first, pyramid = model.stages[0], Pyramid(crop)
    size = np.array([[model.object_aspect, 1.0]]) * pyramid.height * object_fill
    box = around(np.array([[pyramid.width, pyramid.height]]) / 2, size)
    features = cut_features(first.window, pyramid, box, first.window.extractor.context)
    search = Search(model.stages, Preset(_STEP), model.object_height)
    return float(_final_scores(search, pyramid, apply_heads(first, features)[:, 0], box)[0])


def _final_scores(
    search: Search, pyramid: Pyramid, first_scores: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    if len(search.stages) == 1:
        return first_scores
    passed = first_scores >= find_preset("balanced", len(search.stages)).gate
    scores = np.full(len(boxes), -np.inf)
    scores[passed] = search.rescore(pyramid, boxes[passed]).scores
    return scores
