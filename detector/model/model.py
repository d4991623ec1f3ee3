"""A trained detector."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from detector.errors import check_type
from detector.model.archive import check_model_path, write_archive
from detector.model.stage import Stage


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The first stage scans every window. Each later one scores the best of them anew."""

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

    @property
    def object_aspect(self) -> float:
        """The object's width over its height."""
        return self.stages[-1].window.object_aspect

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, whole or not at all. The same model always gives the same bytes."""
        check_type("the path", path, str | os.PathLike, "a file's name")
        check_model_path(path)
        write_archive(path, **vars(self))

    def __repr__(self) -> str:
        window = self.stages[-1].window
        features = "+".join(window.extractor.names)
        return f"<Model of {self.label!r}: {window.width}×{window.height} px, {features}>"
