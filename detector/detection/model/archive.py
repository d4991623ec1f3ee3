"""The model file: an npz archive of arrays and one JSON text. docs/formats.md describes it."""

import json
import math
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from detector.base.defaults import MAX_MODEL_BYTES, MAX_WINDOW_SIDE, PresetName
from detector.base.errors import OptionError, PedhogError, cause
from detector.base.files.atomic import atomic_path, check_writable
from detector.detection.features.extractor import FAMILIES, Extractor
from detector.detection.model.byte_matrix import ByteMatrix
from detector.detection.model.geometry import Geometry
from detector.detection.model.kernel_stage import KernelStage, Projection
from detector.detection.model.opencv_storage import OPENCV_ENDINGS
from detector.detection.model.stage import Stage
from detector.detection.model.window import Window

FORMAT_VERSION = 3
_MAX_STAGES = 8
_SINCE_VERSION_2 = {name: getattr(Window, name) for name in ("overhang", "max_gain", "gamma")}
"""With these values, version 1 holds a window, and older releases can open the file."""
_SINCE_VERSION_3 = {"gates", "kernel"}
_MAX_COMPONENTS, _MAX_CENTRES = 4096, 2**16
_UPGRADE = "upgrade pedhog to open it"


def check_model_path(path: str | os.PathLike[str]) -> None:
    """Fail now, rather than after training, if a model saved at `path` could not be opened."""
    if Path(path).suffix.lower() in OPENCV_ENDINGS:
        raise OptionError(f"{path}: name the model NAME.npz; pedhog export writes OpenCV's files")
    check_writable(Path(path))


def write_archive(
    path: str | os.PathLike[str],
    *,
    stages: tuple[Stage, ...],
    threshold: float,
    object_height: float,
    label: str,
    mean_gradient: np.ndarray | None,
    mean_window: np.ndarray | None,
    training: dict[str, Any],
    geometry: Geometry | None,
) -> None:
    described = [_describe(stage) for stage in stages]
    metadata = {
        "format": "pedhog",
        "version": 3 if geometry else _oldest_version(described),
        "label": label,
        "threshold": float(threshold),
        "object_height": float(object_height),
        "stages": described,
        "training": training,
    } | ({"geometry": geometry.to_json()} if geometry else {})
    arrays = {
        "metadata": np.frombuffer(json.dumps(metadata, allow_nan=False).encode(), np.uint8),
        "mean_gradient": mean_gradient,
        "mean_window": mean_window,
    }
    for index, stage in enumerate(stages):
        arrays[f"weights_{index}"] = stage.weights
        arrays[f"box_weights_{index}"] = stage.box_weights
        arrays[f"box_bias_{index}"] = stage.box_bias
        arrays[f"mean_features_{index}"] = stage.mean_features
        arrays[f"unadapted_{index}"] = stage.unadapted
    if kernel := stages[-1].kernel:
        arrays |= _kernel_arrays(kernel)
    present: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
    with atomic_path(Path(path)) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **present)


def _oldest_version(described: list[dict[str, Any]]) -> int:
    """The first that can hold these stages, so that as many releases as possible open the file."""
    keys = {key for entry in described for key in entry}
    if keys & _SINCE_VERSION_3:
        return 3
    return 2 if len(described) > 2 or keys & _SINCE_VERSION_2.keys() else 1


def _describe(stage: Stage) -> dict[str, Any]:
    window = stage.window
    entry = {
        "features": list(window.extractor.names),
        "cell": window.extractor.cell,
        "rows": window.rows,
        "columns": window.columns,
        "object_width": window.object_width,
        "object_height": window.object_height,
        "bias": float(stage.bias),
    } | {
        name: getattr(window, name)
        for name, usual in _SINCE_VERSION_2.items()
        if getattr(window, name) != usual
    }
    if stage.gates:
        entry["gates"] = stage.gates
    if kernel := stage.kernel:
        sizes = {"components": len(kernel.projection.axes), "centres": len(kernel.centres)}
        entry["kernel"] = sizes | {"gamma": float(kernel.gamma), "bias": float(kernel.bias)}
    return entry


def _kernel_arrays(kernel: KernelStage) -> dict[str, np.ndarray]:
    return {
        "kernel_mean": kernel.projection.mean,
        "kernel_axes": kernel.projection.axes.values,
        "kernel_axes_steps": kernel.projection.axes.steps,
        "kernel_centres": kernel.centres.values,
        "kernel_centres_steps": kernel.centres.steps,
        "kernel_weights": kernel.weights,
        "kernel_slope": kernel.slope,
    }


def read_archive(path: Path) -> dict[str, Any]:
    """The fields of the `Model` in a file."""
    try:
        return _assemble(_unpack(path))
    except PedhogError as error:
        raise PedhogError(f"{path}: {error}") from None
    except KeyError as error:
        raise PedhogError(f"{path}: not a usable model file: it lacks {error}") from error
    except Exception as error:  # zipfile, zlib and numpy each have their own for damaged bytes
        raise PedhogError(f"{path}: not a usable model file: {cause(error)}") from error


