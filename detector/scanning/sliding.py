"""Slide one stage's template over a tile."""

import numpy as np

from detector.features.extractor import BORDER
from detector.model import Stage
from detector.runtime.compiling import brief_kernel
from detector.scanning.candidates import Candidates
from detector.scanning.correlation import templates_of
from detector.scanning.pyramid import Pyramid
from detector.scanning.tiles import Tile, tile_region


class TileScan:
    """A tile's features and the score of each of its windows, row by row."""

    def __init__(self, stage: Stage, pyramid: Pyramid, tile: Tile, number: int = 0) -> None:
        self._stage, self._tile, self._number = stage, tile, number
        window, across, down = stage.window, tile.across, tile.down
        self._grid = window.extractor(pyramid.cut(*tile_region(window, tile)))
        self._corner = corner = down.skipped * across.cells + across.skipped
        scores = templates_of(stage).everywhere(self._grid, corner, down.windows, across.windows)
        self.scores = scores.ravel()

    def boxes(self, chosen: np.ndarray) -> np.ndarray:
        """The object's box in each chosen window, in the image's pixels."""
        window, tile = self._stage.window, self._tile
        x = tile.across.start + BORDER + (window.width - window.object_width) / 2
        y = tile.down.start + BORDER + (window.height - window.object_height) / 2
        first = (x, y, x + window.object_width, y + window.object_height)
        boxes = np.empty((len(chosen), 4))
        _place(
            self._corners(chosen),
            tile.across.cells,
            window.extractor.cell,
            first,
            tile.scale,
            boxes,
        )
        return boxes

    def corrections(self, chosen: np.ndarray) -> np.ndarray:
        if self._stage.box_weights is None:
            return np.zeros((len(chosen), 3))
        return templates_of(self._stage).at(self._grid, self._corners(chosen), 1)

    def table(self, chosen: np.ndarray) -> np.ndarray:
        """A row for each chosen window: its box, score, correction, tile and index."""
        table = np.empty((len(chosen), 10))
        table[:, :4], table[:, 4] = self.boxes(chosen), self.scores[chosen]
        table[:, 5:8], table[:, 8], table[:, 9] = self.corrections(chosen), self._number, chosen
        return table

    def candidates(self) -> Candidates:
        """Every window, uncorrected."""
        every = np.arange(len(self.scores))
        windows, numbers = self.boxes(every), np.full_like(every, self._number)
        return Candidates(windows, self.scores, windows, np.column_stack([numbers, every]))

    def vectors(self, chosen: np.ndarray) -> np.ndarray:
        """The very features that the chosen windows were scored on, a row each."""
        window = self._stage.window
        views = np.lib.stride_tricks.sliding_window_view(self._grid[0], window.shape)
        row, column = np.divmod(self._corners(chosen), self._tile.across.cells)
        return views[row, column, 0].reshape(len(chosen), window.length)

    def _corners(self, chosen: np.ndarray) -> np.ndarray:
        """The flat index of each chosen window's first cell."""
        across, corners = self._tile.across, np.empty(len(chosen), np.int64)
        _find_corners(chosen, across.windows, across.cells, self._corner, corners)
        return corners


@brief_kernel
def _find_corners(
    chosen: np.ndarray, windows: int, cells: int, first: int, corners: np.ndarray
) -> None:
    for index in range(len(chosen)):
        corners[index] = first + chosen[index] // windows * cells + chosen[index] % windows


@brief_kernel
def _place(
    corners: np.ndarray,
    columns: int,
    cell: int,
    first: tuple[float, ...],
    scale: float,
    boxes: np.ndarray,
) -> None:
    """Move the box of the window at the first cell to each corner, and scale it to the image."""
    for index in range(len(corners)):
        for edge in range(4):
            cells = corners[index] // columns if edge % 2 else corners[index] % columns
            boxes[index, edge] = (first[edge] + cells * cell) * scale
