"""The detector that users call."""

import copy
import logging
import math
import os
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Literal, SupportsFloat, SupportsIndex

import numpy as np

from detector.base import defaults
from detector.base.detections import Detections
from detector.base.errors import OptionError, PedhogError, check_ranges, check_type
from detector.base.runtime.workers import Threads, thread_count
from detector.detection.model import Model, load_model, without_kernel
from detector.detection.model.geometry import ANOTHER_CAMERA, Geometry
from detector.detection.scanning.cascade import Cascade, check_size
from detector.detection.scanning.search import Search
from detector.io.media.arrays import as_pixels, check_channels
from detector.io.media.correction import Correction
from detector.io.media.frames import Selection
from detector.io.media.images import image_size, read_image
from detector.io.media.inputs import Kind, Source, resolve, resolve_argument, without_password
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.pipeline import Pipeline

ImageLike = np.ndarray | str | os.PathLike[str]
ModelLike = Model | str | os.PathLike[str]
SourceLike = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_log = logging.getLogger(__name__)


def as_model(model: ModelLike) -> Model:
    check_type("model", model, Model | str | os.PathLike, "a Model, a path or a bundled name")
    return model if isinstance(model, Model) else load_model(model)


def for_detecting(
    sources: list[Source], end: float | None, reconnect: float | None
) -> list[Source]:
    """A picture on the web is a photo, unless one of the options for cameras is given."""
    is_polled = end is not None or bool(reconnect)
    return [replace(source, is_polled=is_polled) for source in sources]


class Detector:
    """Finds objects in images. One instance may be called from several threads at once.

    Args:
        model: a `Model`, a model file, or a bundled name.
        preset: "fast", "balanced" or "accurate".
        threshold: the lowest score to report. Default: the model's own.
        min_height: the shortest object to look for, in pixels. Default: the model's own.
        max_height: the tallest one. Default: as tall as the image allows.
        threads: how many share the work on one image. Default: every core.
        linear: leave out the model's kernel stage.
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
        linear: bool = False,
    ) -> None:
        check_type("preset", preset, str, "a name")
        numbers = {"threshold": threshold, "min_height": min_height, "max_height": max_height}
        for name, value in numbers.items():
            check_type(name, value, (SupportsFloat, type(None)), "a number")
        check_type("threads", threads, (SupportsIndex, type(None)), "a whole number")
        self._model = without_kernel(as_model(model)) if linear else as_model(model)
        self._threshold = self._model.threshold if threshold is None else threshold
        if math.isnan(self._threshold):
            raise OptionError("the threshold must be a number, not nan")
        workers = Threads(thread_count(threads))
        self._cascade = Cascade.of(self._model, preset, min_height, max_height, workers)
        self._given_height, self._fit = min_height, _Fit(self._model.geometry)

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
        check_channels(channels)
        pixels, bgr = (
            self._pixels(image),
            channels == "bgr" and not isinstance(image, str | os.PathLike),
        )
        size = pixels.shape[1], pixels.shape[0]
        self._fit.check(pixels)
        search = Search.of(self._model, self._cascade, size, self._given_height)
        found = search.find(pixels, self._threshold, bgr=bgr).clipped(*size)
        return Detections(found.boxes, found.scores)

    def stream(
        self,
        source: SourceLike,
        *,
        start: float = 0.0,
        end: float | None = None,
        every: int = 1,
        reconnect: float | None = None,
        rotate: int | None = None,
        frame_aspect: str | None = None,
    ) -> Generator[Frame, None, None]:
        """Each frame of any input of `pedhog detect`, or of a list of them, in bounded memory.

        A frame has `image`, `index`, `time`, `clock`, `source` and `detections`. The options are
        the command's. An input that fails raises `PedhogError`, after the frames before it.
        """
        check_ranges(reconnect=reconnect)
        single = copy.copy(self)
        single._cascade = replace(self._cascade, threads=Threads(1))
        pipeline = Pipeline(
            detect=single.detect,
            detect_alone=self.detect,
            threads=self._cascade.threads.count,
            selection=Selection(start, math.inf if end is None else end, every),
            reconnect=math.inf if reconnect is None else reconnect,
            keep_images=True,
        )
        sources = resolve_argument(source, Correction(rotate, frame_aspect))
        return pipeline.frames(for_detecting(sources, end, reconnect))

    def _pixels(self, image: ImageLike) -> np.ndarray:
        if isinstance(image, str | os.PathLike):
            path = os.fspath(image)
            check_size(self._model, self.min_height, *_image_size(path), path)
            return read_image(path)
        pixels = as_pixels(image)
        check_size(self._model, self.min_height, pixels.shape[1], pixels.shape[0])
        return pixels


class _Fit:
    """Says once that a camera's model has been given the pictures of another."""

    def __init__(self, geometry: Geometry | None) -> None:
        self._geometry = geometry

    def check(self, pixels: np.ndarray) -> None:
        geometry, self._geometry = self._geometry, None
        if geometry and not geometry.fits(pixels.shape[1::-1], pixels[..., pixels.shape[2] // 2]):
            _log.warning(ANOTHER_CAMERA)


def _image_size(path: str) -> tuple[int, int]:
    try:
        return image_size(path)
    except PedhogError:
        if any(source.kind in (Kind.VIDEO, Kind.LIVE) for source in resolve([path])):
            raise OptionError(
                f"{without_password(path)}: detect takes one image; "
                "for video, loop over Detector.stream(...)"
            ) from None
        raise
