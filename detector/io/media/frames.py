"""Frames of a video or a stream, and the choice among them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from detector.io.media.pictures import Picture

Content = TypeVar("Content")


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

    def within(self, frames: Iterable[tuple[Moment, Content]]) -> Iterator[tuple[Moment, Content]]:
        for moment, frame in frames:
            if moment.time >= self.end:
                return
            if moment.time >= self.start:
                yield moment, frame

    def choose(self, frames: Frames) -> Frames:
        """Each chosen frame lasts as long as those that it stands for, and has their gaps."""
        held, gap = None, None
        for count, (moment, picture) in enumerate(self.within(frames)):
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
