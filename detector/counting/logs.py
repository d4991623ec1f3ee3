"""The log of events, as JSON lines, and that of counts by interval, as CSV."""

import csv
import io
import json
import time
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path

from detector.base.shapes import Shapes
from detector.counting.counter import CountedFrame, SourceCounter
from detector.counting.events import Event
from detector.counting.intervals import Interval, Intervals
from detector.io.pipeline.outputs import Start
from detector.io.records.file import Log, Write
from detector.io.records.formats import JsonLines, as_text, csv_text

_PLACE = ("source", "start", "end", "observed_seconds", "kind", "name")
_COUNTS = ("in", "out", "visits", "mean_seconds", "most_at_once")
_TAIL_BYTES = 2**22  # so much of an earlier log is searched for a source's last row
_DRAFT_SECONDS = 2.0  # how often the rows of the open intervals are brought up to date


class EventLog(Log):
    """An earlier file stays until a frame has been read."""

    def write(self, item: object) -> None:
        if not self.is_open and isinstance(item, Start if self.append else CountedFrame | Event):
            self.open(start=JsonLines.start)
        if isinstance(item, Event):
            self.put(json.dumps(item.to_json()) + "\n")


class CountLog(Log):
    """A live run's file ends with the rows of its open intervals so far, in case of a kill."""

    header = ",".join(_PLACE + _COUNTS) + "\n"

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
            self.open(self.header)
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
                if len(row) == len(_PLACE + _COUNTS) and row[0] == as_text(source):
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
        table.append((*place, kind, as_text(name), *cells))
    return csv_text(table)
