"""The picture of a model's weights, with the window of an image that shows them at work."""

import numpy as np
from matplotlib.figure import Figure

from detector.base import defaults
from detector.base.boxes import around
from detector.detection.detector import ImageLike, ModelLike, as_model
from detector.detection.model import Model
from detector.pictures.explanation.scan import Scan
from detector.pictures.weights import TestWindow, draw_weights


def plot_weights(model: ModelLike = defaults.MODEL, image: ImageLike | None = None) -> Figure:
    """Draw a model's weights, and what they make of one window.

    Args:
        model: a `Model`, a model file, or a bundled name.
        image: the window, or a photo whose best detection is used. Default: the mean positive.
    """
    model = as_model(model)
    return draw_weights(model, None if image is None else _test_window(model, image))


def _test_window(model: Model, image: ImageLike) -> TestWindow:
    window = model.stages[-1].window
    scan = Scan(model, image)
    height, width, _ = scan.pixels.shape
    is_window = (width, height) in ((window.width, window.height), window.pixels())
    if not is_window and len(scan.detections):
        source, evidence = "best detection", scan.evidence(scan.detections)
    else:
        scale = 1 if is_window else height / window.height
        size = scale * np.array([window.object_width, window.object_height])
        source = "the image" if is_window else "no detection, so centred"
        evidence = scan.evidence_around(around(np.array([width, height]) / 2, size))
    return TestWindow(source, evidence.pixels, evidence.features)
