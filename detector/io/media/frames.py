"""A frame: its picture, its moment in a video or a stream, and the choice among frames."""

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from detector.io.media.images import image_size, read_image

_Read = Callable[[], np.ndarray]


class Picture:
    """An image or a frame, upright. Its pixels are read or converted only when asked for."""

    key_frames: int | None = None
    """How many its video has had so far. None if it is not from a video."""

    def __init__(self, rgb: np.ndarray | None = None, read: _Read | None = None) -> None:
        """Give it the pixels, or a function that reads them."""
        self._rgb, self._read = rgb, read
        self._lock = threading.Lock()

    @property
    def rgb(self) -> np.ndarray:
        """(height, width, 3) uint8."""
        with self._lock:
            if self._rgb is None:
                assert self._read
                self._rgb = self._read()
            return self._rgb

    @property
    def luma(self) -> np.ndarray:
        """(height, width) uint8 brightness, for reading only. Most video has it at no cost."""
        return np.asarray(Image.fromarray(self.rgb).convert("L"))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.rgb.shape[1], self.rgb.shape[0]

    def forget(self) -> None:
        """Free the pixels of a picture that can read them again."""
        self._rgb = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Picture, (self.rgb,)


class ImageFile(Picture):
    """It travels to a cluster's worker as its path, and is read there."""

    def __init__(self, name: str, path: Path | None = None) -> None:
        self._name, self._path = name, path or Path(name).absolute()
        super().__init__(read=partial(read_image, self._path, name))

    @property
    def size(self) -> tuple[int, int]:
        return image_size(self._name) if self._rgb is None else super().size

    def __reduce__(self) -> tuple[Any, ...]:
        return ImageFile, (self._name, self._path)


@dataclass(frozen=True)
class Correction:
    """What `--rotate` and `--frame-aspect` do to a picture, before anything else sees it."""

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
        super().__init__(read=lambda: correction.pixels(stored.rgb))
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

    def __reduce__(self) -> tuple[Any, ...]:
        return _CorrectedPicture, (self._stored, self._correction)


@dataclass(frozen=True)
class Moment:
    """A frame's place in its video."""

    index: int
    time: float
    """Seconds since the first frame."""
    duration: float
    """Until the next frame that was chosen."""
    clock: datetime | None = None
    """When a live frame arrived, with the local offset from UTC."""
    gap: float | None = None
    """For how many seconds before this frame there was none. 0 is a cut of unknown length."""
    is_patchy: bool = False
    """Whether a live source is decoded too slowly to follow its people."""


@dataclass(frozen=True)
class Gap:
    """A live source is lost. It is told when noticed, with each new reason, and with its end."""

    source: str
    reason: str
    start: float
    """The time of the last frame before it, or 0 if the source was down from the start."""
    start_clock: datetime
    end: float | None = None
    """The time of the first frame after it, or at which the source was given up."""
    end_clock: datetime | None = None


Frames = Iterator[tuple[Moment, Picture]]
"""Each frame with its picture, whose `rgb` has the pixels."""


@dataclass(frozen=True)
class Selection:
    """Every Nth frame from `start` up to, but without, `end`."""

    start: float = 0.0
    end: float = math.inf
    every: int = 1

    def choose(self, frames: Frames) -> Frames:
        """Each chosen frame lasts as long as those that it stands for, and has their gaps."""
        held, gap = None, None
        before_end = takewhile(lambda frame: frame[0].time < self.end, frames)
        within = (frame for frame in before_end if frame[0].time >= self.start)
        for count, (moment, picture) in enumerate(within):
            if moment.gap is not None:
                gap = min((gap or 0) + moment.gap, moment.time - self.start)
                if held:  # MP4 says that the frame before a leap lasts through it
                    duration = min(held[0].duration, self.every * moment.duration)
                    held = replace(held[0], duration=duration), held[1]
            if count % self.every == 0:
                if held:
                    yield held
                held, gap = (replace(moment, gap=gap), picture), None
            elif held and gap is None:
                duration = moment.time + moment.duration - held[0].time
                held = replace(held[0], duration=duration), held[1]
        if held:
            yield held
