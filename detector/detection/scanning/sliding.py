"""The sliding window: the dot product of a stage's weights with each window of a tile's features.

`TileScan` does so for any stage, and keeps the features. For the usual first stage, FHOG and then
colour, `slide_batches` gives the same rows for many tiles at once, without Python and its lock.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from detector.base.runtime.compiling import brief_kernel, inner_kernel, kernel
from detector.base.runtime.scratch import scratch
from detector.base.runtime.simd import FLOATS, aligned, load, total, zeros
from detector.base.runtime.workers import Threads
from detector.detection.features import colour, fhog
from detector.detection.features.extractor import BORDER, FAMILIES
from detector.detection.features.pooling import bilinear_shares
from detector.detection.model import Stage
from detector.detection.scanning.candidates import Candidates
from detector.detection.scanning.pyramid import Pyramid
from detector.detection.scanning.tiles import Tile

_MOST_CELLS = 12_000  # cells in a batch of tiles, whose pixels then stay in the cache
_FHOG_CHANNELS = len(FAMILIES["fhog"].labels)
_BLANK = 2  # rows of zeros above and below a template


class TileScan:
    """A tile's features and the score of each of its windows, row by row."""

    def __init__(self, stage: Stage, pyramid: Pyramid, tile: Tile) -> None:
        self._stage, self._tile = stage, tile
        window, across, down = stage.window, tile.across, tile.down
        width, height = window.extractor.pixels(across.cells), window.extractor.pixels(down.cells)
        region = np.array([[across.start, down.start, across.start + width, down.start + height]])
        self._grid = window.extractor(pyramid.cut(region * tile.scale, width, height))
        self._corner = corner = down.skipped * across.cells + across.skipped
        scores = templates_of(stage).everywhere(self._grid, corner, down.windows, across.windows)
        self.scores = scores.ravel()

    def table(self, chosen: np.ndarray) -> np.ndarray:
        """A row for each chosen window: its box, score and correction."""
        table, corners = self._locate(chosen)
        if self._stage.box_weights is not None:
            table[:, 5:] = templates_of(self._stage).at(self._grid, corners, 1)
        return table

    def boxes(self, chosen: np.ndarray) -> np.ndarray:
        """The object's box in each chosen window, in the image's pixels."""
        return self._locate(chosen)[0][:, :4]

    def candidates(self) -> Candidates:
        """Every window, uncorrected."""
        return Candidates.at(self.boxes(np.arange(len(self.scores))), self.scores)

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
        layout = across.windows, across.cells, self._corner, window.extractor.cell
        table, corners = np.zeros((len(chosen), 8)), np.empty(len(chosen), np.int64)
        place(chosen, self.scores, layout, first, self._tile.scale, table, corners)
        return table, corners


@brief_kernel
def place(
    chosen: np.ndarray,
    scores: np.ndarray,
    layout: tuple[int, int, int, int],
    first: tuple[float, ...],
    scale: float,
    table: np.ndarray,
    corners: np.ndarray,
) -> None:
    """Move the box of the window at the first cell to each chosen one, in image pixels."""
    windows, columns, first_corner, cell = layout
    for row, index in enumerate(chosen):
        corners[row] = corner = first_corner + index // windows * columns + index % windows
        for edge in range(4):
            cells = corner // columns if edge % 2 else corner % columns
            table[row, edge] = (first[edge] + cells * cell) * scale
        table[row, 4] = scores[index]


def can_batch(stage: Stage) -> bool:
    return stage.window.extractor.names == ("fhog", "colour-near")


def slide_batches(
    stage: Stage, pyramid: Pyramid, tiles: Sequence[Tile], lowest: float, threads: Threads
) -> list[np.ndarray]:
    """Tables with a row for each window that scores `lowest` or more."""
    batches = list(_batches(tiles, threads.count))
    return threads.share(partial(_slide_batch, stage, pyramid, float(lowest)), batches)


