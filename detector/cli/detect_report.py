"""What `pedhog detect` says while it runs and when it ends."""

import math
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from detector.detector import Detector
from detector.media.frames import Selection
from detector.media.inputs import Kind, Source
from detector.pipeline.jobs import Job
from detector.results.record import Record
from detector.runtime.progress import Progress


class Tally:
    def __init__(self, sources: Sequence[Source], failures: int) -> None:
        self.images = self.frames = self.found = self.skipped = 0
        self.failures = failures
        self._next_live_frame = {source.name: 0 for source in sources if source.kind is Kind.LIVE}
        self._began = time.perf_counter()

    def add(self, record: Record) -> None:
        self.found += len(record.found)
        if record.frame is None:
            self.images += 1
            return
        self.frames += 1
        if record.source in self._next_live_frame:
            self.skipped += max(0, record.frame - self._next_live_frame[record.source])
            self._next_live_frame[record.source] = record.frame + 1

    def summary(self, finder: Detector) -> str:
        is_people = finder.model.label.lower() in ("person", "people", "pedestrian")
        noun = ("person", "people") if is_people else ("object", "objects")
        seconds = time.perf_counter() - self._began
        counts = {"image": self.images, "frame": self.frames}
        scanned = " and ".join(counted(n, what) for what, n in counts.items() if n) or "0 images"
        tallest = "up" if finder.max_height is None else f"to {finder.max_height:g} px"
        sentences = [
            f"Found {counted(self.found, *noun)} in {scanned}; {seconds:.1f} s, "
            f"{(self.images + self.frames) / seconds:.1f} a second.",
            f"Scanned heights from {finder.min_height:g} px {tallest}.",
        ]
        if self._next_live_frame:
            sentences.append(f"Skipped {counted(self.skipped, 'live frame')}.")
        if self.failures:
            sentences.append(f"{counted(self.failures, 'input')} failed.")
        if self.images + self.frames and not self.found:
            sentences.append(f"For smaller {noun[1]}, lower --min-height.")
        return " ".join(sentences)


class Position:
    """Moves the bar: through the images, and through each video in its turn."""

    def __init__(self, progress: Progress, sources: Iterable[Source], selection: Selection) -> None:
        self._progress, self._selection = progress, selection
        self._is_shown = sys.stderr.isatty()
        self._total, self._videos = 0, set()
        # Counting walks the folders once more, which only a visible bar is worth.
        for source in sources if self._is_shown else ():
            self._total += 1
            if source.kind is Kind.VIDEO:
                self._videos.add(source.name)
        self._number = -1
        self._seconds: int | None = None

    def move(self, job: Job) -> None:
        if not self._is_shown:
            return
        if job.moment is None:
            self._progress("Images", job.number + 1, self._total)
            return
        if job.number != self._number:
            self._number, self._seconds = job.number, self._length(job.source)
        done = int(job.moment.time - self._selection.start)
        task = f"{Path(job.source).name} ({job.number + 1} of {self._total}), seconds"
        self._progress(task, done, self._seconds and max(self._seconds, done + 1))

    def _length(self, source: str) -> int | None:
        from detector.media.video import stated_duration

        stated = stated_duration(source) if source in self._videos else None
        end = min(stated or math.inf, self._selection.end)
        return None if end == math.inf else math.ceil(end - self._selection.start)


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"
