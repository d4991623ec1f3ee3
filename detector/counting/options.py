"""The options of `track` and `count`: what is counted at a camera, and where that is written."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from detector.base.errors import OptionError
from detector.base.options import Choice, Options, option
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

    lines: Annotated[dict[str, str], _by_name("line")] = option(
        "Count who crosses it, in pixels or %. Drawn from left to right, 'in' is downwards.",
        "NAME=X0,Y0,X1,Y1",
        default={},
        serialization_alias="line",
    )
    zones: Annotated[dict[str, str], _by_name("zone")] = option(
        "Count the visits to this polygon.",
        "NAME=X,Y,X,Y,X,Y...",
        default={},
        serialization_alias="zone",
    )
    ignore: IgnoredAreas = []
    anchor: Anchor | None = option("The point that is counted. Default: as the model says.")
    min_stay: float = option(
        "A shorter stay in a zone is no visit.", "SECONDS", default=0.0, ge=0, le=3600
    )
    learn: bool | None = option(
        "Learn the camera if that will help. Default: yes, without --model."
    )
    from_motion: bool = option("Learn it, since what moves here is people.", default=False)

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

    site: Path | None = option("Cameras that each have their own settings.", "SITE.toml")
    out: Path | None = option("Write the tracks here; - is stdout.", "FILE")
    format: TrackFormat | None = option("Default: by the ending of --out.")
    draw: Path | None = option("Write videos with tracks and counts here.", "DIR")
    events: Path | None = option("Write each crossing and visit; - is stdout.", "FILE.jsonl")
    counts: Path | None = option("Write the counts of each interval.", "FILE.csv")
    interval: float | None = option(
        f"For --counts and --report. Default: {INTERVAL:g}.", "SECONDS", ge=0.1, le=1e7
    )
    report: Path | None = option("Write a page with paths, counts and people.", "FILE.html")
    save_model: Path | None = option("Keep the model that it learns.", "FILE.npz")
    pictures: bool = option("Whether the report shows pictures of the footage.", default=True)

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
