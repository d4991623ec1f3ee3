"""The one loop over sources. This thread decodes and runs the steps while the workers detect."""

import logging
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

from detector.base.errors import PedhogError
from detector.base.runtime.workers import Threads, Workers
from detector.io.media.frames import Gap, Selection
from detector.io.media.inputs import Kind, Source, unfolded
from detector.io.pipeline import reading
from detector.io.pipeline.drawn_paths import DrawnPaths
from detector.io.pipeline.frame import Frame, Step
from detector.io.pipeline.outputs import Hold, Items, Output, Outputs, in_turn
from detector.io.pipeline.reading import Arrivals, Detect, Draw, OpenSource
from detector.io.records.record import Failure
from detector.io.records.resume import Checkpoint

_log = logging.getLogger(__name__)


@dataclass
class Pipeline:
    """Leaving its `with` block finishes the drawn videos, or after an error drops them."""

    detect: Detect | None = None
    """For pictures that are spread over the workers, so it should use one thread.

    Without it, frames reach the step unscanned, for a step that decides itself where to look."""
    detect_alone: Detect | None = None
    """For pictures that come one at a time, so it may use every thread. Default: `detect`."""
    step: Callable[[Source], Step] | None = None
    threads: int = 1
    workers: Workers | None = None
    """Default: `threads` threads of this process."""
    selection: Selection = field(default_factory=Selection)
    reconnect: float = math.inf
    """For how many seconds a lost live source is tried."""
    own: Mapping[Source, tuple[Selection, float]] = field(default_factory=dict)
    """The sources that have a `selection` and a `reconnect` of their own."""
    draw: Draw = attrgetter("image")
    """It runs after the step, and only if drawings are written or kept."""
    drawn: DrawnPaths | None = None
    keep_drawings: bool = False
    """Whether frames come with their `drawing`."""
    keep_images: bool = False
    """Whether still images come with the pixels that were scanned, or are read again if asked."""
    resumed: Checkpoint = field(default_factory=Checkpoint)
    _open: dict[int, OpenSource] = field(default_factory=dict, init=False)
    _is_stopping: bool = field(default=False, init=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        with ExitStack() as stack:
            while self._open:
                stack.push(self._open.popitem()[1].resources)
            stack.__exit__(*failure)

    def remaining(self, sources: Sequence[Source]) -> Iterator[Source]:
        """Each image, video and live source that `run` will read, in the order of their numbers."""
        skip = self.drawn.skipped if self.drawn else None
        # An unfinished video comes first, so that only the last one ever is unfinished.
        yield from self.resumed.continued(sources)
        yield from self.resumed.untouched(unfolded(_live_together(sources), skip))

    def run(self, sources: Sequence[Source], hold: Hold | None = None) -> Items:
        """Frames, gaps, failures and the steps' own items. A failure ends its source."""

        def jobs() -> Generator[Iterator[object], None, None]:
            with closing(self._arrivals(sources)) as arrivals:
                for opened, item in arrivals:
                    yield self._handle(opened, item)
                    if self._is_stopping:
                        return

        with closing(jobs()) as each:
            yield from in_turn(each, self._finish_all(), hold)

    def frames(self, sources: Sequence[Source]) -> Generator[Frame, None, None]:
        return Run(self, sources, ()).frames()

    def options_of(self, source: Source) -> tuple[Selection, float]:
        return self.own.get(source, (self.selection, self.reconnect))

    def stop(self) -> None:
        """Read no further frame. What the steps have kept back still comes."""
        self._is_stopping = True

    def _arrivals(self, sources: Sequence[Source]) -> Arrivals:
        workers = self.workers or Threads(self.threads)
        is_lone_image = [s.kind for s in sources] == [Kind.IMAGE] and isinstance(workers, Threads)
        # Decoding a frame takes about a quarter of the time of scanning it, or less.
        share = max(1, self.threads * self.selection.every // 4) if self.detect else self.threads
        read = partial(reading.read_file, drawn=self.drawn, threads=min(share, self.threads))
        keep_images = self.keep_images or self.keep_drawings
        scanned = partial(reading.with_detections, draw=self.draw, keep_images=keep_images)
        for is_live, group in groupby(self._opened(sources), lambda o: o.source.kind is Kind.LIVE):
            if is_live:
                if (last := _live_together(sources)[-1]).kind is not Kind.LIVE:
                    _log.warning(f"{last.name}: it is read only when the live sources have ended")
                arrivals = reading.read_live(list(group), self.drawn, self.detect is None)
            else:
                arrivals = (arrival for opened in group for arrival in read(opened))
            with closing(arrivals):
                if self.detect is None:
                    yield from arrivals
                elif is_live or is_lone_image:
                    yield from scanned(arrivals, Threads(1), self.detect_alone or self.detect)
                else:
                    yield from scanned(arrivals, workers, self.detect)

    def _opened(self, sources: Sequence[Source]) -> Iterator[OpenSource]:
        last_recorded = self.resumed.last_frame if self.resumed.continued(sources) else -1
        for number, source in enumerate(self.remaining(sources)):
            yield OpenSource(number, source, *self.options_of(source), last_recorded)
            last_recorded = -1

    def _handle(self, opened: OpenSource, item: Frame | Gap | Failure | None) -> Iterator[object]:
        if opened.has_failed:
            return
        if isinstance(item, Frame) and item.moment is None:
            yield replace(item, drawing=self.draw(item)) if self.keep_drawings else item
            return
        if isinstance(item, Frame | Gap):
            try:
                items = self._stepped(opened, item)
            except PedhogError as error:
                item = reading.failure_of(opened.source.name, error)
            else:
                yield from self._drawn(opened, items)
                return
        yield from self._finish(opened)
        if item:
            opened.has_failed = True
            yield item

    def _stepped(self, opened: OpenSource, item: Frame | Gap) -> list[object]:
        if opened.number not in self._open:
            self._open[opened.number] = opened
            opened.step = self.step(opened.source) if self.step else None
        if isinstance(item, Gap):
            return [*(opened.step.gap(item) if opened.step else ()), item]
        return list(opened.step.feed(item)) if opened.step else [item]

    def _finish(self, opened: OpenSource) -> Iterator[object]:
        """Before the next source's first record: resuming trusts that earlier videos are whole."""
        if opened.step:
            yield from self._drawn(opened, opened.step.flush())
        self._open.pop(opened.number, None)
        opened.resources.close()

    def _finish_all(self) -> Iterator[object]:
        for opened in list(self._open.values()):
            yield from self._finish(opened)

    def _drawn(self, opened: OpenSource, items: Iterable[object]) -> Iterator[object]:
        for item in items:
            if isinstance(item, Gap) and item.end is None and opened.video:
                opened.resources.close()  # an outage may be long, so the recording ends here
                opened.video = None
            if not (isinstance(item, Frame) and item.moment):
                yield item
                continue
            drawing = self.draw(item) if opened.drawn_path or self.keep_drawings else None
            if opened.drawn_path and drawing is not None:
                if opened.video is None:
                    from detector.io.media.video_writer import record_live, write_video

                    writer = record_live if item.clock else write_video
                    video = writer(opened.drawn_path, self.threads)
                    opened.video = opened.resources.enter_context(video)
                opened.video(item.moment, drawing)
            if item.moment.index > opened.last_recorded:
                yield replace(item, drawing=drawing) if self.keep_drawings else item


class Run:
    """A pipeline with its sources and its outputs."""

    def __init__(
        self, pipeline: Pipeline, sources: Sequence[Source], outputs: Iterable[Output]
    ) -> None:
        self.pipeline, self.sources, self.outputs = pipeline, sources, Outputs(outputs)

    def items(self, hold: Hold | None = None) -> Items:
        """Each item, once the outputs have it. Leaving the loop early is no error."""
        with self.outputs, self.pipeline, suppress(GeneratorExit):
            yield from self.outputs.deliver(self.pipeline.run(self.sources, hold), self.stop, hold)

    def frames(self) -> Generator[Frame, None, None]:
        """For a caller's own loop. A failure ends the run, and is then raised."""
        failure = None
        with closing(self.items()) as items:
            for item in items:
                if isinstance(item, Failure):
                    failure = item
                    self.stop()
                elif isinstance(item, Frame):
                    yield replace(item, extra=None)
        if failure:
            raise PedhogError(failure.error)

    def stop(self) -> None:
        """Read no further frame. Any thread may call it."""
        self.outputs.was_interrupted = True
        self.pipeline.stop()


def _live_together(sources: Sequence[Source]) -> list[Source]:
    """The live sources move up to the first of them, since they all run at once."""
    first = next((at for at, each in enumerate(sources) if each.kind is Kind.LIVE), len(sources))
    return [*sources[:first], *sorted(sources[first:], key=lambda each: each.kind is not Kind.LIVE)]
