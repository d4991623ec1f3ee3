"""A model as the file that OpenCV's `HOGDescriptor` loads and saves."""

from pathlib import Path

import numpy as np

from detector.defaults import MAX_WINDOW_SIDE
from detector.errors import PedhogError
from detector.features.extractor import BORDER, Extractor
from detector.files.documents import number
from detector.model.model import Model
from detector.model.opencv_storage import read_object, write_object
from detector.model.stage import Stage
from detector.model.window import Window

_FAMILIES = ("dalal-linear", "dalal")  # without and with gammaCorrection
_BINS = 9
_BOOLEANS = {"false": "0", "true": "1"}
_PERSON_FILL, _PERSON_ASPECT = 0.75, 0.41


def opencv_can_run(model: Model) -> bool:
    first, *others = model.stages
    return not others and first.window.extractor.names in [(name,) for name in _FAMILIES]


def write_opencv(model: Model, path: Path) -> None:
    """The model must be one that OpenCV can run."""
    (stage,) = model.stages
    window, cell = stage.window, stage.window.extractor.cell
    settings: dict[str, list[float]] = {
        "winSize": [window.width, window.height],
        "cellSize": [cell, cell],
        **_fixed_settings(cell),
        "gammaCorrection": [_FAMILIES.index(window.extractor.names[0])],
        "nlevels": [64],
        "SVMDetector": [*in_opencv_order(stage.weights), stage.bias],
    }
    write_object(path, "opencv-object-detector-hog", settings)


def read_opencv(path: Path) -> Model:
    file = _Settings(path)
    cell, other = file.pair("cellSize")
    if cell != other or cell not in range(2, 33):
        raise file.unsupported("cellSize", "a square of 2 to 32 px")
    for name, supported in _fixed_settings(cell).items():
        given = file.numbers(name).round(6).tolist()
        if given != supported and not (name == "winSigma" and given == [-1]):  # -1: automatic
            raise file.unsupported(name, " ".join(f"{value:g}" for value in supported))
    width, height = size = file.pair("winSize")
    if any(side % cell or not 2 * cell <= side <= MAX_WINDOW_SIDE for side in size):
        raise file.unsupported(
            "winSize", f"multiples of {cell} from {2 * cell} to {MAX_WINDOW_SIDE}"
        )

    # The file does not say where the object lies in the window.
    is_person = height >= 1.5 * width
    object_height = _PERSON_FILL * height if is_person else height
    object_width = min(_PERSON_ASPECT * object_height, width) if is_person else width
    extractor = Extractor((_FAMILIES[int(file.numbers("gammaCorrection").any())],), cell)
    rows, columns = (extractor.cells(side + 2 * BORDER) for side in (height, width))
    stage = _stage(Window(extractor, rows, columns, object_width, object_height), file)
    return Model((stage,), 0.0, object_height, label="person" if is_person else "object")


def in_opencv_order(values: np.ndarray) -> np.ndarray:
    """From our block y, block x, bin, cell y, cell x to block x, block y, cell x, cell y, bin."""
    return values.reshape(*values.shape[:2], _BINS, 2, 2).transpose(1, 0, 4, 3, 2).ravel()


def _fixed_settings(cell: int) -> dict[str, list[float]]:
    return {
        "blockSize": [2 * cell, 2 * cell],
        "blockStride": [cell, cell],
        "nbins": [_BINS],
        "derivAperture": [1],
        "winSigma": [cell / 2],
        "histogramNormType": [0],
        "L2HysThreshold": [0.2],
        "signedGradient": [0],
    }


class _Settings:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._words = {"signedgradient": ["0"]} | read_object(path)  # OpenCV 2 has no such entry
        if "winsize" not in self._words:
            raise PedhogError(f"{path}: not a file of OpenCV's HOGDescriptor: it has no winSize")

    def numbers(self, name: str) -> np.ndarray:
        if not (words := self._words.get(name.lower())):
            raise PedhogError(f"{self.path}: {name} is missing")
        where = str(self.path)
        values = np.array(
            [number(_BOOLEANS.get(word.lower(), word), name, where) for word in words]
        )
        if not (np.abs(values) < 1e30).all():
            raise PedhogError(f"{self.path}: {name} holds values that are not finite numbers")
        return values

    def pair(self, name: str) -> tuple[int, int]:
        values = self.numbers(name)
        if len(values) != 2 or (values % 1).any():
            raise self.unsupported(name, "two whole numbers")
        return int(values[0]), int(values[1])

    def unsupported(self, name: str, supported: str) -> PedhogError:
        given = " ".join(self._words[name.lower()])
        return PedhogError(
            f"{self.path}: {name} is {given:.40}, but pedhog supports only {supported}"
        )


def _stage(window: Window, file: _Settings) -> Stage:
    values, length = file.numbers("SVMDetector"), window.length
    if len(values) not in (length, length + 1):
        raise PedhogError(
            f"{file.path}: SVMDetector has {len(values)} values, but a {window.width}×"
            f"{window.height} window needs {length}, and may have a bias after them"
        )
    weights = np.empty(length, np.float32)
    weights[in_opencv_order(np.arange(length).reshape(window.shape))] = values[:length]
    return Stage(window, weights.reshape(window.shape), float(values[length:].sum()))
