"""What a trained detector consists of, and its files.

A `Model` has one or two `Stage`s, each a linear SVM over a `Window`. It may add a `kernel_stage`
and a camera's `geometry`. `archive` is our file format, `opencv_file` is OpenCV's, and `weights`
takes those trained elsewhere.
"""

from detector.detection.model.model import Model, load_model, without_kernel
from detector.detection.model.stage import Stage, Window, retuned

__all__ = ["Model", "Stage", "Window", "load_model", "retuned", "without_kernel"]
