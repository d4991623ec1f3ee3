"""What `--rotate` and `--frame-aspect` do to a picture, before anything else sees it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from detector.io.media.pictures import Picture


@dataclass(frozen=True)
class Correction:
    rotate: int | None = None
    """Degrees clockwise."""
    aspect: float | None = None
    """Width over height once it is turned. The side that is too short is stretched."""

    def of(self, picture: Picture) -> Picture:
        return _CorrectedPicture(picture, self) if self.rotate or self.aspect else picture

    def size(self, width: int, height: int) -> tuple[int, int]:
        if self.rotate in (90, 270):
            width, height = height, width
        if aspect := self.aspect:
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
