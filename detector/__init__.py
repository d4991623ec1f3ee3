"""pedhog: find people, or any rigid object, with HOG features and a linear SVM.

Only the names in `__all__` are public. Submodules are private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from detector.detections import Detections
    from detector.detector import Detector
    from detector.errors import PedhogError
    from detector.evaluation.run import evaluate
    from detector.explanation.figure import explain
    from detector.explanation.weights import plot_weights
    from detector.interop.hog import hog
    from detector.interop.hog_descriptor import (
        HOGDescriptor,
        HOGDescriptor_getDefaultPeopleDetector,
    )
    from detector.model import Model
    from detector.model.file import load_model
    from detector.tracking.run import track
    from detector.tracking.tracker import Tracker
    from detector.training.adapting import adapt
    from detector.training.run import train

__all__ = [
    "Detections",
    "Detector",
    "HOGDescriptor",
    "HOGDescriptor_getDefaultPeopleDetector",
    "Model",
    "PedhogError",
    "Tracker",
    "adapt",
    "evaluate",
    "explain",
    "hog",
    "load_model",
    "plot_weights",
    "track",
    "train",
]

# Imported on first use, so that `pedhog --help` does not wait for Numba.
_HOMES = {
    "Detections": "detections",
    "Detector": "detector",
    "HOGDescriptor": "interop.hog_descriptor",
    "HOGDescriptor_getDefaultPeopleDetector": "interop.hog_descriptor",
    "Model": "model",
    "PedhogError": "errors",
    "Tracker": "tracking.tracker",
    "adapt": "training.adapting",
    "evaluate": "evaluation.run",
    "explain": "explanation.figure",
    "hog": "interop.hog",
    "load_model": "model.file",
    "plot_weights": "explanation.weights",
    "track": "tracking.run",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
