"""The options that say which frames of the inputs are read, and how."""

import math
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from detector.base.errors import OptionError
from detector.base.options import Options, option

if TYPE_CHECKING:
    from detector.io.media.frames import Correction, Selection
    from detector.io.media.inputs import Source

_ASPECT = re.compile(r"\s*(\d*\.?\d+)\s*[:/xX×]\s*(\d*\.?\d+)\s*")
_MOST_OBLONG = 8  # A frame's longer side is at most so many times its shorter one.

FOR_VIDEO_ONLY = ("fps", "join")
"""Where a folder is a set of photos and each file stands alone, these make no sense."""


def _quarter_turns(degrees: int) -> int:
    if degrees not in (0, 90, 180, 270):
        raise ValueError("must be 90, 180 or 270")
    return degrees


def _width_over_height(text: Any) -> float:
    sides = _ASPECT.fullmatch(text) if isinstance(text, str) else None
    aspect = float(sides[1]) / float(sides[2]) if sides and float(sides[2]) else 0
    if not 1 / _MOST_OBLONG <= aspect <= _MOST_OBLONG:
        raise ValueError(f'must be W:H, such as "16:9", from 1:{_MOST_OBLONG} to {_MOST_OBLONG}:1')
    return aspect


def _areas(texts: str | Iterable[str]) -> list[str]:
    from detector.base.shapes import named_texts

    return list(named_texts("ignore", texts).values())


IgnoredAreas = Annotated[
    list[str],
    BeforeValidator(_areas),
    Field(title="X,Y,X,Y,X,Y...", description="Leave out whoever is in this polygon."),
]


class ReadingOptions(Options):
    start: float = option("Where each video starts.", "SECONDS", default=0.0, ge=0)
    end: float | None = option("Where it ends.", "SECONDS", allow_inf_nan=True)
    every: int = option("Scan every Nth frame.", "N", default=1, ge=1)
    fps: float | None = option("The frame rate of a folder, or of a file without times.", "N", gt=0)
    join: bool = option("Read the files as one recording.", default=False)
    rotate: Annotated[int, AfterValidator(_quarter_turns)] | None = option(
        "Turn the picture clockwise first.", "90|180|270"
    )
    frame_aspect: Annotated[float | None, BeforeValidator(_width_over_height)] = option(
        "The picture's true shape, if the file does not say.", "W:H"
    )
    reconnect: float | None = option(
        "How long to keep trying a live source that is down. Default: forever.",
        "SECONDS|forever",
        ge=0,
        allow_inf_nan=True,
    )

    @field_validator("reconnect", mode="before")
    @classmethod
    def _forever(cls, value: Any) -> Any:
        return math.inf if str(value).strip().lower() == "forever" else value

    @model_validator(mode="after")
    def check_times(self) -> Self:
        if self.end is not None and not self.end > self.start:
            raise OptionError("--end must come after --start")
        return self

    @property
    def selection(self) -> "Selection":
        from detector.io.media.frames import Selection

        return Selection(self.start, math.inf if self.end is None else self.end, self.every)

    @property
    def patience(self) -> float:
        """For how many seconds a live source that is down is tried."""
        return math.inf if self.reconnect is None else self.reconnect

    @property
    def correction(self) -> "Correction":
        from detector.io.media.frames import Correction

        return Correction(self.rotate, self.frame_aspect)

    def sources(self, inputs: object) -> list["Source"]:
        """What one input or a list of them stands for."""
        from detector.io.media.inputs import resolve

        return resolve(inputs, self.correction)

    def videos(self, inputs: object) -> list["Source"]:
        """As `sources`, but a folder is a sequence of frames, and a photo fails."""
        from detector.io.media.recordings import as_recordings

        return as_recordings(self.sources(inputs), self.fps, self.join)
