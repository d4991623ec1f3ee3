"""A few pictures from all over some inputs, to choose settings by."""

import heapq
import math
import random
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from detector.base.errors import OptionError, PedhogError, cause
from detector.io.media.decoding import VideoError, video_stream
from detector.io.media.footage import read_footage, stated_length
from detector.io.media.frames import Frames, Selection
from detector.io.media.images import read_image
from detector.io.media.inputs import Kind, Source, unfolded
from detector.io.media.live import LiveSources
from detector.io.media.video import open_file, read_container
from detector.io.media.video_pictures import VideoPictures

PICTURES = 24
LIVE_SECONDS = 5
WHOLE_SECONDS, STRETCH_SECONDS, _MOST_STRETCHES = 90, 15, 60
_SEEK_FROM_SECONDS = 60
"""A shorter video is simply decoded."""


def sample_pictures(
    sources: Sequence[Source], selection: Selection, skip: Path | None = None
) -> Iterator[np.ndarray]:
    """The same RGB pictures each time. Inputs that fail are left for the real run to report."""
    if any(source.is_stdin for source in sources):
        raise OptionError("stdin can be read only once, so it cannot be sampled; give a number")
    # The inputs with the lowest random keys are a fair sample, in constant memory.
    dice = random.Random(0)
    readable = (source for source in unfolded(sources, skip) if source.kind is not Kind.FAILED)
    chosen = heapq.nsmallest(PICTURES, readable, lambda source: dice.random())
    for source in chosen:
        with suppress(PedhogError, av.FFmpegError, OSError, VideoError):
            if source.kind is Kind.IMAGE:
                yield source.correction.pixels(read_image(source.address))
            elif source.kind is not Kind.LIVE:
                yield from _of_footage(source, selection, PICTURES // len(chosen))
    yield from _of_live([source for source in chosen if source.kind is Kind.LIVE])


def _of_footage(source: Source, selection: Selection, count: int) -> Iterator[np.ndarray]:
    length = stated_length(source)
    end = min(length or selection.start + _SEEK_FROM_SECONDS, selection.end)
    times = [selection.start + (end - selection.start) * (n + 0.5) / count for n in range(count)]
    if _can_seek(source) and length and end > _SEEK_FROM_SECONDS:
        yield from map(source.correction.pixels, _by_seeking(source.address, times))
        return
    for moment, picture in read_footage(source, replace(selection, every=1)):
        later = [time for time in times if time >= moment.time + moment.duration]
        if later != times:
            yield picture.rgb
        if not (times := later):
            return


def _can_seek(source: Source) -> bool:
    return source.kind is Kind.VIDEO and len(source.files) == 1 and not source.fps


def _by_seeking(path: str, times: list[float]) -> Iterator[np.ndarray]:
    """The key frame before each time."""
    with open_file(path) as container:
        stream = video_stream(container)
        picture_of, seen = VideoPictures(stream), set()
        for time in times:
            container.seek((container.start_time or 0) + round(time * av.time_base))
            frame = next(container.decode(stream), None)
            if frame is not None and frame.pts not in seen:
                seen.add(frame.pts)
                yield picture_of(frame).rgb


def stretches(source: Source, selection: Selection) -> list[Frames]:
    """Short footage whole, and long footage in parts, of which any first few cover it evenly."""
    length = stated_length(source)
    span = min(length or 0, selection.end) - selection.start
    if span <= WHOLE_SECONDS:
        return [read_footage(source, selection)]
    count = min(int(span // STRETCH_SECONDS), _MOST_STRETCHES)
    # Multiples of the golden ratio fall into the widest gap that the earlier ones have left.
    order = np.argsort(np.argsort((0.5 + np.arange(count) * 0.618034) % 1))
    starts = (selection.start + span / count * place for place in order.tolist())
    return [_stretch(source, Selection(start, start + STRETCH_SECONDS)) for start in starts]


def _stretch(source: Source, selection: Selection) -> Frames:
    """A video is sought, not decoded up to there, so the frames' numbers count from the seek."""
    if not _can_seek(source):
        yield from read_footage(source, selection)
        return
    try:
        with open_file(source.address) as container:
            container.seek((container.start_time or 0) + round(selection.start * av.time_base))
            for moment, picture in read_container(container, Selection(end=STRETCH_SECONDS)):
                time = selection.start + moment.time
                yield replace(moment, time=time), source.correction.of(picture)
    except (av.FFmpegError, OSError, VideoError) as error:
        raise PedhogError(f"{source.name}: cannot read the video: {cause(error)}") from error


def _of_live(cameras: list[Source]) -> Iterator[np.ndarray]:
    """A frame of each second, from the first few."""
    seen = set()
    feeds = [(camera, Selection(end=LIVE_SECONDS), 0) for camera in cameras]
    with closing(LiveSources(feeds)) as sources:
        for place, item in sources:
            if isinstance(item, tuple) and (key := (place, math.floor(item[0].time))) not in seen:
                seen.add(key)
                yield item[1].rgb
