"""From an image to one box for each object: by the pyramid, or as a camera's geometry says."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.base.defaults import MAX_PIXELS
from detector.base.errors import PedhogError
from detector.detection.model import Model
from detector.detection.model.geometry import Geometry
from detector.detection.scanning.atlas import Atlas, Pages, plan_cells
from detector.detection.scanning.candidates import Candidates, merge
from detector.detection.scanning.cascade import Cascade, Selector, Sieve
from detector.detection.scanning.tiles import Region, table_of, tile_over

_NOWHERE = np.empty((0, 3))
_SMALLEST_SHARE = 1 / 18  # of a picture's shorter side: smaller people cost too much to look for
_LEAST_LENGTH = 16  # pixels: a small copy of a camera's frames is not enlarged without end
_COARSER = 1.3  # the pyramid's steps in one of ours: most people are near their place's usual size
_CORNERS = [0, 1, 2, 1, 0, 3, 2, 3]  # a box's edges, as the x and y of its four corners
_BEYOND = 0.15  # lengths by which a person's centre may lie outside the frame


@dataclass(frozen=True)
class Search:
    cascade: Cascade
    geometry: Geometry | None = None
    """At the size of the images that are searched."""

    @property
    def has_second_stage(self) -> bool:
        """Only then are `expected` objects looked at."""
        return len(self.cascade.stages) > 1

    @staticmethod
    def of(model: Model, cascade: Cascade, size: tuple[int, int], lowest: float | None) -> "Search":
        """For images of this size. Without `lowest`, that or a geometry says where to start."""
        if lowest is None:
            usual = min(default_min_height(model, size), cascade.max_height)
            cascade = replace(cascade, min_height=usual)
        _check_size(model, cascade.min_height, *size)
        geometry = model.geometry.at(size) if model.geometry else None
        if geometry is None:
            return Search(cascade)
        if lowest is None:
            lowest = min(max(geometry.shortest, _LEAST_LENGTH), cascade.max_height)
        cover = min(geometry.most_overlap, cascade.preset.max_cover)
        preset = replace(cascade.preset, max_cover=cover)
        return Search(replace(cascade, preset=preset, min_height=lowest), geometry)

    def with_preset(self, **changes: Any) -> "Search":
        preset = replace(self.cascade.preset, **changes)
        return replace(self, cascade=replace(self.cascade, preset=preset))

    def find(self, image: np.ndarray, threshold: float, *, bgr: bool = False) -> Candidates:
        """The objects that score at least `threshold`, best first, with boxes that are not cut."""
        return merge(self.candidates(image, threshold, bgr=bgr), self.cascade.preset, threshold)

    def candidates(
        self,
        image: np.ndarray,
        threshold: float,
        regions: Sequence[Region] | None = None,
        expected: np.ndarray = _NOWHERE,
        sieve: Sieve | None = None,
        *,
        bgr: bool = False,
    ) -> Candidates:
        """What the last stage has scored, with several boxes for each object.

        The first stage slides in the `regions`, or everywhere. The second one also looks at each
        `expected` centre x, centre y and height, and at no window that the `sieve` holds back.
        """
        cascade, selector = self.cascade, replace(self.cascade.selector(threshold), sieve=sieve)
        if self.geometry:
            return self._in_atlas(self.geometry, image, bgr, selector, regions, expected)
        pyramid = cascade.pyramid(image, bgr=bgr)
        selector.expected = self._boxes(expected[:, :2], expected[:, 2:])
        tiles = [] if regions == [] else cascade.tiles(pyramid, regions)
        return cascade.run(pyramid, selector, tiles)[-1]

    def _in_atlas(
        self,
        geometry: Geometry,
        image: np.ndarray,
        bgr: bool,
        selector: Selector,
        regions: Sequence[Region] | None,
        expected: np.ndarray,
    ) -> Candidates:
        """Scan each place only at the lean and the lengths that people have there."""
        cascade, window = self.cascade, self.cascade.stages[0].window
        cells = plan_cells(geometry, cascade.min_height, cascade.max_height)
        cells = cells if regions is None else _within(cells, regions, geometry)
        middles = np.vstack([centres(cells[:, :4]), expected[:, :2]])
        if not len(middles):
            return Candidates.join([])
        pages = Pages.of(middles, geometry.uprights(middles), geometry.size)
        numbers = np.arange(len(middles))
        boxes = pages.covering(numbers[: len(cells)], cells[:, :4])
        step = cascade.preset.step ** (_COARSER / len(cascade.preset.shifts))
        tiles = [
            tile_over(window, box, height)
            for box, (low, high) in zip(boxes.tolist(), cells[:, 4:].tolist(), strict=True)
            for height in _heights(low, high, step)
        ]
        selector.expected = self._boxes(pages.origins(numbers[len(cells) :]), expected[:, 2:])

        def in_image(boxes: np.ndarray) -> np.ndarray:
            return geometry.boxes(np.hstack([pages.to_image(centres(boxes)), sizes(boxes)[:, 1:]]))

        if sieve := selector.sieve:
            selector.sieve = lambda boxes, scores: sieve(in_image(boxes), scores)
        last = cascade.run(Atlas(image, window, pages, bgr=bgr), selector, tiles)[-1]
        boxes, lengths = in_image(last.boxes), sizes(last.boxes)[:, 1]
        margins = np.minimum(centres(boxes), geometry.size - centres(boxes)).min(axis=1) / lengths
        is_long = lengths * math.sqrt(step) >= cascade.min_height
        return replace(last, boxes=boxes)[(margins > -_BEYOND) & is_long]

    def _boxes(self, points: np.ndarray, heights: np.ndarray) -> np.ndarray:
        return around(points, heights * (self.cascade.stages[-1].window.object_aspect, 1))


def default_min_height(model: Model, size: tuple[int, int]) -> float:
    """Half the height that the last stage reads. In larger pictures it rises to the model's own."""
    half = model.stages[-1].window.object_height / 2
    return min(max(half, round(min(size) * _SMALLEST_SHARE)), model.object_height)


