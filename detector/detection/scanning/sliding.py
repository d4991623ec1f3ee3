"""Slide one stage's template over a tile."""

import numpy as np

from detector.base.runtime.compiling import brief_kernel
from detector.detection.features.extractor import BORDER
from detector.detection.model import Stage
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.correlation import templates_of
from detector.detection.scanning.pyramid import Pyramid
from detector.detection.scanning.tiles import Tile, tile_region


class TileScan:
    """A tile's features and the score of each of its windows, row by row."""

    def __init__(self, stage: Stage, pyramid: Pyramid, tile: Tile, number: int = 0) -> None:
        self._stage, self._tile, self._number = stage, tile, number
        window, across, down = stage.window, tile.across, tile.down
        self._grid = window.extractor(pyramid.cut(*tile_region(window, tile)))
        self._corner = corner = down.skipped * across.cells + across.skipped
        scores = templates_of(stage).everywhere(self._grid, corner, down.windows, across.windows)
        self.scores = scores.ravel()

    def table(self, chosen: np.ndarray) -> np.ndarray:
        """A row for each chosen window: its box, score, correction, tile and index."""
        table, corners = self._locate(chosen)
        if self._stage.box_weights is not None:
            table[:, 5:8] = templates_of(self._stage).at(self._grid, corners, 1)
        return table

    def boxes(self, chosen: np.ndarray) -> np.ndarray:
        """The object's box in each chosen window, in the image's pixels."""
        return self._locate(chosen)[0][:, :4]

    def candidates(self) -> Candidates:
        """Every window, uncorrected."""
        every = np.arange(len(self.scores))
        windows, numbers = self.boxes(every), np.full_like(every, self._number)
        return Candidates(windows, self.scores, windows, np.column_stack([numbers, every]))

    def vectors(self, chosen: np.ndarray) -> np.ndarray:
        """The very features that the chosen windows were scored on, a row each."""
        window, columns = self._stage.window, self._tile.across.cells
        cells = (columns * np.arange(window.rows)[:, None] + np.arange(window.columns)).ravel()
        flat = self._grid.reshape(-1, self._grid.shape[3])
        picked = flat.take(self._locate(chosen)[1][:, None] + cells, axis=0)
        return picked.reshape(len(chosen), window.length)

    def _locate(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table without corrections, and the flat index of each window's first cell."""
        window, across, down = self._stage.window, self._tile.across, self._tile.down
        x = across.start + BORDER + (window.width - window.object_width) / 2
        y = down.start + BORDER + (window.height - window.object_height) / 2
        first = (x, y, x + window.object_width, y + window.object_height)
        layout = self._number, across.windows, across.cells, self._corner, window.extractor.cell
        table, corners = np.zeros((len(chosen), 10)), np.empty(len(chosen), np.int64)
        place(chosen, self.scores, layout, first, self._tile.scale, table, corners)
        return table, corners


@brief_kernel
def place(
    chosen: np.ndarray,
    scores: np.ndarray,
    layout: tuple[int, int, int, int, int],
    first: tuple[float, ...],
    scale: float,
    table: np.ndarray,
    corners: np.ndarray,
) -> None:
    """Move the box of the window at the first cell to each chosen one, in image pixels."""
    tile, windows, columns, first_corner, cell = layout
    for row, index in enumerate(chosen):
        corners[row] = corner = first_corner + index // windows * columns + index % windows
        for edge in range(4):
            cells = corner // columns if edge % 2 else corner % columns
            table[row, edge] = (first[edge] + cells * cell) * scale
        table[row, 4], table[row, 8], table[row, 9] = scores[index], tile, index
