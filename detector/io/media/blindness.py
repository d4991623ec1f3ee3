"""Notice when frames still come, but show nothing of the scene."""

import math
import zlib
from collections import deque
from typing import Literal

import numpy as np
from PIL import Image

from detector.io.media.gaps import SLOWEST_PACE_SECONDS
from detector.io.media.pictures import Picture

BLACK_SECONDS = 1.0
FROZEN_SECONDS = 30.0
_DARK, _FLAT = 32, 6
"""In grey levels: no part of a black picture is brighter, or differs more from another."""
_VISIBLE = 16
"""In grey levels. Compressing one picture again and again changes no part of it by as much."""
_REMEMBERED = 1024


class Blindness:
    """Watches the pictures of one source."""

    def __init__(self) -> None:
        self.since = 0.0
        """The time from which the picture has been black or frozen, once `check` says so."""
        self._last_time = -math.inf
        self._last_lit = 0.0
        self._last_news = 0.0, 0
        self._parts = np.empty(0, np.int16)
        self._seen: deque[int] = deque(maxlen=_REMEMBERED)

    def check(self, picture: Picture, time: float) -> Literal["black", "frozen"] | None:
        is_first, self._last_time = time - self._last_time > SLOWEST_PACE_SECONDS, time
        luma = picture.luma
        # Recorders write a running clock at the top or the bottom, also on a dead picture.
        margin, step = len(luma) // 8, max(1, len(luma) // 120)
        sample = np.ascontiguousarray(luma[margin : len(luma) - margin : step, ::step])
        parts = np.asarray(Image.fromarray(sample).reduce(4), np.int16)  # without the noise
        # An encoder that is fed one picture goes through the same few after each key frame.
        # A clip in a loop repeats itself too, but it moves.
        has_moved = parts.shape != self._parts.shape or np.abs(parts - self._parts).max() > _VISIBLE
        if (checksum := zlib.crc32(sample.data)) not in self._seen or has_moved or is_first:
            self._parts = parts
            self._seen.append(checksum)
            self._last_news = time, picture.key_frames or 0
        if is_first or parts.max() > _DARK or np.ptp(parts) > _FLAT:
            self._last_lit = time
        if time - self._last_lit >= BLACK_SECONDS:
            self.since = self._last_lit
            return "black"
        # A codec may repeat an empty scene for minutes, but its key frames bring fresh noise.
        news, key_frames = self._last_news
        if time - news >= FROZEN_SECONDS and picture.key_frames != key_frames:
            self.since = news
            return "frozen"
        return None
