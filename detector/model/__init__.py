"""The model, its window, its file, and OpenCV's files."""

from detector.model.model import Model
from detector.model.stage import Stage, stage_name

__all__ = ["Model", "Stage", "stage_name"]
