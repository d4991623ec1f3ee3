"""Single windows, cut from the image at any place and scale."""

import numpy as np

from detector.model import Stage
from detector.model.window import Window
from detector.scanning.correlation import templates_of
from detector.scanning.pyramid import Pyramid


def cut_features(
    window: Window, pyramid: Pyramid, boxes: np.ndarray, context: int = 0
) -> np.ndarray:
    """(n, rows, columns, channels) features of the windows around these objects.

    A sliding window sees its neighbouring cells; `context` cuts that many with it.
    """
    return region_features(window, pyramid, window.regions(boxes, context), context)


def region_features(
    window: Window, pyramid: Pyramid, regions: np.ndarray, context: int
) -> np.ndarray:
    grids = window.extractor(pyramid.cut(regions, *window.pixels(context)))
    return grids[:, context : context + window.rows, context : context + window.columns]


def apply_heads(stage: Stage, features: np.ndarray) -> np.ndarray:
    """For each window its score and, if the stage has one, its box correction."""
    corners = np.arange(len(features)) * stage.window.rows * stage.window.columns
    return templates_of(stage).at(np.ascontiguousarray(features), corners)
