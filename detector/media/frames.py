"""Frames of a video or a stream, and the choice among them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from detector.errors import OptionError
from detector.media.pictures import Picture

Content = TypeVar("Content")


@dataclass(frozen=True)
class Moment:
    """A frame's place in its video."""

    index: int
    time: float
    """Seconds since the first frame."""
    duration: float
    """Until the next frame that was chosen."""
    pixel_aspect: Fraction | None = None


Frames = Iterator[tuple[Moment, Picture]]
"""Each frame with its picture, whose `rgb` has the pixels."""


@dataclass(frozen=True)
class Selection:
    """Every Nth frame from `start` up to, but without, `end`."""

    start: float = 0.0
    end: float = math.inf
    every: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.start < self.end:
            raise OptionError("--start must be 0 or more, and --end must come after it")

    def within(self, frames: Iterable[tuple[Moment, Content]]) -> Iterator[tuple[Moment, Content]]:
        for moment, frame in frames:
            if moment.time >= self.end:
                return
            if moment.time >= self.start:
                yield moment, frame
