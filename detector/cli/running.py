"""The loop of a command that runs the pipeline: results, messages, the bar, the window, Ctrl-C."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from detector.cli.console import ReaderGone, complain, counted, progress_bar, say
from detector.cli.interrupts import Interrupts
from detector.errors import PedhogError
from detector.media.inputs import Kind, Source
from detector.pipeline.frame import Frame
from detector.pipeline.pipeline import Pipeline
from detector.results.file import ResultFile
from detector.results.record import Failure, Record
from detector.runtime.progress import Progress


class RunLoop:
    """Shows a window if the pipeline keeps its drawings. Afterwards it holds the run's totals."""

    def __init__(self, pipeline: Pipeline, sources: Sequence[Source]) -> None:
        self._pipeline, self._sources = pipeline, sources
        self._interrupts = Interrupts()
        self._preview = None
        if pipeline.keep_drawings:
            from detector.plots.preview import Preview

            self._preview = Preview()
        self.images = self.frames = self.found = self.failures = self.skipped = 0
        self.reader_left = False
        """Whether stdout was closed. The command then ends without a word."""
        self._next_live_frame: dict[int, int] = {}
        self._began = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def was_interrupted(self) -> bool:
        return bool(self._interrupts.status)

    @property
    def status(self) -> int:
        return self._interrupts.status or int(self.failures > 0)

    def run(
        self, results: ResultFile | None, handle: Callable[[object], None] = lambda item: None
    ) -> None:
        """Write each record to the entered `results`, and give `handle` each item of the pipeline.

        Outputs are finished when the reader leaves or Ctrl-C comes, but not after an error.
        """
        self.failures = self._pipeline.resumed.failures
        with self._pipeline:
            try:
                if results:
                    results.begin()
                with self._interrupts.ending_block():
                    self._deliver(results, handle)
                if results:
                    results.finish(has_read_all=not self.status)
            except ReaderGone:
                self.reader_left = True
        if results and results.kept_earlier:
            say(f"No input was read, so {results.path} stays as it was.")

    def troubles(self) -> list[str]:
        """Sentences for the summary."""
        is_live = any(source.kind is Kind.LIVE and not source.is_stdin for source in self._sources)
        skipped = [f"Skipped {counted(self.skipped, 'live frame')}."] if is_live else []
        return skipped + ([f"{counted(self.failures, 'input')} failed."] if self.failures else [])

    def wait_for_window(self) -> None:
        """A still image stays on the screen until the user has seen it."""
        if self._preview and self.images and not self.was_interrupted:
            self._preview.wait_until_closed()

    def _deliver(self, results: ResultFile | None, handle: Callable[[object], None]) -> None:
        items = self._pipeline.run(self._sources, self._interrupts.held)
        with progress_bar() as progress, closing(items):
            position = _Position(progress, self._pipeline, self._sources)
            for item in items:
                if isinstance(item, Failure):
                    self._write(results, item)
                elif isinstance(item, Frame):
                    if self._write(results, item.record()):
                        self._count(item)
                    position.move(item)
                    self._show(item)
                handle(item)

    def _write(self, results: ResultFile | None, record: Record | Failure) -> bool:
        """Whether it was a record that the format could take."""
        record = replace(record, source=self._pipeline.resumed.name_of(record.source))
        text = None
        if results and isinstance(record, Record):
            try:
                text = results.text(record)
            except PedhogError as error:
                record = Failure(record.source, str(error))
        if isinstance(record, Failure):
            complain(record.error)
            self.failures += 1
        if results:
            results.write(record, text)
        return isinstance(record, Record)

    def _count(self, frame: Frame) -> None:
        self.found += len(frame.detections)
        if frame.index is None:
            self.images += 1
            return
        self.frames += 1
        if frame.clock:
            self.skipped += max(0, frame.index - self._next_live_frame.get(frame.number, 0))
            self._next_live_frame[frame.number] = frame.index + 1

    def _show(self, frame: Frame) -> None:
        if self._preview and frame.drawing is not None:
            if self._preview.is_open:
                self._preview.show(frame.drawing, frame.number if frame.clock else None)
            if not self._preview.is_open:
                self._pipeline.stop()


class _Position:
    """Moves the bar: through the images, and through each video in its turn."""

    def __init__(self, progress: Progress, pipeline: Pipeline, sources: Sequence[Source]) -> None:
        self._progress, self._selection = progress, pipeline.selection
        self._is_shown = sys.stderr.isatty()
        self._total, self._live = 0, 0
        self._videos: dict[str, Source] = {}
        # Counting walks the folders once more, which only a visible bar is worth.
        for source in pipeline.remaining(sources) if self._is_shown else ():
            self._total += 1
            self._live += source.kind is Kind.LIVE
            if source.kind in (Kind.VIDEO, Kind.SEQUENCE):
                self._videos[source.name] = source
        self._number = -1
        self._seconds: int | None = None

    def move(self, frame: Frame) -> None:
        if not self._is_shown:
            return
        if frame.time is None:
            self._progress("Images", frame.number + 1, self._total)
            return
        if frame.number != self._number:
            self._number, self._seconds = frame.number, self._length(frame.source)
        done = int(frame.time - self._selection.start)
        task = f"{Path(frame.source).name} ({frame.number + 1} of {self._total}), seconds"
        if frame.clock and self._live > 1:
            task = f"{self._live} live sources, seconds"
        self._progress(task, done, self._seconds and max(self._seconds, done + 1))

    def _length(self, name: str) -> int | None:
        from detector.media.footage import stated_length

        end = self._selection.end
        if name in self._videos:
            with suppress(PedhogError):
                end = min(stated_length(self._videos[name]) or math.inf, end)
        return None if end == math.inf else math.ceil(end - self._selection.start)
