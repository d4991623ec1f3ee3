"""Slide one stage's template over a tile."""

import numpy as np

from detector.features.extractor import BORDER
from detector.model import Stage
from detector.scanning.correlation import templates_of
from detector.scanning.pyramid import Pyramid
from detector.scanning.tiles import Tile, tile_region


class TileScan:
    """A tile's features and the score of each of its windows, row by row."""

    def __init__(self, stage: Stage, pyramid: Pyramid, tile: Tile) -> None:
        self._stage, self._tile = stage, tile
        window, across, down = stage.window, tile.across, tile.down
        self._grid = window.extractor(pyramid.cut(*tile_region(window, tile)))
        corner = down.skipped * across.cells + across.skipped
        scores = templates_of(stage).everywhere(self._grid, corner, down.windows, across.windows)
        self.scores = scores.ravel()

    def boxes(self, chosen: np.ndarray) -> np.ndarray:
        """The object's box in each chosen window, in the image's pixels."""
        window, tile = self._stage.window, self._tile
        row, column = self._cells(chosen)
        x = tile.across.start + BORDER + (window.width - window.object_width) / 2
        y = tile.down.start + BORDER + (window.height - window.object_height) / 2
        first = np.array([x, y, x + window.object_width, y + window.object_height])
        steps = np.array([column, row, column, row]).T
        return (first + steps * window.extractor.cell) * tile.scale

    def corrections(self, chosen: np.ndarray) -> np.ndarray:
        if self._stage.box_weights is None:
            return np.zeros((len(chosen), 3))
        row, column = self._cells(chosen)
        return templates_of(self._stage).at(self._grid, row * self._tile.across.cells + column, 1)

    def vectors(self, chosen: np.ndarray) -> np.ndarray:
        """The very features that the chosen windows were scored on, a row each."""
        window = self._stage.window
        views = np.lib.stride_tricks.sliding_window_view(self._grid[0], window.shape)
        row, column = self._cells(chosen)
        return views[row, column, 0].reshape(len(chosen), window.length)

    def _cells(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each chosen window's first cell."""
        row, column = np.divmod(chosen, self._tile.across.windows)
        return row + self._tile.down.skipped, column + self._tile.across.skipped
