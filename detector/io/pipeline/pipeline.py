"""The one loop over sources. This thread decodes and runs the steps while the workers detect."""

import logging
import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from detector.base.detections import Detections
from detector.base.errors import PedhogError
from detector.base.runtime.workers import Threads, Workers
from detector.io.media.frames import Gap, Selection
from detector.io.media.images import write_image
from detector.io.media.inputs import Kind, Source, unfolded
from detector.io.media.pictures import ImageFile, Picture
from detector.io.pipeline.drawn_paths import DrawnPaths
from detector.io.pipeline.frame import Frame, Step
from detector.io.records.record import Failure
from detector.io.records.resume import Checkpoint
from detector.pictures.overlay import draw_detections

_log = logging.getLogger(__name__)

Detect = Callable[[np.ndarray], Detections]
Draw = Callable[[Frame], np.ndarray]


def draw_boxes(frame: Frame) -> np.ndarray:
    return draw_detections(frame.image, frame.detections)


@dataclass(eq=False)
class _Lane:
    """One source on its way through the pipeline."""

    number: int
    source: Source
    last_recorded: int = -1
    """By an earlier run. Frames up to this one are needed again only for the drawn video."""
    drawn_path: Path | None = None
    step: Step | None = None
    video: Callable[..., None] | None = None
    resources: ExitStack = field(default_factory=ExitStack)
    has_failed: bool = False


_Event = tuple[_Lane, Frame | Gap | Failure | None]
"""None is the source's end."""


