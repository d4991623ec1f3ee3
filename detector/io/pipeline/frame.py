"""What passes through the pipeline, and the step that may change it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Protocol

import numpy as np

from detector.base.boxes import Detections
from detector.io.media.frames import Gap, Moment, Picture
from detector.io.records.record import Record

_NOTHING = Detections(np.empty((0, 4), np.float32), np.empty(0, np.float32))


@dataclass(frozen=True, eq=False)
class Frame:
    """An image or a frame, with what was found in it."""

    source: str
    picture: Picture = field(repr=False)
    moment: Moment | None = None
    """None for a still image."""
    detections: Detections = _NOTHING
    size: tuple[int, int] = (0, 0)
    """Width and height."""
    number: int = 0
    """Which source of the run this is from. A file may be given twice."""
    anchor: str = "feet"
    blind: str | None = None
    doubt: str | None = None
    """These are as in its record."""
    extra: Any = field(default=None, repr=False)
    """Whatever a step wants its drawing function or its reader to know."""
    drawing: np.ndarray | None = field(default=None, repr=False)
    """What `draw` gave, if the pipeline was asked to hand that on."""
    replay: Callable[[int], Picture] | None = field(default=None, repr=False)
    """Gives the picture with an index again, if the source can be read twice."""

    @property
    def image(self) -> np.ndarray:
        """The pixels, as upright RGB."""
        return self.picture.rgb

    @property
    def index(self) -> int | None:
        return self.moment.index if self.moment else None

    @property
    def time(self) -> float | None:
        """Seconds since the source's first frame."""
        return self.moment.time if self.moment else None

    @property
    def clock(self) -> datetime | None:
        """When a live frame arrived."""
        return self.moment.clock if self.moment else None

    def without_pixels(self) -> "Frame":
        """The same frame, light enough to keep. A live frame has to keep its pixels."""
        if self.replay is None or self.moment is None:
            return self
        return replace(self, picture=self.replay(self.moment.index))

    def record(self) -> Record:
        gap = self.moment.gap if self.moment else None
        place = self.source, self.index, self.time, *self.size
        return Record(*place, self.detections, self.clock, gap, self.anchor, self.blind, self.doubt)


class Step(Protocol):
    """The state of one source. Each method gives what is now final: frames, and anything else.

    It may keep frames back, `without_pixels`, provided that it hands them on in order. It is
    flushed when the source ends or fails, on `Pipeline.stop` and on Ctrl-C.
    A `PedhogError` from `feed` makes the source fail, and the other sources go on.
    """

    def feed(self, frame: Frame) -> Iterable[object]:
        """Take the next frame. `dataclasses.replace` gives it other detections."""

    def gap(self, gap: Gap) -> Iterable[object]:
        """Hear that a live source was lost (`gap.end` is None), or that the gap is over."""

    def flush(self) -> Iterable[object]:
        """Give all that was kept back. No frame follows."""
