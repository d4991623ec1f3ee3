"""Where in a frame to scan, and for which heights.

Tracks are looked for where they are expected. Newcomers are looked for where the picture has
changed, or everywhere if the camera moves, at the heights that people have had there. Now and then
a wider look drops the limits on height, and a sweep drops all limits.
"""

import math
from collections import deque

import numpy as np

from detector.scanning.tiles import Region
from detector.tracking.motion import BOX_NOISE

WIDE_SECONDS = 1.0
SWEEP_SECONDS = 15.0
SPREAD = 1.3
"""By this factor a person may be taller or shorter than is usual at their place."""
_REMEMBERED = 400  # people's boxes, taken once a second
_FEWEST = 12
_LEAST_CHANGED = 0.04  # the area that a person changes, over their height squared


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
        self.shortest = float(np.quantile(heights, 0.03))
        self._line = None
        if feet.std() > 0.15 * heights.mean():  # else people at one distance hide the slope
            slope, offset = np.polyfit(feet, heights, 1)
            errors = np.log(heights / np.maximum(slope * feet + offset, 1))
            self._line = slope, offset, max(SPREAD, math.exp(np.quantile(np.abs(errors), 0.97)))

    def heights(self, top: float, bottom: float) -> tuple[float, float]:
        """The range for people whose feet are between these rows."""
        if self._line is None:
            return self.shortest / SPREAD, math.inf
        slope, offset, spread = self._line
        ends = slope * top + offset, slope * bottom + offset
        return min(ends) / spread, max(ends) * spread


class Attention:
    def __init__(self, size: tuple[int, int], lowest: float, may_raise: bool) -> None:
        """Nobody under `lowest` is ever looked for. `may_raise` lets the footage raise that."""
        self.min_height = lowest
        """From this height on, a moving camera's frames are scanned whole."""
        self._whole = (0.0, 0.0, float(size[0]), float(size[1]))
        self._lowest, self._may_raise = lowest, may_raise
        self._perspective = Perspective()
        self._next_wide = self._next_sweep = self._next_lesson = -math.inf

    def regions(
        self,
        time: float,
        tracks: np.ndarray,
        shift: np.ndarray,
        changes: tuple[np.ndarray, np.ndarray] | None,
    ) -> list[Region] | None:
        """None is everything. `changes` has the foreground's patches, if the camera is still."""
        is_wide = time >= self._next_wide
        if is_wide:
            self._next_wide = time + WIDE_SECONDS
        if time >= self._next_sweep or (changes is None and is_wide):
            self._next_sweep = time + SWEEP_SECONDS
            return None
        expected = _around_tracks(tracks, shift)
        if changes is None:
            return [Region(self._whole, self.min_height), *expected]
        return expected + self._around_changes(*changes, is_wide)

    def sweep_soon(self) -> None:
        self._next_sweep = -math.inf

    def learn(self, time: float, positions: np.ndarray) -> None:
        """Hear where the people are of whom the tracker is sure."""
        if time < self._next_lesson:
            return
        self._next_lesson = time + 1
        self._perspective.learn(positions)
        wanted = max(self._perspective.shortest / SPREAD, self._lowest)
        if self._may_raise and not 1 / 1.1 < wanted / self.min_height < SPREAD:
            self.min_height = float(math.floor(wanted)) if wanted > self._lowest else self._lowest

    def _around_changes(self, boxes: np.ndarray, areas: np.ndarray, is_wide: bool) -> list[Region]:
        tallest = np.minimum(2 * (boxes[:, 3] - boxes[:, 1]), np.sqrt(areas / _LEAST_CHANGED))
        regions, large = [], tallest >= self._lowest
        for (x0, y0, x1, y1), high in zip(boxes[large].tolist(), tallest[large], strict=True):
            low = self._lowest
            if not is_wide:
                usual = self._perspective.heights(min(y0 + low, y1), max(y1, y0 + high))
                low, high = max(low, usual[0]), min(high, usual[1])
            # A centre lies half a height inside the patch, unless only part of the person shows.
            x0, x1 = sorted((x0 + 0.1 * low, x1 - 0.1 * low))
            y0, y1 = sorted((y0 + 0.35 * low, y1 - 0.35 * low))
            if low <= high:
                regions.append(Region((x0, y0, x1, y1), low, high))
        return regions


def _around_tracks(tracks: np.ndarray, shift: np.ndarray) -> list[Region]:
    positions = tracks["position"] + shift
    reach = 2 * np.sqrt(tracks["position_variance"] + BOX_NOISE**2) * positions[:, 2:]
    lows, highs = (positions - reach).tolist(), (positions + reach).tolist()
    return [
        Region((x0, y0, x1, y1), low, high)
        for (x0, y0, low), (x1, y1, high) in zip(lows, highs, strict=True)
    ]
