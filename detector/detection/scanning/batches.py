"""Slide the first stage over many tiles in one call, with Python and its lock out of the loop.

It gives the very rows of `TileScan.table`, for the usual first stage: FHOG and then colour.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from detector.base.runtime.compiling import kernel
from detector.base.runtime.scratch import scratch
from detector.base.runtime.workers import Threads
from detector.detection.features import colour, fhog
from detector.detection.features.extractor import BORDER
from detector.detection.features.pooling import bilinear_shares
from detector.detection.model import Stage
from detector.detection.scanning.correlation import at_corners, slide, templates_of
from detector.detection.scanning.pyramid import Pyramid
from detector.detection.scanning.sliding import place
from detector.detection.scanning.tiles import Tile

_MOST_CELLS = 12_000  # of a batch, whose pixels then stay in the cache
_FHOG_CHANNELS = fhog.FHOG.channels

_Batch = list[tuple[int, Tile]]


def can_batch(stage: Stage) -> bool:
    return stage.window.extractor.names == ("fhog", "colour-near")


def slide_batches(
    stage: Stage, pyramid: Pyramid, tiles: Sequence[Tile], lowest: float, threads: Threads
) -> list[np.ndarray]:
    """Tables with a row for each window that scores `lowest` or more."""
    batches = list(_batches(tiles, threads.count))
    return threads.share(partial(_slide_batch, stage, pyramid, float(lowest)), batches)


def _batches(tiles: Sequence[Tile], threads: int) -> Iterator[_Batch]:
    """Several threads get a few each."""
    sizes = [tile.across.cells * tile.down.cells for tile in tiles]
    most = min(sum(sizes) // (2 * threads), _MOST_CELLS) if threads > 1 else _MOST_CELLS
    batch, cells = [], 0
    for number, tile in enumerate(tiles):
        batch.append((number, tile))
        cells += sizes[number]
        if cells >= most or number == len(tiles) - 1:
            yield batch
            batch, cells = [], 0


def _slide_batch(stage: Stage, pyramid: Pyramid, lowest: float, batch: _Batch) -> np.ndarray:
    extractor, sizes, layouts, places = stage.window.extractor, [], [], []
    for number, tile in batch:
        across, down = tile.across, tile.down
        sizes.append((extractor.pixels(across.cells), extractor.pixels(down.cells)))
        corner = down.skipped * across.cells + across.skipped
        layouts.append((number, across.cells, down.cells, across.windows, down.windows, corner))
        places.append((across.start, down.start, tile.scale))
    layout, at, shapes = np.array(layouts), np.array(places, float), np.array(sizes)
    regions = np.hstack([at[:, :2], at[:, :2] + shapes]) * at[:, 2:]
    pixels = pyramid.cut_each(regions, shapes)
    room = scratch((extractor.channels * max(each[1] * each[2] for each in layouts),), np.float32)
    table = scratch((sum(each[3] * each[4] for each in layouts), 10), float)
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
        number, columns, rows = layouts[tile, 0], layouts[tile, 1], layouts[tile, 2]
        across, down, corner = layouts[tile, 3], layouts[tile, 4], layouts[tile, 5]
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
        layout, first = (number, across, columns, corner, cell), (x, y, x + size[0], y + size[1])
        found, corners = table[filled : filled + count], np.empty(count, np.int64)
        place(chosen[:count], flat, layout, first, places[tile, 2], found, corners)
        corrections = np.empty((count, 3))
        at_corners(grid, corners, templates[1:], run, biases[1:], corrections)
        for row in range(count):
            for part in range(3):
                found[row, 5 + part] = corrections[row, part] if len(biases) > 1 else 0.0
        filled += count
    return filled
