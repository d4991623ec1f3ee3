"""The detector that users call."""

import math
import os
from typing import Literal

import numpy as np

from detector import defaults
from detector.detections import Detections
from detector.errors import OptionError
from detector.media.arrays import as_pixels
from detector.media.images import image_size, read_image
from detector.model import Model
from detector.model.file import load_model
from detector.runtime.workers import Threads, thread_count
from detector.scanning.cascade import Cascade, check_size
from detector.scanning.pyramid import Pyramid

ImageLike = np.ndarray | str | os.PathLike[str]
ModelLike = Model | str | os.PathLike[str]


def as_model(model: ModelLike) -> Model:
    return model if isinstance(model, Model) else load_model(model)


class Detector:
    """Finds objects in images. One instance may be called from several threads at once.

    Args:
        model: a `Model`, a model file, or a bundled name.
        preset: "fast", "balanced" or "accurate".
        threshold: the lowest score to report. Default: the model's own.
        min_height: the shortest object to look for, in pixels. Default: the model's own.
        max_height: the tallest one. Default: as tall as the image allows.
        threads: how many share the work on one image. Default: every core.
    """

    def __init__(
        self,
        model: ModelLike = defaults.MODEL,
        *,
        preset: str = defaults.PRESET,
        threshold: float | None = None,
        min_height: float | None = None,
        max_height: float | None = None,
        threads: int | None = None,
    ) -> None:
        self._model = as_model(model)
        self._threshold = self._model.threshold if threshold is None else threshold
        if math.isnan(self._threshold):
            raise OptionError("the threshold must be a number, not nan")
        workers = Threads(thread_count(threads))
        self._cascade = Cascade.of(self._model, preset, min_height, max_height, workers)

    @property
    def model(self) -> Model:
        return self._model

    @property
    def threshold(self) -> float:
        return self._threshold

    @property
    def min_height(self) -> float:
        return self._cascade.min_height

    @property
    def max_height(self) -> float | None:
        return None if self._cascade.max_height == math.inf else self._cascade.max_height

    def detect(self, image: ImageLike, channels: Literal["rgb", "bgr"] = "rgb") -> Detections:
        """Find the objects in an image file or a uint8 array (grey, colour, or with alpha)."""
        found = self._cascade.detect(self._pyramid(image, channels), self._threshold)
        return Detections(found.boxes, found.scores)

    def _pyramid(self, image: ImageLike, channels: str = "rgb") -> Pyramid:
        if channels not in ("rgb", "bgr"):
            raise OptionError(f"channels must be 'rgb' or 'bgr', not {channels!r}")
        if isinstance(image, str | os.PathLike):
            path = os.fspath(image)
            check_size(self._model, self.min_height, *image_size(path), path)
            return self._cascade.pyramid(read_image(path))
        pixels = as_pixels(image)
        check_size(self._model, self.min_height, pixels.shape[1], pixels.shape[0])
        return self._cascade.pyramid(pixels, bgr=channels == "bgr")
