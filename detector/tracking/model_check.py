"""Signs that the model is the wrong one for the footage, so that a low count is never silent."""

import math
from collections.abc import Callable

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.detection.model.geometry import ANOTHER_CAMERA, Geometry
from detector.tracking.background import Background
from detector.tracking.observations import Size

_MISSED_SHARE = 0.6  # The model does not suit if more than this share of the motion gets no box,
_LEAST_MOTION = 0.02  # and that is so many whole pictures for a second: a person for a step or two.
_SUITS = (2.1, 0.3)  # Learning cannot help from this usual margin on, up to this missed share.
_MOVING = 0.0003  # Something moves if this share of the picture does: half of a small person.
_EVIDENCE = 1.0  # It takes so many seconds of motion to tell, after as many in which tracks form.
_LIGHT_SHARE = 0.4  # If more than this share of the picture changes, the light has.
_REACH = 1.3  # Limbs, bags and shadows reach to so many times a box's size.
_VIEW_SECONDS = 2.0  # So often, the picture is compared with the view that the model has learned.
_REMEMBERED = 1000  # The usual margin is the mean of about so many boxes.
_HALF_LIFE = 6 * 3600.0  # After so many seconds, what was seen counts half.


class ModelCheck:
    def __init__(self, geometry: Geometry | None, ignored: Callable[[Size], np.ndarray]) -> None:
        self._geometry, self.ignored = geometry, ignored
        self._motion = np.zeros(2)  # all of it, and what got no box
        self._earlier: tuple[np.ndarray, float] = np.empty(0), -math.inf
        self._fit, self._boxes = 0.0, 0
        self.usual_margin = 0.0
        """By how much the tracked people's scores have lately exceeded the threshold."""
        self._next_view, self._size = -math.inf, (0, 0)
        self.is_moving, self._moving_seconds = False, 0.0

    @property
    def suits(self) -> bool | None:
        """Whether the model is sure of its people, and has a box for most of what moves.

        None until enough has moved before a fixed camera.
        """
        if self._moving_seconds < 2 * _EVIDENCE:
            return None
        moving, missed = self._motion
        return bool(self.usual_margin >= _SUITS[0] and missed <= _SUITS[1] * moving)

    def weigh_view(self, thumbnail: np.ndarray, size: Size, time: float) -> None:
        self._size = size
        if self._geometry and time >= self._next_view:
            self._next_view = time + _VIEW_SECONDS
            fits = self._geometry.fits(size, thumbnail)
            self._fit = self._fit * 0.5 ** (_VIEW_SECONDS / _HALF_LIFE) + (3 if fits else -1)

    def weigh_margins(self, margins: np.ndarray) -> None:
        for margin in margins.tolist():
            self._boxes = min(self._boxes + 1, _REMEMBERED)
            self.usual_margin += (margin - self.usual_margin) / self._boxes

    def weigh_motion(self, background: Background, people: np.ndarray, time: float) -> None:
        (earlier, then), self._earlier = self._earlier, (background.thumbnail, time)
        if earlier.shape != background.thumbnail.shape or background.changed_share > _LIGHT_SHARE:
            return
        boxes = around(centres(people), _REACH * sizes(people))
        shares = background.moving(earlier, boxes, self.ignored(self._size))
        self.is_moving, seconds = shares[0] > _MOVING, min(time - then, 1)
        if self._moving_seconds >= _EVIDENCE:
            self._motion *= 0.5 ** ((time - then) / _HALF_LIFE)
            self._motion += seconds * np.array(shares)
        self._moving_seconds += seconds * self.is_moving

    def notes(self) -> list[str]:
        notes = [ANOTHER_CAMERA] * (self._fit < 0)
        moving, missed = self._motion
        if missed > max(_MISSED_SHARE * moving, _LEAST_MOTION):
            notes.append(
                f"Much of what moves ({missed / moving:.0%}) gets no box. If those are people, "
                "the counts are too low: let it learn the camera, if need be with --from-motion."
            )
        return notes
