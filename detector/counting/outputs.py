"""The files that `track` and `count` can be asked for, and their logs of events and of counts."""

import csv
import io
import json
import os
import time
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path

from detector.base.errors import OptionError
from detector.base.files.folders import IMAGE_ENDINGS
from detector.base.shapes import Shapes
from detector.counting.counter import CountedFrame, SourceCounter
from detector.counting.events import Event
from detector.counting.intervals import Interval, Intervals
from detector.counting.options import INTERVAL, RunOptions, TrackFormat
from detector.io.media.inputs import VIDEO_ENDINGS
from detector.io.pipeline.outputs import Output, Start
from detector.io.records.file import Log, ResultFile, Write
from detector.io.records.formats import FORMATS, JsonLines, as_text, csv_text, format_by_ending

_TEXTS = ("out", "events", "counts", "report")

_PLACE = ("source", "start", "end", "observed_seconds", "kind", "name")
_COUNTS = ("in", "out", "visits", "mean_seconds", "most_at_once")
_COLUMNS = (*_PLACE, *_COUNTS, "doubtful_seconds")
_TAIL_BYTES = 2**22  # so much of an earlier log is searched for a source's last row
_DRAFT_SECONDS = 2.0  # how often the rows of the open intervals are brought up to date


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


class EventLog(Log):
    """Each event as a line of JSON. An earlier file stays until a frame has been read."""

    def write(self, item: object) -> None:
        if not self.is_open and isinstance(item, Start if self.append else CountedFrame | Event):
            self.open(start=JsonLines.start)
        if isinstance(item, Event):
            self.put(json.dumps(item.to_json()) + "\n")


class CountLog(Log):
    """Counts by interval, as CSV. A live run's file ends with its open ones, in case of a kill."""

    def __init__(
        self, target: Path | Write, seconds: float, timezone: tzinfo | None = None, **how: bool
    ) -> None:
        super().__init__(target, **how)
        self._seconds, self._timezone = seconds, timezone
        self._open_sources: dict[str, Intervals] = {}
        self._shapes: dict[str, Shapes] = {}
        self._waiting: dict[str, list[Interval]] = {}
        self._draft_at = 0.0

    def write(self, item: object) -> None:
        if not self.is_open and isinstance(item, Start if self.append else CountedFrame | Event):
            self.open(",".join(_COLUMNS) + "\n")
        if not self.is_open:
            return
        final = self._text(item)
        if final or isinstance(item, Event | SourceCounter) or time.monotonic() >= self._draft_at:
            self._draft_at = time.monotonic() + _DRAFT_SECONDS
            rows = (
                _rows(source, interval, self._shapes[source])
                for source, intervals in self._open_sources.items()
                if source in self._shapes and self.is_appended_file
                for interval in intervals.open
            )
            self.put(final, draft="".join(rows))

    def _text(self, item: object) -> str:
        if not isinstance(item, CountedFrame | Event | SourceCounter):
            return ""
        source = item.record.source if isinstance(item, CountedFrame) else item.source
        if not isinstance(item, Event):
            self._shapes[source] = item.shapes
        if source not in self._open_sources:
            since = self._last_end(source)
            self._open_sources[source] = Intervals(self._seconds, since, self._timezone)
        waiting = self._waiting.pop(source, []) + self._open_sources[source].add(item)
        if isinstance(item, SourceCounter):
            del self._open_sources[source]
        if source not in self._shapes:  # it has been down from the start
            self._waiting[source] = waiting
            return ""
        return "".join(_rows(source, interval, self._shapes[source]) for interval in waiting)

    def _last_end(self, source: str) -> float | None:
        """Where a live source's rows end in an earlier run's file, in seconds since 1970."""
        if not (self.is_appended_file and self.path):
            return None
        with suppress(OSError, ValueError, csv.Error), self.path.open("rb") as file:
            file.seek(max(file.seek(0, io.SEEK_END) - _TAIL_BYTES, 0))
            lines = file.read().decode("utf-8", "replace").splitlines()[1:]
            for row in csv.reader(reversed(lines)):
                if len(row) == len(_COLUMNS) and row[0] == as_text(source):
                    return datetime.fromisoformat(row[_PLACE.index("end")]).timestamp()
        return None


def _rows(source: str, interval: Interval, shapes: Shapes) -> str:
    """A row for the whole picture, and one for each line and zone."""
    totals, zone = interval.totals, interval.timezone
    rows = [
        ("picture", "", {"visits": totals.people, "most_at_once": totals.most_at_once[None]}),
        *(("line", line.name, totals.line(line.name)) for line in shapes.lines),
        *(("zone", zone.name, totals.zone(zone.name)) for zone in shapes.zones),
    ]
    start, end = (
        datetime.fromtimestamp(seconds, zone).isoformat() if zone else round(seconds, 3)
        for seconds in (interval.start, interval.end)
    )
    place, table = (as_text(source), start, end, round(interval.observed, 2)), []
    for kind, name, counts in rows:
        cells = [counts.get(column) if interval.was_observed else None for column in _COUNTS]
        table.append((*place, kind, as_text(name), *cells, round(interval.doubtful, 2)))
    return csv_text(table)