def _unpack(path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_MODEL_BYTES // 2**20} MiB")
        for name in archive.namelist():
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(
                    member, allow_pickle=False
                )
    return arrays


def _assemble(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    metadata = json.loads(arrays["metadata"].tobytes())
    if metadata["format"] != "pedhog":
        raise ValueError("it was not written by pedhog")
    if _number(metadata, "version", int, 1) > FORMAT_VERSION:
        raise PedhogError(f"its format version is {metadata['version']}: {_UPGRADE}")
    if len(metadata["stages"]) not in range(1, _MAX_STAGES + 1):
        raise ValueError(f"it must have from 1 to {_MAX_STAGES} stages")
    if not (isinstance(metadata["label"], str) and isinstance(metadata["training"], dict)):
        raise ValueError("its label must be text and its training record an object")
    if any("kernel" in entry for entry in metadata["stages"][:-1] or metadata["stages"]):
        raise ValueError("only the last of several stages can have a kernel stage")
    stages = tuple(_stage(entry, index, arrays) for index, entry in enumerate(metadata["stages"]))
    width, height = stages[-1].window.pixels()
    return {
        "stages": stages,
        "threshold": _number(metadata, "threshold", float),
        "object_height": _number(
            metadata, "object_height", float, stages[0].window.object_height / 4
        ),
        "label": metadata["label"],
        "mean_gradient": _optional(arrays, "mean_gradient", (height - 2, width - 2), np.float32),
        "mean_window": _optional(arrays, "mean_window", (height, width, 3), np.uint8),
        "training": metadata["training"],
        "geometry": Geometry.from_json(metadata["geometry"]) if "geometry" in metadata else None,
    }


def _stage(entry: dict[str, Any], index: int, arrays: dict[str, np.ndarray]) -> Stage:
    names = tuple(entry["features"])
    if not names or len(set(names)) < len(names):
        raise ValueError(f"its features are {list(names)}")
    if unknown := [name for name in names if name not in FAMILIES]:
        raise PedhogError(f"it uses the feature family {unknown[0]!r}: {_UPGRADE}")
    extractor = Extractor(names, _number(entry, "cell", int, 2, 32))
    most = extractor.cells(MAX_WINDOW_SIDE + 2)
    rows, columns = (_number(entry, key, int, 1, most) for key in ("rows", "columns"))
    width, height = extractor.pixels(columns), extractor.pixels(rows)
    entry = _SINCE_VERSION_2 | entry
    edges = ("side overhang", "top overhang", "bottom overhang")
    shares = dict(zip(edges, entry["overhang"], strict=True))
    side, top, bottom = (_number(shares, edge, float, 0, 0.5) for edge in edges)
    window = Window(
        extractor,
        rows,
        columns,
        _number(entry, "object_width", float, 1, 4 * width),
        _number(entry, "object_height", float, 1, 4 * height),
        (side, top, bottom),
        _number(entry, "max_gain", float, 1, 16),
        _number(entry, "gamma", float, 0.1, 10),
    )
    weights = _array(arrays, f"weights_{index}", window.shape, np.float32)
    bias = _number(entry, "bias", float)
    box_weights = _optional(arrays, f"box_weights_{index}", (3, *window.shape), np.float32)
    return Stage(
        window,
        weights,
        bias,
        box_weights,
        None if box_weights is None else _array(arrays, f"box_bias_{index}", (3,), float),
        _optional(arrays, f"mean_features_{index}", window.shape, np.float32),
        _optional(arrays, f"unadapted_{index}", (window.length + 1,), np.float32),
        _gates(entry["gates"]) if "gates" in entry else None,
        _kernel(entry["kernel"], window.length, arrays) if "kernel" in entry else None,
    )


def _gates(entry: dict[str, Any]) -> dict[str, float]:
    return {preset.value: _number(entry, preset.value, float) for preset in PresetName}


def _kernel(entry: dict[str, Any], length: int, arrays: dict[str, np.ndarray]) -> KernelStage:
    components = _number(entry, "components", int, 1, _MAX_COMPONENTS)
    centres = _number(entry, "centres", int, 1, _MAX_CENTRES)
    mean, slope = (
        _array(arrays, name, (length,), np.float32) for name in ("kernel_mean", "kernel_slope")
    )
    return KernelStage(
        Projection(mean, _bytes(arrays, "kernel_axes", (components, length))),
        _bytes(arrays, "kernel_centres", (centres, components)),
        _number(entry, "gamma", float, 0, 1e30),
        _array(arrays, "kernel_weights", (centres,), np.float32),
        slope,
        _number(entry, "bias", float),
    )


def _bytes(arrays: dict[str, np.ndarray], name: str, shape: tuple[int, int]) -> ByteMatrix:
    values = arrays[name]
    if (values.shape, values.dtype) != (shape, np.int8):
        raise ValueError(f"{name} has shape {values.shape} of {values.dtype}, not {shape} of int8")
    steps = _array(arrays, f"{name}_steps", shape[:1], np.float32)
    return ByteMatrix(np.ascontiguousarray(values), steps)


def _number(
    entry: dict[str, Any], key: str, kind: type, low: float = -math.inf, high: float = math.inf
) -> Any:
    value = entry[key]
    if type(value) not in (int, kind) or not math.isfinite(value) or not low <= value <= high:
        raise ValueError(f"its {key} cannot be {value!r:.40}")
    return kind(value)


def _array(
    arrays: dict[str, np.ndarray], name: str, shape: tuple[int, ...], dtype: Any
) -> np.ndarray:
    array = arrays[name]
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but its metadata says {shape}")
    if array.dtype.kind not in "fu" or not (np.abs(array.astype(float)) < 1e30).all():
        raise ValueError(f"{name} holds values that are not finite numbers")
    return np.ascontiguousarray(array, dtype)


def _optional(
    arrays: dict[str, np.ndarray], name: str, shape: tuple[int, ...], dtype: Any
) -> np.ndarray | None:
    return _array(arrays, name, shape, dtype) if name in arrays else None
