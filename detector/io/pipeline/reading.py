"""The frames of each source, and what the workers detect in them."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.base.runtime.workers import Workers
from detector.io.media.frames import Gap, ImageFile, Selection
from detector.io.media.images import write_image
from detector.io.media.inputs import Kind, Source
from detector.io.pipeline.drawn_paths import DrawnPaths
from detector.io.pipeline.frame import Frame, Step
from detector.io.records.record import Failure

Detect = Callable[[np.ndarray], Detections]
Draw = Callable[[Frame], np.ndarray]
_BACKLOG_SECONDS = 0.5  # the tracker passes over most frames, so it makes up for so long a look


@dataclass(eq=False)
class OpenSource:
    """One source on its way through the pipeline."""

    number: int
    source: Source
    selection: Selection
    reconnect: float
    last_recorded: int = -1
    """By an earlier run. Frames up to this one are needed again only for the drawn video."""
    drawn_path: Path | None = None
    step: Step | None = None
    video: Callable[..., None] | None = None
    resources: ExitStack = field(default_factory=ExitStack)
    has_failed: bool = False


Arrival = tuple[OpenSource, Frame | Gap | Failure | None]
"""None is the source's end."""
Arrivals = Generator[Arrival, None, None]


def read_file(opened: OpenSource, drawn: DrawnPaths | None, threads: int) -> Arrivals:
    source = opened.source
    frame = partial(Frame, source.name, number=opened.number)
    try:
        if source.kind is Kind.FAILED:
            raise PedhogError(source.error)
        opened.drawn_path = drawn.of(source).absolute() if drawn else None
        if source.kind is Kind.IMAGE:
            yield opened, frame(source.correction.of(ImageFile(source.address)))
            return
        from detector.io.media.recordings import Replay, read_footage  # photos need no FFmpeg

        replay = opened.resources.enter_context(closing(Replay(source, opened.selection)))
        for moment, picture in read_footage(source, opened.selection, threads):
            if opened.has_failed:
                return
            if opened.drawn_path or moment.index > opened.last_recorded:
                yield opened, frame(picture, moment, size=picture.size, replay=replay.picture)
        yield opened, None
    except PedhogError as error:
        yield opened, Failure(source.name, str(error))


def read_live(cameras: list[OpenSource], drawn: DrawnPaths | None, is_tracked: bool) -> Arrivals:
    from detector.io.media.live import LiveSources

    for opened in cameras:
        opened.drawn_path = drawn.of(opened.source).absolute() if drawn else None
    sources = [(each.source, each.selection, each.reconnect) for each in cameras]
    with closing(LiveSources(sources, _BACKLOG_SECONDS * is_tracked)) as live:
        for place, item in live:
            opened, name = cameras[place], cameras[place].source.name
            if isinstance(item, tuple):
                moment, picture = item
                frame = Frame(name, picture, moment, size=picture.size, number=opened.number)
                is_slow = moment.is_patchy and is_tracked
                yield opened, replace(frame, doubt="slow") if is_slow else frame
            else:
                yield opened, Failure(name, str(item)) if isinstance(item, PedhogError) else item
            if opened.has_failed:
                live.drop(place)


def with_detections(
    arrivals: Arrivals, workers: Workers, detect: Detect, draw: Draw, keep_images: bool
) -> Iterator[Arrival]:
    """Frames go to the workers, and only their boxes and sizes come back."""
    waiting: deque[Arrival] = deque()

    def jobs() -> Iterator[tuple[Frame, Path | None] | None]:
        for opened, item in arrivals:
            waiting.append((opened, item))
            path = opened.drawn_path
            yield (replace(item, replay=None), path) if isinstance(item, Frame) else None

    for result in workers.map(partial(_scan, detect, draw, keep_images), jobs()):
        opened, item = waiting.popleft()
        if isinstance(item, Frame) and isinstance(result, tuple):
            item = replace(item, detections=result[0], size=result[1])
        yield opened, result if isinstance(result, Failure) else item


def _scan(
    detect: Detect, draw: Draw, keep_images: bool, job: tuple[Frame, Path | None] | None
) -> tuple[Detections, tuple[int, int]] | Failure | None:
    """On a thread or a cluster's worker alike. A still image has no step, so it is drawn here."""
    if job is None:
        return None
    frame, drawn_path = job
    try:
        frame = replace(frame, detections=detect(frame.image), size=frame.picture.size)
    except PedhogError as error:
        return failure_of(frame.source, error)
    if frame.moment is None and drawn_path:
        write_image(drawn_path, draw(frame))
    if frame.moment is None and not keep_images:
        frame.picture.forget()
    return frame.detections, frame.size


def failure_of(name: str, error: PedhogError) -> Failure:
    return Failure(name, str(error) if str(error).startswith(f"{name}:") else f"{name}: {error}")
