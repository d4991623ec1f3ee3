"""The model file: an npz archive of arrays and one JSON text. See docs/reference/formats.md."""

import json
import logging
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from detector.base.defaults import CELLS, MAX_MODEL_BYTES, MAX_WINDOW_SIDE, PresetName
from detector.base.errors import OptionError, PedhogError, cause
from detector.base.files.atomic import atomic_path, check_writable
from detector.detection.features.extractor import FAMILIES, Extractor
from detector.detection.model.geometry import Geometry
from detector.detection.model.kernel_stage import ByteMatrix, KernelStage, Projection
from detector.detection.model.opencv_file import OPENCV_ENDINGS
from detector.detection.model.stage import Stage, Window

_log = logging.getLogger(__name__)

FORMAT_VERSION = 4
_UPGRADE = "upgrade pedhog to open it"
# Up to version 3, a model of two stages without gates was scanned like this.
_UNGATED_SCAN = {
    "balanced": {"shifts": ((0, 0),), "spacing": 0.6, "retry": -0.5, "retry_spacing": 0.8},
    "accurate": {"shifts": ((0, 0), (0.5, 0.5)), "spacing": 0.8, "retry": -1, "retry_spacing": 0.8},
}
_MODEL_KEYS = "label", "threshold", "object_height"
_STAGE_ARRAYS = "weights", "box_weights", "box_bias", "mean_features", "unadapted"
_WINDOW_KEYS = "rows", "columns", "object_width", "object_height", "overhang", "max_gain", "gamma"

_Arrays = dict[str, np.ndarray]
_Share = Annotated[float, Field(ge=0, le=1)]
_UpToHalf = Annotated[float, Field(ge=0, le=0.5)]


class _Entry(BaseModel, allow_inf_nan=False, use_enum_values=True, defer_build=True):
    """A part of the JSON text."""


class _Kernel(_Entry):
    components: int = Field(ge=1, le=4096)
    centres: int = Field(ge=1, le=2**16)
    gamma: float = Field(ge=0, le=1e30)
    bias: float


class _PresetChanges(_Entry):
    shifts: tuple[tuple[_Share, _Share], ...] = Field(min_length=1, max_length=4)
    spacing: _Share
    retry: float
    retry_spacing: _Share


class _Stage(_Entry):
    features: tuple[str, ...] = Field(min_length=1, max_length=len(FAMILIES))
    cell: int = Field(ge=CELLS[0], le=CELLS[-1])
    rows: int = Field(ge=1)
    columns: int = Field(ge=1)
    object_width: float = Field(ge=1, le=4 * MAX_WINDOW_SIDE)
    object_height: float = Field(ge=1, le=4 * MAX_WINDOW_SIDE)
    overhang: tuple[_UpToHalf, _UpToHalf, _UpToHalf] = Window.overhang
    max_gain: float = Field(Window.max_gain, ge=1, le=16)
    gamma: float = Field(Window.gamma, ge=0.1, le=10)
    bias: float
    gates: dict[PresetName, float] | None = Field(None, min_length=len(PresetName))
    kernel: _Kernel | None = None
    preset_changes: dict[PresetName, _PresetChanges] | None = None


class _Metadata(_Entry):
    format: Literal["pedhog"]
    version: int = Field(ge=1)
    label: str
    threshold: float
    object_height: float
    stages: list[_Stage] = Field(min_length=1, max_length=8)
    training: dict[str, Any]
    geometry: Geometry | None = None


def check_model_path(path: str | os.PathLike[str]) -> None:
    """Fail now, rather than after training, if a model saved at `path` could not be opened."""
    if Path(path).suffix.lower() in OPENCV_ENDINGS:
        raise OptionError(f"{path}: name the model NAME.npz; pedhog export writes OpenCV's files")
    check_writable(Path(path))


def write_archive(path: Path, model: dict[str, Any]) -> None:
    """Write the fields of a `Model`."""
    stages = model["stages"]
    metadata = {
        "format": "pedhog",
        "version": FORMAT_VERSION,
        **{key: model[key] for key in _MODEL_KEYS},
        "stages": [_stage_entry(stage) for stage in stages],
        "training": model["training"],
        "geometry": model["geometry"] and asdict(model["geometry"]),
    }
    text = json.dumps(_present(metadata), allow_nan=False, default=float)  # NumPy's numbers too
    arrays: dict[str, Any] = {"metadata": np.frombuffer(text.encode(), np.uint8)}
    arrays |= {name: model[name] for name in ("mean_gradient", "mean_window")}
    for index, stage in enumerate(stages):
        arrays |= {f"{name}_{index}": getattr(stage, name) for name in _STAGE_ARRAYS}
    if kernel := stages[-1].kernel:
        arrays |= {
            "kernel_mean": kernel.projection.mean,
            "kernel_axes": kernel.projection.axes.values,
            "kernel_axes_steps": kernel.projection.axes.steps,
            "kernel_centres": kernel.centres.values,
            "kernel_centres_steps": kernel.centres.steps,
            "kernel_weights": kernel.weights,
            "kernel_slope": kernel.slope,
        }
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **_present(arrays))


