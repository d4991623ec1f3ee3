"""What the user sees of a run: messages, the bar, the window, and the answer to Ctrl-C."""

import math
import sys
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from detector.base.runtime.progress import Progress
from detector.base.wording import counted
from detector.cli.console import complain, interrupts, progress_bar, say
from detector.io.media.inputs import Kind
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.pipeline import Run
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
        self.sizes: set[tuple[int, int]] = set()
        self._next_live_frame: dict[int, int] = {}
        self.seconds = 0.0

    @property
    def status(self) -> int:
        return interrupts.status or int(self.failures > 0)

    def follow(self) -> None:
        """Carry out the run."""
        run, began = self._run, time.perf_counter()
        with (
            suppress(KeyboardInterrupt),
            progress_bar() as progress,
            closing(run.items(interrupts.held)) as items,
        ):
            position = _Position(progress, run) if sys.stderr.isatty() else None
            for item in items:
                if isinstance(item, Failure):
                    complain(item.error)
                    self.failures += 1
                elif isinstance(item, Frame):
                    self._count(item)
                    self._show(item)
                    if position:
                        position.move(item)
        self.seconds = time.perf_counter() - began

    def summarise(self, *sentences: str) -> None:
        """Say what the run has done, and what went wrong."""
        said = ["Interrupted.", *sentences] if interrupts.status else [*sentences]
        if any(each.is_unattended for each in self._run.sources):
            said.append(f"Skipped {counted(self.skipped, 'live frame')}.")
        if self.failures:
            said.append(f"{counted(self.failures, 'input')} failed.")
        say(" ".join(said))
        if self._preview and self.images and not interrupts.status:
            self._preview.wait_until_closed()  # so that the user can see a still image

    @property
    def pace(self) -> str:
        return f"{self.seconds:.1f} s, {(self.images + self.frames) / self.seconds:.1f} a second"

    def _count(self, frame: Frame) -> None:
        self.found += len(frame.detections)
        self.sizes.add(frame.size)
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

    def __init__(self, progress: Progress, run: Run) -> None:
        self._progress, self._pipeline = progress, run.pipeline
        self._total = sum(1 for _ in run.pipeline.remaining(run.sources))
        self._live = sum(source.kind is Kind.LIVE for source in run.sources)
        self._videos = {source.name: source for source in run.sources}
        self._span = cache(self._start_and_end)

    def move(self, frame: Frame) -> None:
        if frame.time is None:
            return self._progress("Images", frame.number + 1, self._total)
        start, end = self._span(frame.source)
        task = f"{Path(frame.source).name} ({frame.number + 1} of {self._total}), seconds"
        if frame.clock and self._live > 1:
            task = f"{self._live} live sources, seconds"
        done = int(frame.time - start)
        total = max(math.ceil(end - start), done + 1) if end < math.inf else None
        self._progress(task, done, total)

    def _start_and_end(self, name: str) -> tuple[float, float]:
        from detector.io.media.recordings import stated_length

        source = self._videos[name]
        selection = self._pipeline.options_of(source)[0]
        length = None if source.kind is Kind.LIVE else stated_length(source)
        return selection.start, min(length or math.inf, selection.end)