def _batches(tiles: Sequence[Tile], threads: int) -> Iterator[Sequence[Tile]]:
    """Several threads get a few each."""
    sizes = [tile.across.cells * tile.down.cells for tile in tiles]
    most = min(sum(sizes) // (2 * threads), _MOST_CELLS) if threads > 1 else _MOST_CELLS
    start = cells = 0
    for end, size in enumerate(sizes, 1):
        cells += size
        if cells >= most or end == len(tiles):
            yield tiles[start:end]
            start, cells = end, 0


def _slide_batch(
    stage: Stage, pyramid: Pyramid, lowest: float, batch: Sequence[Tile]
) -> np.ndarray:
    extractor, sizes, layouts, places = stage.window.extractor, [], [], []
    for scale, across, down in batch:
        sizes.append((extractor.pixels(across.cells), extractor.pixels(down.cells)))
        corner = down.skipped * across.cells + across.skipped
        layouts.append((across.cells, down.cells, across.windows, down.windows, corner))
        places.append((across.start, down.start, scale))
    layout, at, shapes = np.array(layouts), np.array(places, float), np.array(sizes)
    regions = np.hstack([at[:, :2], at[:, :2] + shapes]) * at[:, 2:]
    pixels = pyramid.cut_each(regions, shapes)
    room = scratch((extractor.channels * max(each[0] * each[1] for each in layouts),), np.float32)
    table = scratch((sum(each[2] * each[3] for each in layouts), 8), float)
    return table[: _scan(pixels, layout, at, *_parts(stage), lowest, room, table)].copy()


@lru_cache(maxsize=8)
def _parts(stage: Stage) -> tuple:
    window, templates = stage.window, templates_of(stage)
    size = float(window.object_width), float(window.object_height)
    inset = (window.width - size[0]) / 2, (window.height - size[1]) / 2
    features = bilinear_shares(window.extractor.cell), colour.NEAR, window.extractor.channels
    return *features, templates.vectors, templates.run, templates.biases, inset, size


@kernel
def _scan(
    pixels: np.ndarray,
    layouts: np.ndarray,
    places: np.ndarray,
    shares: np.ndarray,
    offsets: np.ndarray,
    channels: int,
    templates: np.ndarray,
    run: int,
    biases: np.ndarray,
    inset: tuple[float, float],
    size: tuple[float, float],
    lowest: float,
    room: np.ndarray,
    table: np.ndarray,
) -> int:
    """`pixels` has the tiles' planes one after another. Returns the rows of `table` in use."""
    cell, start, filled = len(shares), 0, 0
    for tile in range(len(layouts)):
        columns, rows, across, down, corner = layouts[tile]
        width, height = (columns + 1) * cell + 2 * BORDER, (rows + 1) * cell + 2 * BORDER
        planes = pixels[start : start + 3 * height * width].reshape(1, 3, height, width)
        grid = room[: rows * columns * channels].reshape(1, rows, columns, channels)
        scores, start = np.empty((down, across)), start + planes.size
        fhog.describe(planes.reshape(1, 3, height * width), width, shares, grid, np.int64(0))
        colour.describe(planes, cell, grid, np.int64(_FHOG_CHANNELS), offsets)
        slide(grid, corner, templates[0], run, biases[0], scores)

        flat, chosen, count = scores.reshape(scores.size), np.empty(scores.size, np.int64), 0
        for index in range(len(flat)):
            chosen[count] = index
            count += flat[index] >= lowest
        x, y = places[tile, 0] + BORDER + inset[0], places[tile, 1] + BORDER + inset[1]
        layout, first = (across, columns, corner, cell), (x, y, x + size[0], y + size[1])
        found, corners = table[filled : filled + count], np.empty(count, np.int64)
        place(chosen[:count], flat, layout, first, places[tile, 2], found, corners)
        corrections = np.empty((count, 3))
        at_corners(grid, corners, templates[1:], run, biases[1:], corrections)
        for row in range(count):
            for part in range(3):
                found[row, 5 + part] = corrections[row, part] if len(biases) > 1 else 0.0
        filled += count
    return filled


class Templates:
    """(k, rows, columns, channels) weights and k biases, laid out for the kernels.

    A row of cells must fill a vector, as the channels of any HOG do.
    """

    def __init__(self, weights: np.ndarray, biases: np.ndarray) -> None:
        flat = weights.reshape(*weights.shape[:2], -1)
        self.run, self.biases = flat.shape[2], np.asarray(biases, float)
        # A row's last vector ends with the row, and is 0 where it overlaps the one before.
        whole, overlap = self.run - self.run % FLOATS, -self.run % FLOATS
        flat = np.insert(flat, [whole] * overlap, 0, axis=2)
        flat = np.pad(flat, ((0, 0), (_BLANK, _BLANK), (0, 0)))
        room = aligned(np.empty(flat.size + 16, np.float32))
        self.vectors = room[: flat.size].reshape(flat.shape)
        self.vectors[:] = flat

    def at(self, grid: np.ndarray, corners: np.ndarray, first: int = 0) -> np.ndarray:
        """`w·x + b` of the templates from `first` on, for windows whose first cells are `corners`.

        `grid` is (images, rows, columns, channels), and `corners` are flat indices of its cells.
        """
        vectors, biases = self.vectors[first:], self.biases[first:]
        products = np.empty((len(corners), len(biases)))
        at_corners(grid, corners, vectors, self.run, biases, products)
        return products

    def everywhere(self, grid: np.ndarray, corner: int, down: int, across: int) -> np.ndarray:
        """The first template's `w·x + b` for a rectangle of windows, which begins at `corner`."""
        products = np.empty((down, across))
        slide(grid, corner, self.vectors[0], self.run, self.biases[0], products)
        return products


@lru_cache(maxsize=8)
def templates_of(stage: Stage) -> Templates:
    """The score and then, if the stage has one, the three parts of its box correction."""
    return Templates(*stage.heads)


def apply_heads(stage: Stage, features: np.ndarray) -> np.ndarray:
    """For each window its score and, if the stage has one, its box correction."""
    corners = np.arange(len(features)) * stage.window.rows * stage.window.columns
    return templates_of(stage).at(np.ascontiguousarray(features), corners)


@kernel
def at_corners(
    grid: np.ndarray,
    corners: np.ndarray,
    templates: np.ndarray,
    run: int,
    biases: np.ndarray,
    products: np.ndarray,
) -> None:
    count, rows, padded = templates.shape
    channels, stride = grid.shape[3], grid.shape[2] * grid.shape[3]
    # Two windows and two templates at a time: each load serves two products.
    for window in range(0, len(corners), 2):
        other = min(window + 1, len(corners) - 1)
        for first in range(0, count, 2):
            second = min(first + 1, count - 1)
            a_first = a_second = b_first = b_second = zeros(FLOATS)
            for row in range(_BLANK, rows - _BLANK):
                for vector in range(0, padded, FLOATS):
                    at = (row - _BLANK) * stride + min(vector, run - FLOATS)
                    a = load(grid, corners[window] * channels + at, FLOATS)
                    b = load(grid, corners[other] * channels + at, FLOATS)
                    weights = load(templates, (first * rows + row) * padded + vector, FLOATS)
                    a_first, b_first = a_first + a * weights, b_first + b * weights
                    weights = load(templates, (second * rows + row) * padded + vector, FLOATS)
                    a_second, b_second = a_second + a * weights, b_second + b * weights
            products[window, first] = total(a_first) + biases[first]
            products[window, second] = total(a_second) + biases[second]
            products[other, first] = total(b_first) + biases[first]
            products[other, second] = total(b_second) + biases[second]


@kernel
def slide(
    grid: np.ndarray, corner: int, template: np.ndarray, run: int, bias: float, products: np.ndarray
) -> None:
    (rows, padded), (down, across) = template.shape, products.shape
    channels, stride = grid.shape[3], grid.shape[2] * grid.shape[3]
    # Windows above each other meet the same cells, with weights one row apart. So three rows of
    # three windows share their loads, and the template's blank rows cover the ends.
    for y in range(0, down, 3):
        deep = min(3, down - y)
        for left in range(0, across, 3):
            centre, right = min(left + 1, across - 1), min(left + 2, across - 1)
            top = middle = low = zeros(FLOATS), zeros(FLOATS), zeros(FLOATS)
            for row in range(rows - 2 * _BLANK + deep - 1):
                start = (y + row) * stride + corner * channels
                for vector in range(0, padded, FLOATS):
                    at = start + min(vector, run - FLOATS)
                    cells = (
                        load(grid, at + left * channels, FLOATS),
                        load(grid, at + centre * channels, FLOATS),
                        load(grid, at + right * channels, FLOATS),
                    )
                    top = _added(top, cells, load(template, (row + 2) * padded + vector, FLOATS))
                    middle = _added(
                        middle, cells, load(template, (row + 1) * padded + vector, FLOATS)
                    )
                    low = _added(low, cells, load(template, row * padded + vector, FLOATS))
            for row in range(deep):
                sums = top if row == 0 else middle if row == 1 else low
                products[y + row, left] = total(sums[0]) + bias
                products[y + row, centre] = total(sums[1]) + bias
                products[y + row, right] = total(sums[2]) + bias


@inner_kernel
def _added(sums: tuple, cells: tuple, weights: np.ndarray) -> tuple:
    return sums[0] + cells[0] * weights, sums[1] + cells[1] * weights, sums[2] + cells[2] * weights
