"""What the user sees of a run: messages, the bar, the window, and the answer to Ctrl-C."""

import math
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from detector.base.errors import PedhogError
from detector.base.runtime.progress import Progress
from detector.base.wording import counted
from detector.cli.console import complain, interrupts, progress_bar
from detector.io.media.inputs import Kind, Source
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.pipeline import Pipeline, Run
from detector.io.records.record import Failure


class Terminal:
    """Shows a window if the pipeline keeps its drawings. Afterwards it holds the run's totals."""

    def __init__(self, run: Run) -> None:
        self._run, self._preview = run, None
        if run.pipeline.keep_drawings:
            from detector.pictures.preview import Preview

            self._preview = Preview()
        self.images = self.frames = self.found = self.skipped = 0
        self.failures = run.pipeline.resumed.failures
        self._next_live_frame: dict[int, int] = {}
        self._began = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def was_interrupted(self) -> bool:
        return bool(interrupts.status)

    @property
    def status(self) -> int:
        return interrupts.status or int(self.failures > 0)

    def follow(self) -> None:
        """Carry out the run."""
        run = self._run
        with (
            suppress(KeyboardInterrupt),
            progress_bar() as progress,
            closing(run.items(interrupts.held)) as items,
        ):
            position = _Position(progress, run.pipeline, run.sources)
            for item in items:
                if isinstance(item, Failure):
                    complain(item.error)
                    self.failures += 1
                elif isinstance(item, Frame):
                    self._count(item)
                    position.move(item)
                    self._show(item)

    def troubles(self) -> list[str]:
        """Sentences for the summary."""
        is_live = any(each.is_unattended for each in self._run.sources)
        skipped = [f"Skipped {counted(self.skipped, 'live frame')}."] if is_live else []
        return skipped + ([f"{counted(self.failures, 'input')} failed."] if self.failures else [])

    def wait_for_window(self) -> None:
        """A still image stays on the screen until the user has seen it."""
        if self._preview and self.images and not self.was_interrupted:
            self._preview.wait_until_closed()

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
                self._run.stop()


class _Position:
    """Moves the bar: through the images, and through each video in its turn."""

    def __init__(self, progress: Progress, pipeline: Pipeline, sources: Sequence[Source]) -> None:
        self._progress, self._pipeline, self._selection = progress, pipeline, pipeline.selection
        self._is_shown = sys.stderr.isatty()
        self._total, self._live = 0, 0
        self._videos: dict[str, Source] = {}
        # Counting walks the folders once more, which only a visible bar is worth.
        for source in pipeline.remaining(sources) if self._is_shown else ():
            self._total += 1
            self._live += source.kind is Kind.LIVE
            if source.kind is not Kind.IMAGE:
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
            source = self._videos[frame.source]
            self._selection = self._pipeline.options_of(source)[0]
            self._number, self._seconds = frame.number, self._length(source)
        done = int(frame.time - self._selection.start)
        task = f"{Path(frame.source).name} ({frame.number + 1} of {self._total}), seconds"
        if frame.clock and self._live > 1:
            task = f"{self._live} live sources, seconds"
        self._progress(task, done, self._seconds and max(self._seconds, done + 1))

    def _length(self, source: Source) -> int | None:
        from detector.io.media.recordings import stated_length

        end = self._selection.end
        if source.kind is not Kind.LIVE:
            with suppress(PedhogError):
                end = min(stated_length(source) or math.inf, end)
        return None if end == math.inf else math.ceil(end - self._selection.start)
