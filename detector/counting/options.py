"""The options of `track` and `count`: what is counted at a camera, and where that is written."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from detector.base.errors import OptionError
from detector.base.options import Choice, Options
from detector.io.options import IgnoredAreas, ReadingOptions
from detector.tracking.options import TrackerOptions

if TYPE_CHECKING:
    from detector.base.shapes import Shapes

INTERVAL = 60.0
"""The seconds that a row of counts covers, unless the user says."""


class Anchor(Choice):
    """The point of a box that lines and zones count."""

    feet = "feet"
    centre = "centre"

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return super()._missing_(str(value).lower().replace("center", "centre"))


class TrackFormat(Choice):
    jsonl = "jsonl"
    csv = "csv"
    mot = "mot"


def _by_name(kind: str) -> BeforeValidator:
    def parsed(texts: Any) -> dict[str, str]:
        from detector.base.shapes import named_texts

        return named_texts(kind, texts)

    return BeforeValidator(parsed)


class CameraOptions(ReadingOptions, TrackerOptions):
    """All that one camera can have of its own, whether from options or from a site file."""

    lines: Annotated[dict[str, str], _by_name("line")] = Field(
        {},
        serialization_alias="line",
        title="NAME=X0,Y0,X1,Y1",
        description="Count who crosses it, in pixels or %. Drawn from left to right, 'in' is "
        "downwards.",
    )
    zones: Annotated[dict[str, str], _by_name("zone")] = Field(
        {},
        serialization_alias="zone",
        title="NAME=X,Y,X,Y,X,Y...",
        description="Count the visits to this polygon.",
    )
    ignore: IgnoredAreas = []
    anchor: Anchor | None = Field(
        None, description="The point that is counted. Default: as the model says."
    )
    min_stay: float = Field(
        0.0, ge=0, le=3600, title="SECONDS", description="A shorter stay in a zone is no visit."
    )
    learn: bool | None = Field(
        None, description="Learn the camera if that will help. Default: yes, without --model."
    )
    from_motion: bool = Field(False, description="Learn it, since what moves here is people.")

    @property
    def shapes(self) -> "Shapes":
        from detector.base.shapes import Line, Shapes, Zone

        return Shapes(
            tuple(Line.parse(*each) for each in self.lines.items()),
            tuple(Zone.parse(*each) for each in self.zones.items()),
            tuple(Zone.parse(str(number), text) for number, text in enumerate(self.ignore, 1)),
        )


class RunOptions(Options):
    """What holds for all cameras of a run."""

    site: Path | None = Field(
        None, title="SITE.toml", description="Cameras that each have their own settings."
    )
    out: Path | None = Field(None, title="FILE", description="Write the tracks here; - is stdout.")
    format: TrackFormat | None = Field(None, description="Default: by the ending of --out.")
    draw: Path | None = Field(
        None, title="DIR", description="Write videos with tracks and counts here."
    )
    events: Path | None = Field(
        None, title="FILE.jsonl", description="Write each crossing and visit; - is stdout."
    )
    counts: Path | None = Field(
        None, title="FILE.csv", description="Write the counts of each interval."
    )
    interval: float | None = Field(
        None,
        ge=0.1,
        le=1e7,
        title="SECONDS",
        description=f"For --counts and --report. Default: {INTERVAL:g}.",
    )
    report: Path | None = Field(
        None, title="FILE.html", description="Write a page with paths, counts and people."
    )
    save_model: Path | None = Field(
        None, title="FILE.npz", description="Keep the model that it learns."
    )
    pictures: bool = Field(True, description="Whether the report shows pictures of the footage.")

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.interval is not None and not (self.counts or self.report):
            raise OptionError("--interval needs --counts FILE.csv or --report FILE.html")
        if not self.pictures and (self.draw or not self.report):
            raise OptionError("--no-pictures is for --report, and does not go with --draw")
        if self.format and not self.out:
            raise OptionError("--format needs --out FILE, or --out - for stdout")
        return self


TRACKING_ONLY = {*TrackerOptions.model_fields, "start", "end", "every", "join", "reconnect"}
TRACKING_ONLY |= {"out", "format", "draw", "learn", "from_motion", "save_model"}
"""The options that `count` does not have."""
