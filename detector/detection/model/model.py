"""A trained detector, and the ways to get one."""

import os
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from detector.base import defaults
from detector.base.errors import PedhogError, check_type
from detector.detection.model.archive import check_model_path, read_archive, write_archive
from detector.detection.model.geometry import Geometry
from detector.detection.model.opencv_file import is_opencv_file, read_descriptor
from detector.detection.model.stage import Stage
from detector.detection.model.weights import is_upright, named_extractor, stage_of, window_of


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The first stage scans every window. A second one scores the best of them anew."""

    stages: tuple[Stage, ...]
    threshold: float
    object_height: float
    """The shortest object that is looked for by default, in pixels."""
    label: str = "object"
    mean_gradient: np.ndarray | None = None
    """(height, width) of the last stage's window: the positives' mean gradient magnitude."""
    mean_window: np.ndarray | None = None
    """(height + 2, width + 2, 3) uint8: the mean positive, with the border that features need."""
    training: dict[str, Any] = field(default_factory=dict)
    """Settings, seed, data counts and held-out quality."""
    geometry: Geometry | None = None
    """How one fixed camera sees the objects. With it, each place is scanned in one way only."""

    @property
    def object_aspect(self) -> float:
        """The object's width over its height."""
        return self.stages[-1].window.object_aspect

    @classmethod
    def from_weights(
        cls,
        weights: Any,
        bias: Any = None,
        window: tuple[int, int] = (64, 128),
        order: str = "hog",
        *,
        features: str = "dalal",
        cell: int = defaults.CELL,
        object_size: tuple[int, int] | None = None,
        label: str = "object",
    ) -> "Model":
        """A model of one stage, from a linear classifier that was trained elsewhere.

        Args:
            weights, bias: such as `coef_` and `intercept_`. OpenCV's vector may end in its bias.
            window: the width and height of the training crops.
            order: whose descriptors they were: "hog" (`detector.hog`), "opencv" or "skimage".
            features, cell: as given to `detector.hog`.
            object_size: the width and height of the centred object. Default: a person in an
                upright window, or else the whole window.
        """
        check_type("label", label, str, "text")
        check_type("order", order, str, "a name")
        shape = window_of(named_extractor(features, cell), window, object_size)
        return cls((stage_of(shape, weights, bias, order),), 0.0, shape.object_height, label)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, whole or not at all. The same model always gives the same bytes."""
        check_type("the path", path, str | os.PathLike, "a file's name")
        check_model_path(path)
        write_archive(Path(path), vars(self))

    def __repr__(self) -> str:
        window = self.stages[-1].window
        features = "+".join(window.extractor.names)
        return f"<Model of {self.label!r}: {window.width}×{window.height} px, {features}>"


def load_model(model: str | os.PathLike[str] = defaults.MODEL) -> Model:
    """Open a model file, an OpenCV detector, or the bundled "pedestrian" or "dalal-triggs"."""
    check_type("the model", model, str | os.PathLike, "a bundled name or a file's name")
    if isinstance(model, str) and model.lower() in defaults.BUNDLED:
        bundled = resources.files("detector._models") / f"{model.lower()}.npz"
        with resources.as_file(bundled) as path:
            return Model(**read_archive(path))
    path = Path(model)
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        names = " and ".join(defaults.BUNDLED)
        raise PedhogError(f"{path}: no such model file; bundled models are {names}")
    if not is_opencv_file(path):
        return Model(**read_archive(path))
    _, stage = read_descriptor(path)
    if stage is None:
        raise PedhogError(f"{path}: SVMDetector is missing")
    return opencv_model(stage)


def opencv_model(stage: Stage) -> Model:
    """Of an OpenCV detector, which states no class and no threshold."""
    label = "person" if is_upright(stage.window.width, stage.window.height) else "object"
    return Model((stage,), 0.0, stage.window.object_height, label)


def without_kernel(model: Model) -> Model:
    """The linear stages alone. A model that has no kernel stage is returned as it is."""
    *earlier, last = model.stages
    if last.kernel is None:
        return model
    return replace(model, stages=(*earlier, replace(last, kernel=None, gates=None)))
