"""The model, its window, its file, and OpenCV's files."""

from detector.model.model import Model, Stage

__all__ = ["Model", "Stage"]
