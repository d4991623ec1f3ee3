"""Parts of an image, each turned and stretched so that the people in it stand upright.

The parts lie side by side on a plane that exists only as arithmetic: pixels are made when somebody
cuts a region out of it. The cascade searches that plane as it would any image.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.base.runtime.compiling import kernel
from detector.base.runtime.simd import load, store
from detector.detection.model import Window
from detector.detection.model.geometry import Geometry
from detector.detection.scanning.pyramid import Pyramid, blend, mix_pairs

# Within one cell, by how much people may differ: radians of lean, and logs of length and stretch.
_TOLERANCES = np.array([0.4, 0.3, 0.3])
_CELL_SIDES = (1.0, 4.0)  # in people's lengths: no smaller cell is halved, and any larger one is
_LANES, _ZERO = 32, np.float32(0)
# Where a cell is probed, in shares of its sides.
_NINE = np.array([(x, y) for y in (0, 0.5, 1) for x in (0, 0.5, 1)])


@dataclass(frozen=True, eq=False)
class Pages:
    """Where each part comes from. Page n has its middle at (n × `gap`, 0) in the atlas."""

    middles: np.ndarray
    """(n, 2), in the image."""
    uprights: np.ndarray
    """(n, 2, 2): what turns a step on the page into one in the image."""
    gap: float

    @staticmethod
    def of(middles: np.ndarray, uprights: np.ndarray, size: tuple[int, int]) -> "Pages":
        gap = 4 * math.hypot(*size)  # so wide that no window reaches from one page to the next
        return Pages(np.array(middles, float, order="C"), np.ascontiguousarray(uprights), gap)

    @cached_property
    def are_level(self) -> bool:
        """Whether they are only stretched, and not turned."""
        return not self.uprights[:, 1, 0].any()

    def numbers(self, points: np.ndarray) -> np.ndarray:
        """The page of each point of the atlas."""
        return np.rint(points[:, 0] / self.gap).astype(int)

    def origins(self, numbers: np.ndarray) -> np.ndarray:
        return np.outer(numbers, (self.gap, 0))

    def to_image(self, points: np.ndarray) -> np.ndarray:
        numbers = self.numbers(points)
        steps = points - self.origins(numbers)
        return self.middles[numbers] + np.einsum("nij,nj->ni", self.uprights[numbers], steps)

    def covering(self, numbers: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """For each box of the image, the box around it on one page."""
        inverses = np.linalg.inv(self.uprights[numbers])
        steps = np.einsum("nij,nj->ni", inverses, centres(boxes) - self.middles[numbers])
        extents = np.einsum("nij,nj->ni", np.abs(inverses), sizes(boxes))
        return around(self.origins(numbers) + steps, extents)


class Atlas(Pyramid):
    def __init__(
        self, image: np.ndarray, reader: Window | None, pages: Pages, *, bgr: bool = False
    ) -> None:
        super().__init__(image, reader, bgr=bgr)
        self.pages = pages

    def _cut_into(self, regions: np.ndarray, shapes: np.ndarray, pixels: np.ndarray) -> None:
        pages = self.pages
        if pages.are_level:  # the pyramid's own way is three times as fast
            super()._cut_into(pages.to_image(regions.reshape(-1, 2)).reshape(-1, 4), shapes, pixels)
            return
        layout = pages.middles, pages.uprights, pages.gap
        _warp(self._bytes, self._octaves, regions, shapes, *layout, self._red, self._blue, pixels)


@kernel
def _warp(
    pixels: np.ndarray,
    octaves: np.ndarray,
    regions: np.ndarray,
    shapes: np.ndarray,
    middles: np.ndarray,
    uprights: np.ndarray,
    gap: float,
    red: int,
    blue: int,
    planes: np.ndarray,
) -> None:
    """Interpolate bilinearly in the smallest octave that still has about enough pixels."""
    largest, end = 0, 0
    for region in range(len(shapes)):
        largest = max(largest, shapes[region, 0] * shapes[region, 1])
    pairs, shares = np.empty(4 * largest, np.uint16), np.empty(largest, np.uint16)
    starts, downs = np.empty(largest, np.int32), np.empty(largest, np.int32)
    pair_bytes = pairs.view(np.uint8)
    for region in range(len(shapes)):
        width, height = shapes[region, 0], shapes[region, 1]
        area = height * width
        begin, end = end, end + 3 * area
        x0, y0, x1, y1 = regions[region]
        page = min(max(round((x0 + x1) / 2 / gap), 0), len(middles) - 1)
        step_x, step_y, turn = (x1 - x0) / width, (y1 - y0) / height, uprights[page]
        x0, y0 = x0 - page * gap + step_x / 2, y0 + step_y / 2
        covered = abs(step_x * step_y * (turn[0, 0] * turn[1, 1] - turn[0, 1] * turn[1, 0]))
        octave = min(int(math.log2(max(covered, 1)) / 2), len(octaves) - 1)
        source, rows, columns = octaves[octave, 0], octaves[octave, 1], octaves[octave, 2]
        unit = 256 / 2**octave  # places in the octave are in 256ths of a pixel
        along_x = np.float32(unit * turn[0, 0] * step_x)
        along_y = np.float32(unit * turn[1, 0] * step_x)
        last_x, last_y = np.float32(256 * columns - 256), np.float32(max(256 * rows - 257, 0))
        for y in range(height):
            down = y0 + y * step_y
            left = middles[page, 0] + turn[0, 0] * x0 + turn[0, 1] * down
            top = middles[page, 1] + turn[1, 0] * x0 + turn[1, 1] * down
            first_x, first_y = np.float32(unit * left - 127.5), np.float32(unit * top - 127.5)
            row = shares[y * width : (y + 1) * width]
            for x in range(width):  # apart from the next loop, so that it is vectorised
                at_x = np.int32(min(max(first_x + np.float32(x) * along_x, _ZERO), last_x))
                at_y = np.int32(min(max(first_y + np.float32(x) * along_y, _ZERO), last_y))
                starts[x] = 3 * ((at_y >> 8) * np.int32(columns) + (at_x >> 8))
                row[x], downs[x] = at_x & 255, at_y & 255
            for x in range(width):  # one load fetches both neighbours, all three colours
                above = source + starts[x]
                below = above + 3 * columns * (rows > 1)
                upper, lower = load(pixels, above, 8), load(pixels, below, 8)
                store(pair_bytes, 8 * (y * width + x), blend(upper, lower, np.int64(downs[x])))
        for at in range(0, area, _LANES):
            at = min(at, area - _LANES)
            reds, greens, blues = mix_pairs(load(pairs, 4 * at, 128), load(shares, at, _LANES))
            store(planes, begin + red * area + at, reds)
            store(planes, begin + area + at, greens)
            store(planes, begin + blue * area + at, blues)


@lru_cache(maxsize=8)  # a video asks the same for every frame
def plan_cells(geometry: Geometry, shortest: float, tallest: float = math.inf) -> np.ndarray:
    """Divide the frame into cells, within each of which people look much the same.

    A row has a cell's box, and the least and greatest length of a person whose centre is in it.
    """
    tallest = max(min(tallest, math.hypot(*geometry.size)), shortest)
    cells, waiting = [], [np.array([0, 0, *geometry.size], float)]
    while waiting:
        box = waiting.pop()
        leans, lengths, widths = geometry.figures(box[:2] + _NINE * sizes(box))
        low, high = lengths.min() / geometry.spread, lengths.max() * geometry.spread
        low, high = max(low, shortest), min(high, tallest)
        stretches, lengths = widths / lengths, lengths.clip(shortest, tallest)
        leans = np.angle(np.exp(1j * (leans - leans[4])))
        looks = np.column_stack([leans, np.log(lengths), np.log(stretches)]) / _TOLERANCES
        changes = np.array([np.ptp(looks.reshape(3, 3, 3), axis).max() for axis in (1, 0)])
        sides = sizes(box) / lengths[4]
        needs = np.maximum(changes, sides / _CELL_SIDES[1]) * (sides > _CELL_SIDES[0])
        if needs.max() > 1:
            axis, first, second = needs.argmax(), box.copy(), box.copy()
            first[axis + 2] = second[axis] = centres(box)[axis]
            waiting += [second, first]
        elif low <= high:
            cells.append([*box, low, high])
    return np.reshape(cells, (-1, 6))