def _check_size(model: Model, min_height: float, width: int, height: int) -> None:
    """Refuse an image that is over the limit, as it is or as `min_height` enlarges it."""
    zoom = max(model.object_height / min_height, 1)
    if width * height * zoom * zoom <= MAX_PIXELS:
        return
    limit = f"the limit of {MAX_PIXELS // 10**6} million pixels"
    if width * height > MAX_PIXELS:
        raise PedhogError(f"{width}×{height} is over {limit}")
    least = math.ceil(model.object_height * math.sqrt(width * height / MAX_PIXELS))
    raise PedhogError(
        f"a minimum height of {min_height:g} px enlarges {width}×{height} "
        f"beyond {limit}; use --min-height {least} or more"
    )


def _within(cells: np.ndarray, regions: Sequence[Region], geometry: Geometry) -> np.ndarray:
    """The cells that some region asks for, each shrunk to what is asked of it."""
    wanted, starts, ends = table_of(regions), [0, 1, 4], [2, 3, 5]
    low = np.maximum(cells[:, None, starts], wanted[:, starts])
    high = np.minimum(cells[:, None, ends], wanted[:, ends])
    meets = (low <= high).all(axis=2, keepdims=True)
    shrunk = np.empty_like(cells)
    shrunk[:, starts] = low.min(axis=1, where=meets, initial=np.inf)
    shrunk[:, ends] = high.max(axis=1, where=meets, initial=-np.inf)
    shrunk = shrunk[meets.any(axis=(1, 2))]
    lengths = geometry.figures(shrunk[:, _CORNERS].reshape(-1, 2)).lengths.reshape(-1, 4)
    shrunk[:, 4] = np.maximum(shrunk[:, 4], lengths.min(axis=1) / geometry.spread)
    shrunk[:, 5] = np.minimum(shrunk[:, 5], lengths.max(axis=1) * geometry.spread)
    return shrunk[shrunk[:, 4] <= shrunk[:, 5]]


def _heights(low: float, high: float, step: float) -> list[float]:
    """The middles of equal parts of a range, which are about `step` apart."""
    count = max(round(math.log(high / low, step)), 1)
    return [low * (high / low) ** ((part + 0.5) / count) for part in range(count)]
