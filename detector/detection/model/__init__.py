"""The model, its window, its file, and OpenCV's files."""

from detector.detection.model.model import Model
from detector.detection.model.stage import Stage, stage_name

__all__ = ["Model", "Stage", "stage_name"]
