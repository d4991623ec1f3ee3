"""Signs that the model is the wrong one for the footage, so that a low count is never silent."""

import math
from collections.abc import Callable

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.detection.model.geometry import ANOTHER_CAMERA, Geometry
from detector.tracking.background import Background

_MISSED_SHARE = 0.6
_LEAST_MOTION = 0.02  # shares of the picture, times seconds: a second or two of one person
_UPSET = 0.4  # of the picture: so much does not move at once, unless the light changes
_REACH = 1.3  # limbs, bags and shadows reach beyond a box
_VIEW_SECONDS = 2.0
_HALF_LIFE = 6 * 3600.0  # seconds, so that a camera that runs for months speaks of today

Size = tuple[int, int]


class Doubts:
    def __init__(self, geometry: Geometry | None, ignored: Callable[[Size], np.ndarray]) -> None:
        """`ignored` gives the boxes of a frame in which motion does not matter."""
        self._geometry, self._ignored = geometry, ignored
        self._motion = np.zeros(2)  # all of it, and what got no box
        self._earlier: tuple[np.ndarray, float] = np.empty(0), -math.inf
        self._fit = 0.0
        self._next_view, self._size = -math.inf, (0, 0)

    def weigh_view(self, thumbnail: np.ndarray, size: Size, time: float) -> None:
        self._size = size
        if self._geometry and time >= self._next_view:
            self._next_view = time + _VIEW_SECONDS
            fits = self._geometry.fits(size, thumbnail)
            self._fit = self._fit * 0.5 ** (_VIEW_SECONDS / _HALF_LIFE) + (3 if fits else -1)

    def weigh_motion(self, background: Background, people: np.ndarray, time: float) -> None:
        (earlier, then), self._earlier = self._earlier, (background.thumbnail, time)
        if earlier.shape != background.thumbnail.shape or background.changed_share > _UPSET:
            return
        boxes = around(centres(people), _REACH * sizes(people))
        shares = background.moving(earlier, boxes, self._ignored(self._size))
        self._motion *= 0.5 ** ((time - then) / _HALF_LIFE)
        self._motion += min(time - then, 1) * np.array(shares)

    def notes(self) -> list[str]:
        notes = [ANOTHER_CAMERA] * (self._fit < 0)
        moving, missed = self._motion
        if missed > max(_MISSED_SHARE * moving, _LEAST_MOTION):
            notes.append(
                f"Much of what moves ({missed / moving:.0%}) gets no box. If those are people, "
                "the counts are too low: teach a model this camera with pedhog adapt."
            )
        return notes
