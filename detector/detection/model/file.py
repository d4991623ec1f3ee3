"""Open a model by its name or its path."""

import os
from importlib import resources
from pathlib import Path

from detector.base import defaults
from detector.base.defaults import BUNDLED
from detector.base.errors import PedhogError, check_type
from detector.detection.model.archive import read_archive
from detector.detection.model.model import Model
from detector.detection.model.opencv_file import read_opencv
from detector.detection.model.opencv_storage import is_opencv_file


def load_model(model: str | os.PathLike[str] = defaults.MODEL) -> Model:
    """Open a model file, an OpenCV detector, or the bundled "pedestrian" or "dalal-triggs"."""
    check_type("the model", model, str | os.PathLike, "a bundled name or a file's name")
    if isinstance(model, str) and model.lower() in BUNDLED:
        with resources.as_file(
            resources.files("detector._models") / f"{model.lower()}.npz"
        ) as path:
            return Model(**read_archive(path))
    path = Path(model)
    if not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise PedhogError(f"{path}: no such model file; bundled models are {' and '.join(BUNDLED)}")
    if is_opencv_file(path):
        return read_opencv(path)
    return Model(**read_archive(path))
