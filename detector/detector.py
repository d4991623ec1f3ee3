"""The detector that users call."""

import math
import os
from typing import Literal

import numpy as np

from detector import defaults
from detector.defaults import MAX_PIXELS
from detector.detections import Detections
from detector.errors import OptionError, PedhogError
from detector.media.arrays import as_pixels
from detector.media.images import image_size, read_image
from detector.model import Model
from detector.model.file import load_model
from detector.runtime.workers import Threads, thread_count
from detector.scanning.merging import VOTE_FLOOR, merge
from detector.scanning.presets import find_preset
from detector.scanning.pyramid import Pyramid
from detector.scanning.search import Search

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
        lowest = self._model.object_height if min_height is None else min_height
        highest = math.inf if max_height is None else max_height
        if math.isnan(self._threshold):
            raise OptionError("the threshold must be a number, not nan")
        if not 0 < lowest < math.inf:
            raise OptionError(f"the minimum height must be above 0, not {lowest:g}")
        if not highest >= lowest:
            raise OptionError(
                f"the maximum height, {highest:g} px, is below the minimum height, {lowest:g} px"
            )
        stages = self._model.stages
        workers = Threads(thread_count(threads))
        self._search = Search(stages, find_preset(preset, len(stages)), lowest, highest, workers)

    @property
    def model(self) -> Model:
        return self._model

    @property
    def threshold(self) -> float:
        return self._threshold

    @property
    def min_height(self) -> float:
        return self._search.min_height

    @property
    def max_height(self) -> float | None:
        return None if self._search.max_height == math.inf else self._search.max_height

    def detect(self, image: ImageLike, channels: Literal["rgb", "bgr"] = "rgb") -> Detections:
        """Find the objects in an image file or a uint8 array (grey, colour, or with alpha)."""
        pyramid = self._pyramid(image, channels)
        candidates = self._search.run(pyramid, min(self._threshold, VOTE_FLOOR))
        found = merge(candidates, self._search.preset)
        boxes = found.boxes.clip(0, [pyramid.width, pyramid.height] * 2)
        visible = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        return Detections(boxes, found.scores)[visible & (found.scores >= self._threshold)]

    def _pyramid(self, image: ImageLike, channels: str = "rgb") -> Pyramid:
        if channels not in ("rgb", "bgr"):
            raise OptionError(f"channels must be 'rgb' or 'bgr', not {channels!r}")
        if isinstance(image, str | os.PathLike):
            path = os.fspath(image)
            self._check_size(f"{path}: ", *image_size(path))
            return Pyramid(read_image(path), threads=self._search.threads)
        pixels = as_pixels(image)
        self._check_size("", pixels.shape[1], pixels.shape[0])
        return Pyramid(pixels, bgr=channels == "bgr", threads=self._search.threads)

    def _check_size(self, prefix: str, width: int, height: int) -> None:
        zoom = max(self._model.object_height / self.min_height, 1)
        if width * height * zoom * zoom <= MAX_PIXELS:
            return
        limit = f"the limit of {MAX_PIXELS // 10**6} million pixels"
        if width * height > MAX_PIXELS:
            raise PedhogError(f"{prefix}{width}×{height} is over {limit}")
        least = math.ceil(self._model.object_height * math.sqrt(width * height / MAX_PIXELS))
        raise PedhogError(
            f"{prefix}a minimum height of {self.min_height:g} px enlarges {width}×{height} "
            f"beyond {limit}; use --min-height {least} or more"
        )
