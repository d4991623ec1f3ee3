"""A window that shows results as they come. OpenCV's headless build has none."""

import os
import sys
from typing import Any

import numpy as np
from matplotlib import pyplot

from detector.errors import PedhogError, cause


class Preview:
    def __init__(self) -> None:
        try:
            self._figure = pyplot.figure("pedhog", facecolor="black")
        except (ImportError, RuntimeError) as error:
            raise PedhogError(f"--show cannot open a window: {cause(error)}") from error
        if self._figure.canvas.required_interactive_framework is None:
            pyplot.close(self._figure)
            raise PedhogError(f"--show {_what_is_missing()}; --draw DIR writes pictures instead")
        self._axes = self._figure.add_axes((0, 0, 1, 1))
        self._image: Any = None

    @property
    def is_open(self) -> bool:
        return pyplot.fignum_exists(self._figure.number)

    def show(self, pixels: np.ndarray) -> None:
        if self._image is None:
            height, width = pixels.shape[:2]
            self._figure.set_size_inches(
                np.maximum(np.array([width, height]) * 9 / max(width, height), 2)
            )
            pyplot.show(block=False)
        if self._image is None or self._image.get_array().shape != pixels.shape:
            self._axes.clear()
            self._axes.set_axis_off()
            self._image = self._axes.imshow(pixels)
        self._image.set_data(pixels)
        self._figure.canvas.draw_idle()
        self._figure.canvas.flush_events()

    def wait_until_closed(self) -> None:
        while self.is_open:
            self._figure.canvas.start_event_loop(0.1)


def _what_is_missing() -> str:
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not has_display:
        return "needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set"
    return "needs a working display and a window toolkit: Python's tkinter, or pip install PyQt6"
