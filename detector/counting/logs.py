"""The log of events, as JSON lines, and that of counts by interval, as CSV."""

import csv
import io
import json
import time
from contextlib import ExitStack, closing, suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, Self

from detector.base.shapes import Shapes
from detector.counting.counter import CountedFrame, SourceCounter
from detector.counting.events import Event
from detector.counting.intervals import Interval, Intervals
from detector.io.pipeline.outputs import Start
from detector.io.records.file import Draft, Write, locked, mend_log, open_text
from detector.io.records.formats import JsonLines, as_text

_PLACE = ("source", "start", "end", "observed_seconds", "kind", "name")
_COUNTS = ("in", "out", "visits", "mean_seconds", "most_at_once")
_TAIL_BYTES = 2**22
_DRAFT_SECONDS = 2.0


class _Log:
    """A file is locked in the `with` block. An earlier one stays until a frame has been read."""

    header = ""

    def __init__(self, target: Path | Write, *, growing: bool = True, append: bool = False) -> None:
        """A log that is not `growing` appears whole at the end."""
        self._target, self._growing, self._append = target, growing, append
        self._stack = ExitStack()
        self._put: Write | None = None

    def __enter__(self) -> Self:
        if isinstance(self._target, Path):
            self._stack.enter_context(locked(self._target))
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def write(self, item: object) -> None:
        if self._put is None and isinstance(item, Start if self._append else CountedFrame | Event):
            self._open()
        if self._put and (text := self._text(item)):
            self._put(text)

    def _text(self, item: object) -> str:
        raise NotImplementedError

    def _open(self) -> None:
        target, header = self._target, self.header
        if isinstance(target, Path):
            if self._append and mend_log(target, header, JsonLines.start):
                header = ""
            opened = open_text(target, growing=self._growing, append=self._append)
            target = self._stack.enter_context(opened)
        self._put = target
        target(header)


class EventLog(_Log):
    def _text(self, item: object) -> str:
        return json.dumps(item.to_json()) + "\n" if isinstance(item, Event) else ""


class CountLog(_Log):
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
        self._draft: Draft | None = None
        self._draft_at = 0.0

    def write(self, item: object) -> None:
        if not self._draft:
            return super().write(item)
        final = self._text(item)
        if final or isinstance(item, Event | SourceCounter) or time.monotonic() >= self._draft_at:
            self._draft_at = time.monotonic() + _DRAFT_SECONDS
            rows = (
                _rows(source, interval, self._shapes[source])
                for source, intervals in self._open_sources.items()
                if source in self._shapes
                for interval in intervals.open
            )
            self._draft.replace(final, "".join(rows))
        return None

    def _open(self) -> None:
        super()._open()
        if self._append and isinstance(self._target, Path) and self._target.is_file():
            self._draft = self._stack.enter_context(closing(Draft(self._target)))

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
        if not (self._append and isinstance(self._target, Path)):
            return None
        with suppress(OSError, ValueError, csv.Error), self._target.open("rb") as file:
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
    place, text = (as_text(source), start, end, round(interval.observed, 2)), io.StringIO()
    table = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for kind, name, counts in rows:
        cells = [counts.get(column) if interval.was_observed else None for column in _COUNTS]
        table.writerow((*place, kind, as_text(name), *cells))
    return text.getvalue()
