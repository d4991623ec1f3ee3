"""The settings of OpenCV's `HOGDescriptor`, and a model as the file that it loads and saves."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from detector.base.defaults import CELLS, MAX_WINDOW_SIDE
from detector.base.errors import OptionError, PedhogError
from detector.base.files.documents import number
from detector.detection.model.model import Model
from detector.detection.model.opencv_storage import read_object, write_object
from detector.detection.model.stage import Stage
from detector.detection.model.weights import (
    BINS,
    DALAL_FAMILIES,
    finite_numbers,
    in_order,
    is_upright,
    named_extractor,
    stage_of,
    window_of,
)
from detector.detection.model.window import Window

_BOOLEANS = {"false": "0", "true": "1"}


def opencv_can_run(model: Model) -> bool:
    first, *others = model.stages
    return not others and first.window.extractor.names in [(name,) for name in DALAL_FAMILIES]


def opencv_vector(stage: Stage) -> np.ndarray:
    """The weights and then the bias, as `setSVMDetector` takes them."""
    return np.r_[in_order(stage.weights, "opencv"), stage.bias]


def settings_of(window: Window) -> dict[str, list[float]]:
    cell = window.extractor.cell
    return {
        "winSize": [window.width, window.height],
        "cellSize": [cell, cell],
        **_fixed_settings(cell),
        "gammaCorrection": [DALAL_FAMILIES.index(window.extractor.names[0])],
        "nlevels": [64],
    }


def window_from(settings: Mapping[str, object]) -> Window:
    """The window that OpenCV's settings describe. One that we cannot compute is refused by name."""

    def numbers(name: str) -> list[float]:
        if settings.get(name) is None:
            raise OptionError(f"{name} is missing")
        return finite_numbers(name, settings[name]).round(6).tolist()

    def unsupported(name: str, supported: str) -> OptionError:
        given = _words(numbers(name))
        return OptionError(f"{name} is {given:.40}, but pedhog supports only {supported}")

    if numbers("cellSize") not in [[cell, cell] for cell in CELLS]:
        raise unsupported("cellSize", f"a square of {CELLS[0]} to {CELLS[-1]} px")
    cell, size = int(numbers("cellSize")[0]), numbers("winSize")
    for name, supported in _fixed_settings(cell).items():
        automatic = name == "winSigma" and numbers(name) == [-1]
        if numbers(name) != supported and not automatic:
            raise unsupported(name, _words(supported))
    if len(size) != 2 or any(
        side % cell or not 2 * cell <= side <= MAX_WINDOW_SIDE for side in size
    ):
        raise unsupported("winSize", f"multiples of {cell} from {2 * cell} to {MAX_WINDOW_SIDE}")
    features = DALAL_FAMILIES[any(numbers("gammaCorrection"))]
    return window_of(named_extractor(features, cell), int(size[0]), int(size[1]))


def model_of(stage: Stage) -> Model:
    window = stage.window
    label = "person" if is_upright(window.width, window.height) else "object"
    return Model((stage,), 0.0, window.object_height, label)


def write_opencv(model: Model, path: Path) -> None:
    """The model must be one that OpenCV can run."""
    (stage,) = model.stages
    write_descriptor(path, stage.window, stage)


def write_descriptor(path: Path, window: Window, stage: Stage | None, name: str = "pedhog") -> None:
    detector = {} if stage is None else {"SVMDetector": opencv_vector(stage).tolist()}
    write_object(path, name, "opencv-object-detector-hog", settings_of(window) | detector)


def read_opencv(path: Path) -> Model:
    _, stage = read_descriptor(path)
    if stage is None:
        raise PedhogError(f"{path}: SVMDetector is missing")
    return model_of(stage)


def read_descriptor(path: Path, name: str = "") -> tuple[Window, Stage | None]:
    """A saved `HOGDescriptor`: its window, and its detector if one was set."""
    words = {"signedgradient": ["0"]} | read_object(path, name)  # OpenCV 2 has no such entry
    if "winsize" not in words:
        raise PedhogError(f"{path}: not a file of OpenCV's HOGDescriptor: it has no winSize")
    names = ["winSize", "cellSize", *_fixed_settings(0), "gammaCorrection", "SVMDetector"]
    settings = {
        key: [number(_BOOLEANS.get(word.lower(), word), key, str(path)) for word in found]
        for key in names
        if (found := words.get(key.lower()))
    }
    try:
        window, vector = window_from(settings), settings.get("SVMDetector")
        return window, None if vector is None else stage_of(window, vector, None, "opencv")
    except OptionError as error:
        raise PedhogError(f"{path}: {error}") from None


def _fixed_settings(cell: int) -> dict[str, list[float]]:
    return {
        "blockSize": [2 * cell, 2 * cell],
        "blockStride": [cell, cell],
        "nbins": [BINS],
        "derivAperture": [1],
        "winSigma": [cell / 2],
        "histogramNormType": [0],
        "L2HysThreshold": [0.2],
        "signedGradient": [0],
    }


def _words(values: list[float]) -> str:
    return " ".join(f"{value:g}" for value in values)
