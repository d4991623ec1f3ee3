"""The files that `track` and `count` can be asked for, checked and made into outputs."""

import os
from datetime import tzinfo
from pathlib import Path

from detector.base.errors import OptionError
from detector.base.files.folders import IMAGE_ENDINGS
from detector.counting.logs import CountLog, EventLog
from detector.counting.options import INTERVAL, RunOptions, TrackFormat
from detector.io.media.inputs import VIDEO_ENDINGS
from detector.io.pipeline.outputs import Output
from detector.io.records.file import ResultFile, Write
from detector.io.records.formats import FORMATS, format_by_ending

_TEXTS = ("out", "events", "counts", "report")


class OutputFiles:
    def __init__(self, options: RunOptions, stdout: Write | None = None) -> None:
        """With `stdout`, that is what a file named "-" stands for."""
        self.options, self._targets = options, dict[str, Path | Write]()
        places: dict[str, str] = {}
        for name in filter(dict(options).get, _TEXTS):
            path: Path = getattr(options, name)
            self._targets[name] = stdout if stdout and str(path) == "-" else path
            place = "stdout" if callable(self._targets[name]) else os.path.realpath(path)
            if places.setdefault(place, name) != name and place != os.devnull:
                raise OptionError(f"--{places[place]} and --{name} cannot both go to {place}")
            if Path(place).suffix.lower() in IMAGE_ENDINGS | VIDEO_ENDINGS:
                raise OptionError(f"--{name} {path}: it is text; for pictures, use --draw DIR")
        if places.get("stdout") == "report":
            raise OptionError("--report needs the name of a file")
        self.use_stdout = "stdout" in places
        self.paths = {name: each for name, each in self._targets.items() if isinstance(each, Path)}
        self.format = options.format or format_by_ending(options.out or Path("-.jsonl"))
        if self.format not in tuple(TrackFormat):
            choices = ", ".join(TrackFormat)
            raise OptionError(f"tracks are written as {choices}, not {self.format}; see --format")

    def outputs(
        self,
        *,
        live: bool = False,
        growing: bool = True,
        anchored: bool = False,
        timezone: tzinfo | None = None,
    ) -> list[Output]:
        """A `live` run appends. Logs that are not `growing` appear whole at the end."""
        options, outputs = self.options, list[Output]()
        if out := self._targets.get("out"):
            form = FORMATS[self.format](tracked=True, live=live, anchored=anchored)
            is_json = self.format == "jsonl"
            outputs.append(ResultFile(form, out, growing=is_json, append=live))
        if events := self._targets.get("events"):
            outputs.append(EventLog(events, growing=growing, append=live))
        if counts := self._targets.get("counts"):
            seconds = options.interval or INTERVAL
            outputs.append(CountLog(counts, seconds, timezone, growing=growing, append=live))
        if report := options.report:
            from detector.counting.report.page import ReportFile  # only this needs Jinja

            outputs.append(ReportFile(report, options.interval, options.pictures, timezone, live))
        return outputs
