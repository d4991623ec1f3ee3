"""The files that `track` and `count` can be asked for, checked and made into outputs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import tzinfo
from pathlib import Path
from typing import Any

from detector.base import defaults
from detector.base.errors import OptionError, check_ranges, check_type
from detector.base.files.folders import IMAGE_ENDINGS
from detector.counting.logs import CountLog, EventLog
from detector.io.media.inputs import VIDEO_ENDINGS
from detector.io.pipeline.outputs import Output
from detector.io.records.file import ResultFile, Write
from detector.io.records.formats import FORMATS, format_by_ending
from detector.io.records.output import Records

Target = Path | Write | None
_TARGETS = ("out", "events", "counts", "report")


@dataclass(frozen=True)
class OutputFiles:
    out: Target = None
    format: str | None = None
    events: Target = None
    counts: Target = None
    interval: float | None = None
    report: Path | None = None
    pictures: bool = True
    draw: Path | None = None

    @staticmethod
    def of(options: Mapping[str, Any], stdout: Write | None = None) -> "OutputFiles":
        """From a call's options. With `stdout`, that is what a file named "-" stands for."""
        given = {each.name: options.get(each.name, each.default) for each in fields(OutputFiles)}
        for name in (*_TARGETS, "draw"):
            check_type(name, given[name], str | os.PathLike | None, "a path")
            is_stdout = stdout and name != "draw" and str(given[name]) == "-"
            given[name] = stdout if is_stdout else given[name] and Path(given[name])
        return OutputFiles(**given)

    def __post_init__(self) -> None:
        check_ranges(interval=self.interval)
        if self.interval is not None and not (self.counts or self.report):
            raise OptionError("--interval needs --counts FILE.csv or --report FILE.html")
        if callable(self.report):
            raise OptionError("--report needs the name of a file")
        if not self.pictures and (self.draw or not self.report):
            raise OptionError("--no-pictures is for --report, and does not go with --draw")
        if self.format and not self.out:
            raise OptionError("--format needs --out FILE, or --out - for stdout")
        if self.track_format not in tuple(defaults.TrackFormat):
            choices = ", ".join(defaults.TrackFormat)
            raise OptionError(
                f"tracks are written as {choices}, not {self.track_format}; see --format"
            )
        places: dict[str, str] = {}
        for name in filter(vars(self).get, _TARGETS):
            target = getattr(self, name)
            place = os.path.realpath(target) if isinstance(target, Path) else "stdout"
            if places.setdefault(place, name) != name and place != os.devnull:
                raise OptionError(f"--{places[place]} and --{name} cannot both go to {place}")
            if Path(place).suffix.lower() in IMAGE_ENDINGS | VIDEO_ENDINGS:
                raise OptionError(f"--{name} {target}: it is text; for pictures, use --draw DIR")

    @property
    def track_format(self) -> str:
        return self.format or (
            format_by_ending(self.out) if isinstance(self.out, Path) else "jsonl"
        )

    @property
    def paths(self) -> list[Path]:
        return [each for each in map(vars(self).get, _TARGETS) if isinstance(each, Path)]

    @property
    def use_stdout(self) -> bool:
        return any(callable(getattr(self, name)) for name in _TARGETS)

    def outputs(
        self,
        *,
        live: bool = False,
        growing: bool = True,
        anchored: bool = False,
        timezone: tzinfo | None = None,
    ) -> list[Output]:
        """A `live` run appends. Logs that are not `growing` appear whole at the end."""
        outputs: list[Output] = []
        if self.out:
            form = FORMATS[self.track_format](tracked=True, live=live, anchored=anchored)
            is_json = self.track_format == "jsonl"
            outputs.append(Records(ResultFile(form, self.out, growing=is_json, append=live)))
        if self.events:
            outputs.append(EventLog(self.events, growing=growing, append=live))
        if self.counts:
            seconds = self.interval or defaults.INTERVAL
            outputs.append(CountLog(self.counts, seconds, timezone, growing=growing, append=live))
        if self.report:
            from detector.counting.report.output import ReportFile  # only this needs Jinja

            outputs.append(ReportFile(self.report, self.interval, self.pictures, timezone, live))
        return outputs