@dataclass
class Pipeline:
    """Leaving its `with` block finishes the drawn videos, or after an error drops them."""

    detect: Detect | None = None
    """For pictures that are spread over the workers, so it should use one thread."""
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
    draw: Draw = draw_boxes
    drawn: DrawnPaths | None = None
    keep_drawings: bool = False
    """Whether frames come with their `drawing`."""
    keep_images: bool = False
    """Whether still images come with the pixels that were scanned, or are read again if asked."""
    resumed: Checkpoint = field(default_factory=Checkpoint)
    _open: dict[int, _Lane] = field(default_factory=dict, init=False)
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

    def run(
        self,
        sources: Sequence[Source],
        hold: Callable[[], AbstractContextManager[None]] | None = None,
    ) -> Generator[object, None, None]:
        """Frames, gaps, failures and the steps' own items. A failure ends its source.

        `hold` puts off Ctrl-C while a step or the reader is at work, so that the steps are in a
        state to be flushed before the `KeyboardInterrupt` goes on.
        """
        is_busy = False
        try:
            with closing(self._events(sources)) as events:
                for lane, event in events:
                    with hold() if hold else nullcontext():
                        is_busy = True
                        yield from self._handle(lane, event)
                        is_busy = False
                    if self._is_stopping:
                        break
        except KeyboardInterrupt:
            if hold and not is_busy:
                yield from self._finish_all()
            raise
        yield from self._finish_all()

    def frames(self, sources: Sequence[Source]) -> Generator[Frame, None, None]:
        """For a caller's own loop: the frames alone. A failure is raised."""
        with self, closing(self.run(sources)) as items:
            for item in items:
                if isinstance(item, Failure):
                    raise PedhogError(item.error)
                if isinstance(item, Frame):
                    try:
                        yield item
                    except GeneratorExit:  # leaving the loop is no error, so videos are finished
                        return

    def reading(self, source: Source) -> tuple[Selection, float]:
        return self.own.get(source, (self.selection, self.reconnect))

    def stop(self) -> None:
        """Read no further frame. What the steps have kept back still comes."""
        self._is_stopping = True

    # Sources and detection

    def _events(self, sources: Sequence[Source]) -> Generator[_Event, None, None]:
        lanes = (_Lane(number, source) for number, source in enumerate(self.remaining(sources)))
        continued = self.resumed.continued(sources)
        live: list[_Lane] = []
        live_count = sum(source.kind is Kind.LIVE for source in sources)

        def files() -> Iterator[_Event]:
            for lane in lanes:
                if lane.source.kind is not Kind.LIVE:
                    if continued and lane.number == 0:
                        lane.last_recorded = self.resumed.last_frame
                    yield from self._read_file(lane)
                    continue
                live.append(lane)
                if len(live) == live_count:
                    return

        workers = self.workers or Threads(self.threads)
        is_lone_image = [source.kind for source in sources] == [Kind.IMAGE]
        alone = self.detect_alone or self.detect
        if is_lone_image and isinstance(workers, Threads):
            yield from self._scanned(files(), alone, Threads(1))
            return
        yield from self._scanned(files(), self.detect, workers)
        if live:
            if (last := _live_together(sources)[-1]).kind is not Kind.LIVE:
                _log.warning(f"{last.name}: it is read only when the live sources have ended")
            with closing(self._read_live(live)) as events:
                yield from self._scanned(events, alone, Threads(1))
            yield from self._scanned(files(), self.detect, workers)

    def _read_file(self, lane: _Lane) -> Iterator[_Event]:
        source = lane.source
        try:
            if source.kind is Kind.FAILED:
                raise PedhogError(source.error)
            lane.drawn_path = self.drawn.of(source).absolute() if self.drawn else None
            if source.kind is Kind.IMAGE:
                picture = source.correction.of(ImageFile(source.address))
                yield lane, Frame(source.name, picture, number=lane.number)
                return
            # Imported here, so that photos do not wait for FFmpeg.
            from detector.io.media.footage import Replay, read_footage

            selection = self.reading(source)[0]
            replay = Replay(source, selection)
            lane.resources.callback(replay.close)
            frame = partial(Frame, source.name, number=lane.number, replay=replay.picture)
            for moment, picture in read_footage(source, selection, self._decoders()):
                if lane.has_failed:
                    return
                if lane.drawn_path or moment.index > lane.last_recorded:
                    yield lane, frame(picture, moment, size=picture.size)
        except PedhogError as error:
            yield lane, Failure(source.name, str(error))
        else:
            yield lane, None

    def _decoders(self) -> int:
        if self.detect is None:
            return self.threads
        # Decoding a frame takes about a quarter of the time of scanning it, or less.
        return min(self.threads, max(1, self.threads * self.selection.every // 4))

    def _read_live(self, lanes: list[_Lane]) -> Generator[_Event, None, None]:
        from detector.io.media.live import LiveSources

        for lane in lanes:
            lane.drawn_path = self.drawn.of(lane.source).absolute() if self.drawn else None
        readings = [(lane.source, *self.reading(lane.source)) for lane in lanes]
        with closing(LiveSources(readings)) as live:
            for place, item in live:
                lane = lanes[place]
                name = lane.source.name
                if isinstance(item, tuple):
                    moment, picture = item
                    yield lane, Frame(name, picture, moment, size=picture.size, number=lane.number)
                else:
                    yield lane, Failure(name, str(item)) if isinstance(item, PedhogError) else item
                if lane.has_failed:
                    live.drop(place)

    def _scanned(
        self, events: Iterator[_Event], detect: Detect | None, workers: Workers
    ) -> Iterator[_Event]:
        """Only pictures go to the workers. Their frames wait here."""
        if detect is None:
            yield from events
            return
        waiting: deque[_Event] = deque()

        def jobs() -> Iterator[_Job | None]:
            for lane, event in events:
                waiting.append((lane, event))
                if not isinstance(event, Frame):
                    yield None
                else:
                    still = event.moment is None
                    yield _Job(event.source, event.picture, still, lane.drawn_path)

        keep_images = self.keep_images or self.keep_drawings
        scan = partial(_scan, detect, self.draw if self.drawn else None, keep_images)
        for result in workers.map(scan, jobs()):
            lane, event = waiting.popleft()
            if isinstance(event, Frame) and isinstance(result, dict):
                event = replace(event, **result)
            yield lane, result if isinstance(result, Failure) else event

    # Steps and drawing

    def _handle(self, lane: _Lane, event: Frame | Gap | Failure | None) -> Iterator[object]:
        if lane.has_failed:
            return
        if isinstance(event, Frame) and event.moment is None:
            yield replace(event, drawing=self.draw(event)) if self.keep_drawings else event
            return
        if isinstance(event, Frame | Gap):
            try:
                items = self._stepped(lane, event)
            except PedhogError as error:
                name, why = lane.source.name, str(error)
                event = Failure(name, why if why.startswith(name) else f"{name}: {why}")
            else:
                yield from self._drawn(lane, items)
                return
        yield from self._finish(lane)
        if event:
            lane.has_failed = True
            yield event

    def _stepped(self, lane: _Lane, event: Frame | Gap) -> list[object]:
        if lane.number not in self._open:
            self._open[lane.number] = lane
            lane.step = self.step(lane.source) if self.step else None
        if isinstance(event, Gap):
            return [*(lane.step.gap(event) if lane.step else ()), event]
        return list(lane.step.feed(event)) if lane.step else [event]

    def _finish(self, lane: _Lane) -> Iterator[object]:
        """Before the next source's first record: resuming trusts that earlier videos are whole."""
        if lane.step:
            yield from self._drawn(lane, lane.step.flush())
        self._open.pop(lane.number, None)
        lane.resources.close()

    def _finish_all(self) -> Iterator[object]:
        for lane in list(self._open.values()):
            yield from self._finish(lane)

    def _drawn(self, lane: _Lane, items: Iterable[object]) -> Iterator[object]:
        for item in items:
            if isinstance(item, Gap) and item.end is None and lane.video:
                lane.resources.close()  # an outage may be long, so the recording ends here
                lane.video = None
            if not (isinstance(item, Frame) and item.moment):
                yield item
                continue
            drawing = self.draw(item) if lane.drawn_path or self.keep_drawings else None
            if lane.drawn_path and drawing is not None:
                if lane.video is None:
                    from detector.io.media.video_writer import record_live, write_video

                    writer = record_live if item.clock else write_video
                    lane.video = lane.resources.enter_context(writer(lane.drawn_path, self.threads))
                lane.video(item.moment, drawing)
            if item.moment.index > lane.last_recorded:
                yield replace(item, drawing=drawing) if self.keep_drawings else item


def _live_together(sources: Sequence[Source]) -> list[Source]:
    """The live sources move up to the first of them, since they all run at once."""
    first = next((at for at, each in enumerate(sources) if each.kind is Kind.LIVE), len(sources))
    return [*sources[:first], *sorted(sources[first:], key=lambda each: each.kind is not Kind.LIVE)]


@dataclass(frozen=True)
class _Job:
    source: str
    picture: Picture
    is_still: bool
    drawn_path: Path | None


def _scan(
    detect: Detect, draw: Draw | None, keep_images: bool, job: _Job | None
) -> dict[str, Any] | Failure | None:
    """On a thread or a cluster's worker alike. A still image has no step, so it is drawn here."""
    if job is None:
        return None
    try:
        pixels = job.picture.rgb
    except PedhogError as error:
        return Failure(job.source, str(error) if job.is_still else f"{job.source}: {error}")
    try:
        found = detect(pixels)
    except PedhogError as error:
        return Failure(job.source, f"{job.source}: {error}")
    size = job.picture.size
    if job.is_still and job.drawn_path and draw:
        write_image(job.drawn_path, draw(Frame(job.source, job.picture, None, found, size)))
    if job.is_still and not keep_images:
        job.picture.forget()
    return {"detections": found, "size": size}