def _stage_entry(stage: Stage) -> dict[str, Any]:
    window, kernel = stage.window, stage.kernel
    entry = {
        "features": window.extractor.names,
        "cell": window.extractor.cell,
        **{key: getattr(window, key) for key in _WINDOW_KEYS},
        "bias": stage.bias,
        "gates": stage.gates,
        "kernel": kernel and kernel.facts() | {"bias": kernel.bias},
        "preset_changes": stage.preset_changes,
    }
    return _present(entry)


def _present(entries: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if value is not None}


def read_archive(path: Path) -> dict[str, Any]:
    """The fields of the `Model` in a file of any version."""
    unusable = f"{path}: not a usable model file"
    try:
        return _model(_unpack(path))
    except PedhogError as error:
        raise PedhogError(f"{path}: {error}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise PedhogError(f"{unusable}: it lacks {name!r}") from None
        raise PedhogError(f"{unusable}: its {name} cannot be {fault['input']!r:.40}") from None
    except KeyError as error:
        raise PedhogError(f"{unusable}: it lacks {error}") from error
    except Exception as error:  # zipfile, zlib and numpy each have their own for damaged bytes
        raise PedhogError(f"{unusable}: {cause(error)}") from error


def _unpack(path: Path) -> _Arrays:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_MODEL_BYTES // 2**20} MiB")
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def _model(arrays: _Arrays) -> dict[str, Any]:
    given = json.loads(arrays["metadata"].tobytes())
    if given["format"] == "pedhog" and given["version"] > FORMAT_VERSION:
        raise PedhogError(f"its format version is {given['version']}: {_UPGRADE}")
    first, *later = given["stages"] or [{}]
    if given["version"] < 4 and later and not ("gates" in first or "kernel" in later[-1]):
        first["preset_changes"] = _UNGATED_SCAN
    metadata = _Metadata.model_validate(given)
    if metadata.stages[0].kernel:
        raise ValueError("only the last of several stages can have a kernel stage")
    stages = tuple(_stage(entry, index, arrays) for index, entry in enumerate(metadata.stages))
    if stages[1:-1]:  # versions 2 and 3 had room for them, though training made none
        _log.warning("The model's middle stages are left out: only its first and last are run.")
        stages = stages[0], stages[-1]
    if metadata.object_height < stages[0].window.object_height / 4:
        raise ValueError(f"its object_height cannot be {metadata.object_height}")
    width, height = stages[-1].window.pixels()
    return {
        "stages": stages,
        **{key: getattr(metadata, key) for key in _MODEL_KEYS},
        "mean_gradient": _optional(arrays, "mean_gradient", (height - 2, width - 2)),
        "mean_window": _optional(arrays, "mean_window", (height, width, 3), np.uint8),
        "training": metadata.training,
        "geometry": metadata.geometry,
    }


def _stage(entry: _Stage, index: int, arrays: _Arrays) -> Stage:
    if unknown := [name for name in entry.features if name not in FAMILIES]:
        raise PedhogError(f"it uses the feature family {unknown[0]!r}: {_UPGRADE}")
    if not FAMILIES[entry.features[0]].angles:
        raise ValueError("a stage's features must begin with a kind of HOG")
    fields = entry.model_dump()
    window = Window(Extractor(entry.features, entry.cell), *(fields[key] for key in _WINDOW_KEYS))
    if max(window.width, window.height) > MAX_WINDOW_SIDE:
        raise ValueError(f"its window cannot be {window.width}×{window.height} px")
    box_weights = _optional(arrays, f"box_weights_{index}", (3, *window.shape))
    return Stage(
        window,
        _array(arrays, f"weights_{index}", window.shape),
        entry.bias,
        box_weights,
        None if box_weights is None else _array(arrays, f"box_bias_{index}", (3,), float),
        _optional(arrays, f"mean_features_{index}", window.shape),
        _optional(arrays, f"unadapted_{index}", (window.length + 1,)),
        fields["gates"],
        _kernel(entry.kernel, window.length, arrays) if entry.kernel else None,
        fields["preset_changes"],
    )


def _kernel(entry: _Kernel, length: int, arrays: _Arrays) -> KernelStage:
    def matrix(name: str, rows: int, columns: int) -> ByteMatrix:
        values = _array(arrays, name, (rows, columns), np.int8)
        return ByteMatrix(values, _array(arrays, f"{name}_steps", (rows,)))

    axes = matrix("kernel_axes", entry.components, length)
    return KernelStage(
        Projection(_array(arrays, "kernel_mean", (length,)), axes),
        matrix("kernel_centres", entry.centres, entry.components),
        entry.gamma,
        _array(arrays, "kernel_weights", (entry.centres,)),
        _array(arrays, "kernel_slope", (length,)),
        entry.bias,
    )


def _array(arrays: _Arrays, name: str, shape: tuple, dtype: Any = np.float32) -> np.ndarray:
    array = arrays[name]
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but its metadata says {shape}")
    if array.dtype.kind == "f" and not (np.abs(array.astype(float)) < 1e30).all():
        raise ValueError(f"{name} holds values that are not finite numbers")
    return array.astype(dtype, order="C", casting="same_kind", copy=False)


def _optional(arrays: _Arrays, name: str, *layout: Any) -> np.ndarray | None:
    return _array(arrays, name, *layout) if name in arrays else None
