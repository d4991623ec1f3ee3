"""Where in a frame to scan, and for which heights.

Tracks are looked for where they are expected. Newcomers are looked for where the picture has
changed, or everywhere if the camera moves, at the heights that people have had there. Now and then
a wider look drops the limits on height, and a sweep drops all limits.
"""

import math
from collections import deque

import numpy as np

from detector.detection.scanning.search import Search
from detector.detection.scanning.tiles import Region
from detector.tracking.association import SURE
from detector.tracking.background import Background, Blob
from detector.tracking.observations import Size

WIDE_SECONDS = 1.0  # So often, a look drops the limits on height.
SWEEP_SECONDS = (5.0, 120.0)  # The whole frame is scanned so often: at first, and in the end.
SPREAD = 1.3  # By this factor a person may be taller or shorter than is usual at their place.
_REMEMBERED = 400  # The perspective is fitted to so many boxes, taken once a second,
_FEWEST = 12  # and to no fewer than these.
_OUTLIERS = 30  # One of so many boxes may be false.
_CHILD = 0.7  # A child has this share of a short adult's height.
_LEAST_REACH = 0.05  # A track's place is never known better than to so many heights.
_TALLER = 2.0  # By this factor a lone person may be taller or shorter than their blob.
_LEAST_CHANGED = 0.04  # A person's blob has at least this area, in their height squared.


class Perspective:
    """How tall people are by the row of their feet: a straight line, as on level ground."""

    def __init__(self) -> None:
        self.shortest = 0.0
        """Hardly anybody has been shorter. 0 while too few have been seen."""
        self._seen: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED)
        self._line: tuple[float, float, float] | None = None

    def learn(self, positions: np.ndarray) -> None:
        self._seen.extend((y + height / 2, height) for _, y, height in positions.tolist())
        if len(self._seen) < _FEWEST or not len(positions):
            return
        feet, heights = np.array(self._seen).T
        self.shortest = float(np.sort(heights)[len(heights) // _OUTLIERS])
        self._line = None
        if feet.std() > 0.15 * heights.mean():  # else people at one distance hide the slope
            slope = np.cov(feet, heights, bias=True)[0, 1] / feet.var()
            offset = heights.mean() - slope * feet.mean()
            errors = np.log(heights / np.maximum(slope * feet + offset, 1))
            spread = math.exp(np.sort(np.abs(errors))[-1 - len(errors) // _OUTLIERS])
            self._line = float(slope), float(offset), max(SPREAD, spread)

    def heights(self, top: float, bottom: float) -> tuple[float, float]:
        """The range for people whose feet are between these rows."""
        if self._line is None:
            return self.shortest / SPREAD, math.inf
        slope, offset, spread = self._line
        ends = slope * top + offset, slope * bottom + offset
        return min(ends) / spread, max(ends) * spread

    def are_odd(self, boxes: np.ndarray) -> np.ndarray:
        if self._line is None:
            return np.zeros(len(boxes), bool)
        slope, offset, spread = self._line
        return _are_odd(boxes[:, 3] - boxes[:, 1], slope * boxes[:, 3] + offset, spread)


class ScanPlanner:
    def __init__(self, size: Size, search: Search, lowest: float, may_raise: bool) -> None:
        """Below `lowest`, people are looked for only where something moves.

        `may_raise` lets the footage raise that height. A geometry already knows the heights.
        """
        self.size, self.min_height = size, lowest
        """From this height on, a moving camera's frames are scanned whole."""
        self._whole = (0.0, 0.0, float(size[0]), float(size[1]))
        self._geometry, self.smallest = search.geometry, search.cascade.min_height
        self._lowest, self._may_raise = lowest, may_raise
        self.perspective = Perspective()
        self._next_wide = self._next_sweep = self._next_sample = -math.inf
        self._sweep_seconds = SWEEP_SECONDS[0]

    def regions(
        self, time: float, vague: list[Region], explained: np.ndarray, background: Background | None
    ) -> tuple[list[Region], bool]:
        """The regions, and whether they are a sweep.

        Changes within the `explained` boxes wait for a wide look.
        """
        is_wide = time >= self._next_wide
        if is_wide:
            self._next_wide = time + WIDE_SECONDS
        if time >= self._next_sweep or (background is None and is_wide):
            self._next_sweep = time + self._sweep_seconds
            self._sweep_seconds = min(2 * self._sweep_seconds, SWEEP_SECONDS[1])
            return [Region(self._whole, self._lowest), *vague], True
        if background is None:
            return [Region(self._whole, self.min_height), *vague], False
        blobs = background.blobs(explained[:0] if is_wide else explained)
        return vague + [found for blob in blobs if (found := self._region(blob, is_wide))], False

    def are_odd(self, boxes: np.ndarray) -> np.ndarray:
        """Which are too tall for anybody standing there, or too short even for a child."""
        if self._geometry is None:
            return self.perspective.are_odd(boxes)
        positions = self._geometry.positions(boxes)
        usual = self._geometry.figures(positions[:, :2]).lengths
        return _are_odd(positions[:, 2], usual, max(self._geometry.spread, SPREAD))

    def sweep_soon(self) -> None:
        self._next_sweep, self._sweep_seconds = -math.inf, SWEEP_SECONDS[0]

    def learn(self, time: float, tracks: np.ndarray, shift: np.ndarray) -> None:
        """Take the heights of the people of whom the tracker is sure."""
        if time < self._next_sample or not len(tracks) or self._geometry:
            return
        self._next_sample = time + 1
        is_clear = (tracks["evidence"] >= SURE / 2) & (tracks["seen"] == time)
        self.perspective.learn(tracks["position"][is_clear] + shift)
        wanted = max(self.perspective.shortest / SPREAD, self._lowest)
        if self._may_raise and not 1 / 1.1 < wanted / self.min_height < SPREAD:
            self.min_height = float(math.floor(wanted)) if wanted > self._lowest else self._lowest

    def _region(self, blob: Blob, is_wide: bool) -> Region | None:
        x0, y0, x1, y1 = blob.box
        extent = max(y1 - y0, x1 - x0) if self._geometry else y1 - y0
        low = min(max(self.smallest, extent / _TALLER), self._lowest)
        high = min(_TALLER * extent, math.sqrt(blob.area / _LEAST_CHANGED))
        if low <= high and not is_wide and self.perspective.shortest:
            usual = self.perspective.heights(min(y0 + low, y1), max(y1, y0 + high))
            low, high = max(self.smallest, usual[0]), min(high, usual[1])
        if low > high:
            return None
        x0, x1 = _centres_within(x0, x1, 0.1 * low, self._whole[2])
        y0, y1 = _centres_within(y0, y1, (0.1 if self._geometry else 0.35) * low, self._whole[3])
        return Region((x0, y0, x1, y1), low, high)


def _are_odd(heights: np.ndarray, usual: np.ndarray, spread: float) -> np.ndarray:
    return (heights > usual * spread * 1.1) | (heights < usual / spread * _CHILD)


def _centres_within(start: float, end: float, inset: float, extent: float) -> list[float]:
    """A person's centre lies well inside their blob, unless the frame's edge cuts them off."""
    return sorted((start + inset * (start > 0), end - inset * (end < extent - 1)))


def region_around(position: list[float], deviation: list[float]) -> Region:
    """Where a track may be, given its standard deviations in heights."""
    x, y, height = position
    across, down, taller = (2 * max(each, _LEAST_REACH) * height for each in deviation)
    return Region((x - across, y - down, x + across, y + down), height - taller, height + taller)
