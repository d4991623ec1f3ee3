"""The page on who came by, written at the end of a run and now and then during a live one."""

import time
from contextlib import ExitStack
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Self

from detector.base.files.atomic import check_writable
from detector.counting.census import Census, Tally
from detector.counting.events import Event
from detector.counting.report.overview import Overview
from detector.counting.report.page import write_report
from detector.io.pipeline.outputs import End
from detector.io.records.file import locked
from detector.io.records.record import Failure

REWRITE_SECONDS = 300.0
_MOST_FAILURES = 20  # that the page names
_INTERRUPTED = "The run was interrupted, so this page covers only what had been read by then."
_RUNNING = "The run had not ended when this page was written, so it may have counted more since."


class ReportFile:
    def __init__(
        self,
        path: Path,
        interval: float | None = None,
        pictures: bool = True,
        timezone: tzinfo | None = None,
        live: bool = False,
    ) -> None:
        self._path, self._live = path, live
        self._begin = partial(Overview, interval=interval, pictures=pictures, timezone=timezone)
        self._overviews: dict[Census, Overview] = {}
        self._current: dict[str, Overview] = {}
        self._failures: list[str] = []
        self._unseen: dict[str, str] = {}
        """Why a live source has given no frame so far."""
        self._stack, self._written = ExitStack(), time.monotonic()

    def __enter__(self) -> Self:
        check_writable(self._path)
        self._stack.enter_context(locked(self._path))
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.close()

    def write(self, item: object) -> None:
        if isinstance(item, Tally):
            if (census := item.census) not in self._overviews:
                self._overviews[census] = self._current[census.source] = self._begin(census)
                self._unseen.pop(census.source, None)
            self._overviews[census].add(item)
        elif isinstance(item, Event) and item.source in self._current:
            self._current[item.source].count(item)
        elif isinstance(item, Event) and item.reason:
            self._unseen[item.source] = item.reason
        elif isinstance(item, Census) and item in self._overviews:
            self._overviews[item].backdrop.finish()
        elif isinstance(item, Failure):
            self._failures.append(item.error)
            self._unseen.pop(item.source, None)
        if isinstance(item, End):
            self._save(*[_INTERRUPTED] * item.was_interrupted)
        elif self._live and time.monotonic() - self._written > REWRITE_SECONDS:
            self._save(_RUNNING)

    def _save(self, *states: str) -> None:
        self._written = time.monotonic()
        failed = [f"An input failed: {error}" for error in self._failures]
        failed += [f"No frame came from {source}: {why}" for source, why in self._unseen.items()]
        if (more := len(failed) - _MOST_FAILURES) > 1:
            failed[_MOST_FAILURES:] = [f"{more:,} more inputs failed."]
        if self._overviews:  # an earlier report stays until there is something to show
            write_report(self._path, list(self._overviews.values()), [*states, *failed])
