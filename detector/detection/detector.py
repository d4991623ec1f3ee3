"""The detector that users call."""

import copy
import logging
import math
import os
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from detector.base.boxes import Detections
from detector.base.defaults import is_people
from detector.base.errors import OptionError, PedhogError, check_type
from detector.base.options import with_keywords
from detector.base.runtime.workers import Threads, thread_count
from detector.detection.model import Model, load_model, without_kernel
from detector.detection.model.geometry import ANOTHER_CAMERA
from detector.detection.options import SearchOptions
from detector.detection.scanning.cascade import Cascade
from detector.detection.scanning.search import Search, default_min_height
from detector.io.media.images import as_pixels, check_channels, image_size, read_image
from detector.io.media.inputs import Kind, Source, resolve, without_password
from detector.io.options import FOR_VIDEO_ONLY, ReadingOptions
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.pipeline import Pipeline

ImageLike = np.ndarray | str | os.PathLike[str]
ModelLike = Model | str | os.PathLike[str]
SourceLike = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_log = logging.getLogger(__name__)


def as_model(model: ModelLike) -> Model:
    check_type("model", model, Model | str | os.PathLike, "a Model, a path or a bundled name")
    return model if isinstance(model, Model) else load_model(model)


def model_of(options: SearchOptions) -> Model:
    model = as_model(options.model)
    return without_kernel(model) if options.linear else model


class Detector:
    """Finds objects in images. One instance may be called from several threads at once.

    The keywords are the options of `pedhog detect` that `SearchOptions` describes. `model` may
    also be a `Model`.
    """

    @with_keywords(positional="model")
    def __init__(self, options: SearchOptions) -> None:
        self._model = model = model_of(options)
        self._threshold = model.threshold if options.threshold is None else options.threshold
        lowest, workers = options.min_height, Threads(thread_count(options.threads))
        if not (lowest or model.geometry or is_people(model.label)):
            # Other objects come as large as in training. Below that, single pictures mostly
            # give false boxes, which only a tracker can tell from true ones.
            lowest = model.object_height
        self._cascade = Cascade.of(model, options.preset, lowest, options.max_height, workers)
        self._given_height = lowest
        # The first picture takes it, also through a copy, to see whether it is of that camera.
        self._unchecked = iter([model.geometry])

    @property
    def model(self) -> Model:
        return self._model

    @property
    def threshold(self) -> float:
        return self._threshold

    @property
    def min_height(self) -> float:
        """Without the option, that of a small image: large ones start higher."""
        usual = min(default_min_height(self._model, (1, 1)), self._cascade.max_height)
        return self._given_height or usual

    @property
    def max_height(self) -> float | None:
        return None if self._cascade.max_height == math.inf else self._cascade.max_height

    def detect(self, image: ImageLike, channels: Literal["rgb", "bgr"] = "rgb") -> Detections:
        """Find the objects in an image file or a uint8 array (grey, colour, or with alpha)."""
        check_channels(channels)
        pixels = pixels_for(self, image)
        bgr = channels == "bgr" and not isinstance(image, str | os.PathLike)
        size = pixels.shape[1], pixels.shape[0]
        geometry = next(self._unchecked, None)
        if geometry and not geometry.fits(size, pixels[..., pixels.shape[2] // 2]):
            _log.warning(ANOTHER_CAMERA)
        found = search_of(self, size).find(pixels, self._threshold, bgr=bgr).clipped(*size)
        return Detections(found.boxes, found.scores)

    @with_keywords(without=FOR_VIDEO_ONLY)
    def stream(self, source: SourceLike, reading: ReadingOptions) -> Generator[Frame, None, None]:
        """Each frame of any input of `pedhog detect`, or of a list of them, in bounded memory.

        A frame has `image`, `index`, `time`, `clock`, `source` and `detections`. The options are
        the command's. An input that fails raises `PedhogError`, after the frames before it.
        """
        pipeline = replace(pipeline_of(self, reading), keep_images=True)
        return pipeline.frames(for_detecting(source, reading))


def search_of(detector: Detector, size: tuple[int, int]) -> Search:
    """How it searches an image of this width and height."""
    return Search.of(detector.model, detector._cascade, size, detector._given_height)


def pixels_for(detector: Detector, image: ImageLike) -> np.ndarray:
    """A file that is too large to search is refused before it is read."""
    if not isinstance(image, str | os.PathLike):
        return as_pixels(image)
    try:
        size = image_size(path := os.fspath(image))
    except PedhogError:
        if any(source.kind in (Kind.VIDEO, Kind.LIVE) for source in resolve([path])):
            remedy = "detect takes one image; for video, loop over Detector.stream(...)"
            raise OptionError(f"{without_password(path)}: {remedy}") from None
        raise
    try:
        search_of(detector, size)
    except PedhogError as error:
        raise PedhogError(f"{path}: {error}") from None
    return read_image(path)


def pipeline_of(detector: Detector, reading: ReadingOptions) -> Pipeline:
    """Each thread takes a picture of its own, and a lone picture gets them all."""
    single = copy.copy(detector)
    single._cascade = replace(detector._cascade, threads=Threads(1))
    return Pipeline(
        detect=single.detect,
        detect_alone=detector.detect,
        threads=detector._cascade.threads.count,
        selection=reading.selection,
        reconnect=reading.patience,
    )


def for_detecting(inputs: SourceLike, reading: ReadingOptions) -> list[Source]:
    """A picture on the web is a photo, unless one of the options for cameras is given."""
    is_polled = reading.end is not None or bool(reading.reconnect)
    return [replace(source, is_polled=is_polled) for source in reading.sources(inputs)]
