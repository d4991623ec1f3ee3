"""A window that shows results as they come. OpenCV's headless build has none."""

import math
from typing import Any

import numpy as np
from matplotlib import pyplot

from detector.base.errors import PedhogError, cause


class Preview:
    def __init__(self) -> None:
        try:
            self._figure = pyplot.figure("pedhog", facecolor="black")
        except (ImportError, RuntimeError) as error:
            raise PedhogError(f"--show cannot open a window: {cause(error)}") from error
        if self._figure.canvas.required_interactive_framework is None:
            pyplot.close(self._figure)
            raise PedhogError(
                "--show needs a display, and Python's tkinter or pip install PyQt6; "
                "--draw DIR writes pictures instead"
            )
        self._panels: dict[int | None, Any] = {}

    @property
    def is_open(self) -> bool:
        return pyplot.fignum_exists(self._figure.number)

    def show(self, pixels: np.ndarray, panel: int | None = None) -> None:
        """Sources that run at once have a `panel` each."""
        if not self._panels:
            size = np.array(pixels.shape[1::-1])
            self._figure.set_size_inches(np.maximum(9 * size / size.max(), 2))
            pyplot.show(block=False)
        if panel not in self._panels or self._panels[panel].get_array().shape != pixels.shape:
            pictures = {key: image.get_array() for key, image in self._panels.items()}
            is_alone = panel is None or None in pictures
            self._lay_out({panel: pixels} if is_alone else pictures | {panel: pixels})
        self._panels[panel].set_data(pixels)
        self._figure.canvas.draw_idle()
        self._figure.canvas.flush_events()

    def _lay_out(self, pictures: dict[int | None, np.ndarray]) -> None:
        self._figure.clear()
        columns = math.ceil(math.sqrt(len(pictures)))
        rows = math.ceil(len(pictures) / columns)
        self._panels = {}
        grid = self._figure.add_gridspec(rows, columns, left=0, right=1, bottom=0, top=1)
        grid.update(wspace=0, hspace=0)
        for place, key in enumerate(sorted(pictures, key=lambda key: key or 0)):
            axes = self._figure.add_subplot(grid[place])
            axes.set_axis_off()
            self._panels[key] = axes.imshow(pictures[key])

    def wait_until_closed(self) -> None:
        while self.is_open:
            self._figure.canvas.start_event_loop(0.1)
