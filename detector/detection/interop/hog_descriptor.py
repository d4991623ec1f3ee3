"""OpenCV's `HOGDescriptor`, with its names, shapes and types."""

import math
import os
from collections.abc import Iterator
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from detector.base import defaults
from detector.base.boxes import around, centres, sizes
from detector.base.defaults import PresetName
from detector.base.errors import OptionError, OptionTypeError, check_type
from detector.detection.detector import Detector
from detector.detection.interop.hog import bordered_planes
from detector.detection.model import Model, Stage, Window, load_model, opencv_file
from detector.detection.model.model import opencv_model
from detector.detection.model.opencv_file import opencv_vector
from detector.detection.model.weights import finite_numbers, in_order, size_pair, stage_of
from detector.io.media.images import as_pixels

_REQUIRED = ("winSize", "blockSize", "blockStride", "cellSize", "nbins")
_OPTIONAL = {
    "derivAperture": 1,
    "winSigma": -1.0,
    "histogramNormType": 0,
    "L2HysThreshold": 0.2,
    "gammaCorrection": False,
    "nlevels": 64,
    "signedGradient": False,
}
_PEOPLE = dict(zip(_REQUIRED, [(64, 128), (16, 16), (8, 8), (8, 8), 9], strict=True))
_BATCH = 64  # windows copied out of a grid together: few enough to stay in the cache
_NOTHING = (), ()

_Pair = tuple[int, int] | None


def HOGDescriptor_getDefaultPeopleDetector() -> np.ndarray:
    """The weights of `dalal-triggs`. Given these, `detectMultiScale` runs `pedestrian`."""
    return opencv_vector(_bundled("dalal-triggs").stages[0]).astype(np.float32)


