"""The file of OpenCV's `HOGDescriptor`: its settings and weights, in YAML, XML or JSON.

OpenCV's YAML is not standard, so YAML libraries refuse it. OpenCV writes the file, but we read
it, since its own parser has no limits.
"""

import gzip
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from detector.base.defaults import CELLS, MAX_WINDOW_SIDE
from detector.base.errors import OptionError, PedhogError, cause
from detector.base.files import documents
from detector.base.files.atomic import atomic_path
from detector.base.files.documents import number
from detector.detection.model import weights
from detector.detection.model.stage import Stage, Window
from detector.detection.model.weights import BINS, DALAL_FAMILIES

_BOOLEANS = {"false": "0", "true": "1"}
OPENCV_ENDINGS = (".yml", ".yaml", ".xml")
MAX_BYTES = 16 * 2**20
"""Of a file, and of what a packed one unpacks to."""
_GZIP_SIGNATURE = b"\x1f\x8b"
_NAME = r"[A-Za-z_][\w-]*"
_KEY = re.compile(rf"^([ \t]*)({_NAME})[ \t]*:", re.MULTILINE)
_WORD = re.compile(r"""[^\s,"'\[\]]+""")

_Entries = list[tuple[str, str]]


def opencv_vector(stage: Stage) -> np.ndarray:
    """The weights and then the bias, as `setSVMDetector` takes them."""
    return np.r_[weights.in_order(stage.weights, "opencv"), stage.bias]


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
        return weights.finite_numbers(name, settings[name]).round(6).tolist()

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
    sides = range(2 * cell, MAX_WINDOW_SIDE + 1, cell)
    if len(size) != 2 or any(side not in sides for side in size):
        raise unsupported("winSize", f"multiples of {cell} from {2 * cell} to {MAX_WINDOW_SIDE}")
    features = DALAL_FAMILIES[any(numbers("gammaCorrection"))]
    return weights.window_of(weights.named_extractor(features, cell), size)


def write_descriptor(path: Path, window: Window, stage: Stage | None, name: str = "pedhog") -> None:
    import cv2  # here, so that detecting in a photo need not load it

    packed = path.suffix.lower() == ".gz"
    ending = Path(path.stem if packed else path).suffix.lower()
    if ending not in (*OPENCV_ENDINGS, ".json"):
        raise OptionError(
            f"{path}: an OpenCV file's name must end in .yml, .yaml, .xml or .json, "
            "or in one of those and .gz"
        )
    if not re.fullmatch(_NAME, name, re.ASCII):
        raise OptionError(f"an object's name must be a word of letters and digits, not {name!r}")
    detector = {} if stage is None else {"SVMDetector": opencv_vector(stage).tolist()}
    storage = cv2.FileStorage(ending, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.startWriteStruct(name, cv2.FileNode_MAP, "opencv-object-detector-hog")
    for key, values in (settings_of(window) | detector).items():
        if len(values) == 1:
            storage.write(key, values[0])
            continue
        storage.startWriteStruct(key, cv2.FileNode_SEQ | cv2.FileNode_FLOW)
        for value in values:
            storage.write("", value)
        storage.endWriteStruct()
    storage.endWriteStruct()
    data = storage.releaseAndGetString().encode()
    with atomic_path(path) as scratch:
        scratch.write_bytes(gzip.compress(data, mtime=0) if packed else data)


def read_descriptor(path: Path, name: str = "") -> tuple[Window, Stage | None]:
    """A saved `HOGDescriptor`: its window, and its detector if one was set."""
    words = {"signedgradient": ["0"]} | _read_object(path, name)  # OpenCV 2 has no such entry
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
        return window, None if vector is None else weights.stage_of(window, vector, None, "opencv")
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


def is_opencv_file(path: Path) -> bool:
    """A model of our own, which is a zip archive, may have any name but one of `OPENCV_ENDINGS`."""
    ending = path.suffix.lower()
    return ending in OPENCV_ENDINGS or (ending in (".json", ".gz") and not zipfile.is_zipfile(path))


def _read_object(path: Path, name: str = "") -> dict[str, list[str]]:
    """The words of each entry, by lower-case key, of the named object or else of the first."""
    objects = [found for key, found in _objects(path) if name.lower() in ("", key.lower())]
    if name and not objects:
        raise PedhogError(f"{path}: it holds no object called {name!r}")
    words: dict[str, list[str]] = {}
    for key, text in objects[0] if objects else ():
        if key.lower() in words:
            raise PedhogError(f"{path}: {key:.40} is given twice")
        if text.count("[") != text.count("]"):
            raise PedhogError(f"{path}: the list {key:.40} is not closed; is the file cut short?")
        words[key.lower()] = _WORD.findall(text)
    return words


def _objects(path: Path) -> list[tuple[str, _Entries]]:
    """As in OpenCV, the content tells the format: a name such as `people.gz` does not."""
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(_GZIP_SIGNATURE)
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise PedhogError(f"{path}: cannot read: {cause(error)}") from error
    if len(data) > MAX_BYTES:
        what = "the unpacked file" if packed else "the file"
        raise PedhogError(f"{path}: {what} is larger than the limit of {MAX_BYTES >> 20} MiB")
    if not packed:
        return _parse(path)
    with TemporaryDirectory() as folder:
        unpacked = Path(folder, "unpacked")
        unpacked.write_bytes(data)
        try:
            return _parse(unpacked)
        except PedhogError as error:
            raise PedhogError(str(error).replace(str(unpacked), str(path))) from None


def _parse(path: Path) -> list[tuple[str, _Entries]]:
    first = documents.read_start(path)[:1]
    if first == "<":
        root = documents.read_xml(path)
        return [(each.tag, [(node.tag, node.text or "") for node in each]) for each in root]
    if first == "{":
        return [
            (name, [(key, str(value)) for key, value in each.items()])
            for name, each in documents.read_json(path).items()
            if isinstance(each, dict)
        ]
    _, *parts = _KEY.split(re.sub("#.*", "", documents.read_text(path)))
    objects: list[tuple[str, _Entries]] = []
    for indent, key, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if len(indent) <= len(parts[0]):
            objects.append((key, []))
        else:
            objects[-1][1].append((key, text))
    return objects
