"""What `--rotate` and `--frame-aspect` do to a picture, before anything else sees it."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from detector.base.errors import check_type, refuse
from detector.io.media.pictures import Picture

_ASPECT = re.compile(r"\s*(\d*\.?\d+)\s*[:/xX×]\s*(\d*\.?\d+)\s*")
_MOST_OBLONG = 8


@dataclass(frozen=True)
class Correction:
    rotate: int | None = None
    """Degrees clockwise."""
    frame_aspect: str | None = None
    """W:H of the turned picture. The side that is too short is stretched, so no detail is lost."""

    def __post_init__(self) -> None:
        check_type("rotate", self.rotate, Integral | None, "90, 180 or 270")
        check_type("frame_aspect", self.frame_aspect, str | None, 'text such as "16:9"')
        if self.rotate not in (None, 0, 90, 180, 270) or self.rotate is False:
            refuse("rotate", "90, 180 or 270", self.rotate)
        if self.frame_aspect is not None and not 1 / _MOST_OBLONG <= self._aspect <= _MOST_OBLONG:
            allowed = f"W:H, such as 16:9, from 1:{_MOST_OBLONG} to {_MOST_OBLONG}:1"
            refuse("frame_aspect", allowed, repr(self.frame_aspect))

    def of(self, picture: Picture) -> Picture:
        return _CorrectedPicture(picture, self) if self.rotate or self.frame_aspect else picture

    def size(self, width: int, height: int) -> tuple[int, int]:
        if self.rotate in (90, 270):
            width, height = height, width
        if aspect := self._aspect:
            return max(width, round(height * aspect)), max(height, round(width / aspect))
        return width, height

    def pixels(self, pixels: np.ndarray) -> np.ndarray:
        import cv2  # here, because most pictures need no correction

        size = self.size(pixels.shape[1], pixels.shape[0])
        if self.rotate:
            turns = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180}
            pixels = cv2.rotate(pixels, turns.get(self.rotate, cv2.ROTATE_90_COUNTERCLOCKWISE))
        if size == pixels.shape[1::-1]:
            return pixels
        return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)

    @property
    def _aspect(self) -> float:
        """0 if there is none."""
        sides = _ASPECT.fullmatch(self.frame_aspect or "")
        return float(sides[1]) / float(sides[2]) if sides and float(sides[2]) else 0


NO_CORRECTION = Correction()


class _CorrectedPicture(Picture):
    def __init__(self, stored: Picture, correction: Correction) -> None:
        super().__init__()
        self._stored, self._correction, self.key_frames = stored, correction, stored.key_frames

    @property
    def size(self) -> tuple[int, int]:
        return self._correction.size(*self._stored.size)

    @property
    def luma(self) -> np.ndarray:
        return self._correction.pixels(self._stored.luma)

    def forget(self) -> None:
        super().forget()
        self._stored.forget()

    def _read(self) -> np.ndarray:
        return self._correction.pixels(self._stored.rgb)

    def __reduce__(self) -> tuple[Any, ...]:
        return _CorrectedPicture, (self._stored, self._correction)