class HOGDescriptor:
    """Stands in for `cv2.HOGDescriptor`. Images are uint8, and BGR or grey.

    Give it no arguments for the 64×128 window of people, a saved file, or OpenCV's `winSize`,
    `blockSize`, `blockStride`, `cellSize`, `nbins` and further settings, which become attributes.
    """

    L2Hys, DEFAULT_NLEVELS = _OPTIONAL["histogramNormType"], _OPTIONAL["nlevels"]
    getDefaultPeopleDetector = staticmethod(HOGDescriptor_getDefaultPeopleDetector)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        given = [*args, *kwargs.values()]
        if len(given) == 1 and ("filename" in kwargs or isinstance(given[0], str | os.PathLike)):
            self.load(given[0])
            return
        settings = _bind(args, kwargs) if given else _OPTIONAL | _PEOPLE | {"gammaCorrection": True}
        self._adopt(opencv_file.window_from(settings), None)
        self._settings |= {name: settings[name] for name in ("winSigma", "nlevels")}

    def __getattr__(self, name: str) -> Any:
        if name in _REQUIRED or name in _OPTIONAL:
            return self._settings[name]
        raise AttributeError(f"pedhog's HOGDescriptor has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        if name in _REQUIRED or name in _OPTIONAL:
            raise AttributeError(f"{name} is read-only, as in OpenCV: give it to the constructor")
        super().__setattr__(name, value)

    @property
    def svmDetector(self) -> np.ndarray | tuple[()]:
        return () if self._stage is None else opencv_vector(self._stage).astype(np.float32)

    def getDescriptorSize(self) -> int:
        return self._window.length

    def getWinSigma(self) -> float:
        return float(self.winSigma if self.winSigma > 0 else sum(self.blockSize) / 8)

    def checkDetectorSize(self) -> bool:
        """Always true, because weights of another length are refused when they are set."""
        return True

    def setSVMDetector(self, svmdetector: Any) -> None:
        """Take the weights in the order of `compute`, and optionally the bias after them."""
        vector = finite_numbers("svmdetector", svmdetector)
        stage = stage_of(self._window, vector, None, "opencv") if len(vector) else None
        self._set_stage(stage)

    def detectMultiScale(
        self,
        img: np.ndarray,
        hitThreshold: float = 0.0,
        winStride: _Pair = None,
        padding: _Pair = None,
        scale: float = 1.05,
        groupThreshold: float = 2.0,
        useMeanshiftGrouping: bool = False,
        *,
        finalThreshold: float = 2.0,
    ) -> tuple[Any, Any]:
        """One whole window for each object, as int32 rows of x, y, w, h, and their scores.

        `winStride` and `scale` are hints. `padding` and the grouping arguments have no effect.
        """
        pixels, (stride, _) = _pixels(img), self._steps(winStride, padding)
        _check_numbers(hitThreshold=hitThreshold, scale=scale)
        if self._model is None:
            return _NOTHING
        model, window = self._model, self._model.stages[-1].window
        finer = len(model.stages) == 1 and max(stride) < window.extractor.cell
        detector = Detector(
            model,
            preset=PresetName.accurate if finer else PresetName.balanced,
            threshold=hitThreshold,
            min_height=model.object_height,  # OpenCV never enlarges
            max_height=model.object_height if scale <= 1 else None,
            threads=max(cv2.getNumThreads(), 1),
        )
        found = detector.detect(pixels, channels="bgr")
        if not len(found):
            return _NOTHING
        zoom = sizes(found.boxes)[:, 1:] / self._window.object_height
        whole = around(centres(found.boxes), zoom * self.winSize)
        corners = whole.round().clip(0, pixels.shape[1::-1] * 2)
        rects = np.hstack([corners[:, :2], sizes(corners)]).astype(np.int32)
        return rects, found.scores.astype(np.float64)

    def detect(
        self,
        img: np.ndarray,
        hitThreshold: float = 0.0,
        winStride: _Pair = None,
        padding: _Pair = None,
        searchLocations: Any = None,
    ) -> tuple[Any, Any]:
        """The x, y and score of each window that scores enough, at the image's own scale."""
        _check_numbers(hitThreshold=hitThreshold)
        windows = _Windows(self._window, img, *self._steps(winStride, padding), searchLocations)
        if self._stage is None:
            return _NOTHING
        scores, weights = np.full(len(windows.corners), np.nan), self._stage.weights.ravel()
        for chosen, grids in windows.batches():
            scores[chosen] = grids.reshape(len(chosen), -1) @ weights + self._stage.bias
        hits = scores >= hitThreshold
        return (windows.corners[hits].astype(np.int32), scores[hits]) if hits.any() else _NOTHING

    def compute(
        self, img: np.ndarray, winStride: _Pair = None, padding: _Pair = None, locations: Any = None
    ) -> np.ndarray:
        """The descriptors of all windows, row by row, in one flat float32 array."""
        windows = _Windows(self._window, img, *self._steps(winStride, padding), locations)
        count, length = len(windows.corners), self._window.length
        if not count:
            raise OptionError(
                "the image is {}×{} px, which is smaller than the {}×{} window: resize it".format(
                    *_pixels(img).shape[1::-1], *self.winSize
                )
            )
        if count * length > defaults.MAX_DESCRIPTOR_VALUES:
            raise OptionError(
                f"{count:,} windows have more values than the limit of "
                f"{defaults.MAX_DESCRIPTOR_VALUES:,}: use a larger winStride, or fewer locations"
            )
        vectors = np.zeros((count, length), np.float32)
        for chosen, grids in windows.batches():
            vectors[chosen] = in_order(grids, "opencv")
        return vectors.ravel()

    def load(self, filename: str | os.PathLike[str], objname: str = "") -> bool:
        """Take the settings and the detector from a file. A failure raises, and changes nothing."""
        self._adopt(*opencv_file.read_descriptor(_path(filename, objname), objname))
        return True

    def save(self, filename: str | os.PathLike[str], objname: str = "") -> None:
        opencv_file.write_descriptor(
            _path(filename, objname), self._window, self._stage, objname or "pedhog"
        )

    def _adopt(self, window: Window, stage: Stage | None) -> None:
        self._window = window
        self._settings: dict[str, Any] = {
            name: tuple(values) if len(values) > 1 else values[0]
            for name, values in opencv_file.settings_of(window).items()
        }
        for flag in "gammaCorrection", "signedGradient":
            self._settings[flag] = bool(self._settings[flag])
        self._set_stage(stage)

    def _set_stage(self, stage: Stage | None) -> None:
        self._stage, self._model = stage, None if stage is None else opencv_model(stage)
        people = HOGDescriptor_getDefaultPeopleDetector()
        if self.winSize == _PEOPLE["winSize"] and np.array_equal(self.svmDetector, people):
            self._model = _bundled(defaults.MODEL)

    def _steps(self, winStride: _Pair, padding: _Pair) -> tuple[np.ndarray, np.ndarray]:
        """OpenCV's stride, and its padding: rounded up so that blocks stay on one grid."""
        stride = np.array((0, 0) if winStride is None else size_pair("winStride", winStride))
        margin = np.array((0, 0) if padding is None else size_pair("padding", padding))
        cell = self._window.extractor.cell
        stride[stride == 0] = cell
        return stride, margin + -margin % np.gcd(stride, cell)


class _Windows:
    """The windows of an image at one scale: on a regular grid, or at given corners."""

    def __init__(
        self, window: Window, image: Any, stride: np.ndarray, padding: np.ndarray, locations: Any
    ) -> None:
        pixels = _pixels(image)
        self._window, self._padding = window, padding
        self._planes = bordered_planes(pixels, True, *padding.tolist())
        self._last = pixels.shape[1::-1] + padding - (window.width, window.height)
        points = finite_numbers("locations", () if locations is None else locations)
        if len(points) % 2 or (points % 1).any():
            raise OptionError("locations must be pairs of whole numbers, x and y")
        if not len(points):
            axes = map(np.arange, -padding, self._last + 1, stride)
            points = np.stack(np.meshgrid(*axes), axis=-1)
        self.corners = points.reshape(-1, 2).clip(-(2**31), 2**31).astype(np.int64)

    def batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some corners' indices and their windows' features. Those off the image are left out."""
        window, cell = self._window, self._window.extractor.cell
        starts = self.corners + self._padding
        inside = ((starts >= 0) & (self.corners <= self._last)).all(axis=1)
        # Windows that lie whole cells apart share one grid of features.
        phases = (starts % cell) @ (1, cell)
        for phase in np.unique(phases[inside]):
            chosen = np.flatnonzero(inside & (phases == phase))
            (x0, y0), (x1, y1) = starts[chosen].min(0), starts[chosen].max(0) + window.pixels()
            grid = window.extractor(self._planes[..., y0:y1, x0:x1].copy())[0]
            views = sliding_window_view(grid, window.shape)[:, :, 0]
            for some in np.array_split(chosen, math.ceil(len(chosen) / _BATCH)):
                columns, rows = ((starts[some] - (x0, y0)) // cell).T
                yield some, views[rows, columns]


def _pixels(image: Any) -> np.ndarray:
    return as_pixels(image.get() if isinstance(image, cv2.UMat) else image)


def _bind(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The constructor's settings by name. OpenCV's keywords begin with an underscore."""
    names = [*_REQUIRED, *_OPTIONAL]
    if len(args) > len(names):
        raise OptionTypeError(f"HOGDescriptor takes at most {len(names)} arguments")
    settings = dict(zip(names, args, strict=False))
    for keyword, value in kwargs.items():
        name = keyword.removeprefix("_")
        if name not in names or name in settings:
            raise OptionTypeError(f"HOGDescriptor's argument {keyword} is unknown or given twice")
        settings[name] = value
    return _OPTIONAL | settings


def _check_numbers(**arguments: Any) -> None:
    for name, value in arguments.items():
        check_type(name, value, Real, "a number")
        if math.isnan(value):
            raise OptionError(f"{name} must be a number, not nan")


def _path(filename: Any, objname: Any) -> Path:
    check_type("filename", filename, str | os.PathLike, "a file's name")
    check_type("objname", objname, str, "a name")
    return Path(filename)


@cache
def _bundled(name: str) -> Model:
    return load_model(name)
