"""How sure the model is of this camera's people, and whether learning the camera could help."""

import math
from collections.abc import Callable

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.tracking.background import Background
from detector.tracking.observations import Size

_SUITS = (2.4, 0.3)  # Learning cannot help from this usual margin on, up to this missed share.
_MOVING = 0.0003  # Something moves if this share of the picture does: half of a small person.
_EVIDENCE = 1.0  # It takes so many seconds of motion to tell, after as many in which tracks form.
_LIGHT_SHARE = 0.4  # If more than this share of the picture changes, the light has.
_REACH = 1.3  # Limbs, bags and shadows reach to so many times a box's size.
_REMEMBERED = 1000  # The usual margin is the mean of about so many boxes.
_HALF_LIFE = 6 * 3600.0  # After so many seconds, what was seen counts half.


class ModelCheck:
    def __init__(self, ignored: Callable[[Size], np.ndarray]) -> None:
        self.ignored = ignored
        self._motion = np.zeros(2)  # all of it, and what got no box
        self._earlier: tuple[np.ndarray, float] = np.empty(0), -math.inf
        self._boxes = 0
        self.usual_margin = 0.0
        """By how much the tracked people's scores have lately exceeded the threshold."""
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

    def weigh_margins(self, margins: np.ndarray) -> None:
        for margin in margins.tolist():
            self._boxes = min(self._boxes + 1, _REMEMBERED)
            self.usual_margin += (margin - self.usual_margin) / self._boxes

    def weigh_motion(self, background: Background, people: np.ndarray, time: float) -> None:
        (earlier, then), self._earlier = self._earlier, (background.thumbnail, time)
        if earlier.shape != background.thumbnail.shape or background.changed_share > _LIGHT_SHARE:
            return
        boxes = around(centres(people), _REACH * sizes(people))
        shares = background.moving(earlier, boxes, self.ignored(background.size))
        self.is_moving, seconds = shares[0] > _MOVING, min(time - then, 1)
        if self._moving_seconds >= _EVIDENCE:
            self._motion *= 0.5 ** ((time - then) / _HALF_LIFE)
            self._motion += seconds * np.array(shares)
        self._moving_seconds += seconds * self.is_moving
