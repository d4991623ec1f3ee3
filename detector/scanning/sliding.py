"""Slide one stage's template over a tile."""

import numpy as np

from detector.features.extractor import BORDER
from detector.model import Stage
from detector.scanning.correlation import correlate
from detector.scanning.pyramid import Pyramid
from detector.scanning.tiles import Tile, tile_region


class TileScan:
    """A tile's features and the score of each of its windows, row by row."""

    def __init__(self, stage: Stage, pyramid: Pyramid, tile: Tile) -> None:
        self._stage, self._tile = stage, tile
        window, across, down = stage.window, tile.across, tile.down
        self._grid = window.extractor(pyramid.cut(*tile_region(window, tile)))
        rows = np.arange(down.skipped, down.skipped + down.windows)
        columns = np.arange(across.skipped, across.skipped + across.windows)
        self._corners = (rows[:, None] * across.cells + columns).ravel()
        weights, biases = stage.heads
        self.scores = correlate(self._grid, self._corners, weights[:1], biases[:1])[:, 0]

    def boxes(self, chosen: np.ndarray) -> np.ndarray:
        """The object's box in each chosen window, in the image's pixels."""
        window, tile = self._stage.window, self._tile
        row, column = np.divmod(self._corners[chosen], tile.across.cells)
        x = tile.across.start + BORDER + (window.width - window.object_width) / 2
        y = tile.down.start + BORDER + (window.height - window.object_height) / 2
        first = np.array([x, y, x + window.object_width, y + window.object_height])
        steps = np.array([column, row, column, row]).T
        return (first + steps * window.extractor.cell) * tile.scale

    def corrections(self, chosen: np.ndarray) -> np.ndarray:
        weights, biases = self._stage.heads
        if len(weights) == 1:
            return np.zeros((len(chosen), 3))
        return correlate(self._grid, self._corners[chosen], weights[1:], biases[1:])

    def vectors(self, chosen: np.ndarray) -> np.ndarray:
        """The very features that the chosen windows were scored on, a row each."""
        window = self._stage.window
        views = np.lib.stride_tricks.sliding_window_view(self._grid[0], window.shape)
        row, column = np.divmod(self._corners[chosen], self._tile.across.cells)
        return views[row, column, 0].reshape(len(chosen), window.length)
