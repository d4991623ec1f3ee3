"""A few pictures from all over some inputs, to choose settings by."""

import heapq
import math
import random
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from detector.base.errors import OptionError, PedhogError
from detector.io.media.frames import Frames, Selection
from detector.io.media.images import read_image
from detector.io.media.inputs import Kind, Source, unfolded
from detector.io.media.live import LiveSources
from detector.io.media.recordings import read_footage, stated_length
from detector.io.media.video import key_frames, read_video

PICTURES = 24  # how many a sample has
LIVE_SECONDS = 5  # how long a live source is watched for a sample
WHOLE_SECONDS = 90  # longer footage is read in stretches
STRETCH_SECONDS, _MOST_STRETCHES = 15, 60  # how long a stretch is, and how many at most
_SEEK_FROM_SECONDS = 60  # a shorter video is simply decoded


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
        with suppress(PedhogError, OSError):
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
        yield from map(source.correction.pixels, key_frames(source.address, times))
        return
    for moment, picture in read_footage(source, replace(selection, every=1)):
        later = [time for time in times if time >= moment.time + moment.duration]
        if later != times:
            yield picture.rgb
        if not (times := later):
            return


def _can_seek(source: Source) -> bool:
    return source.kind is Kind.VIDEO and len(source.files) == 1 and not source.fps


def stretches_in_turn(files: Sequence[Source], chosen: Selection) -> Iterator[tuple[str, Frames]]:
    """A stretch of each file with its name, then another of each, and so on."""
    each = ([(Path(file.name).name, part) for part in stretches(file, chosen)] for file in files)
    return filter(None, chain.from_iterable(zip_longest(*each)))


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
    start = selection.start
    for moment, picture in read_video(source.address, Selection(end=STRETCH_SECONDS), seek=start):
        yield replace(moment, time=start + moment.time), source.correction.of(picture)


def _of_live(cameras: list[Source]) -> Iterator[np.ndarray]:
    """A frame of each second, from the first few."""
    seen = set()
    feeds = [(camera, Selection(end=LIVE_SECONDS), 0) for camera in cameras]
    with closing(LiveSources(feeds)) as sources:
        for place, item in sources:
            if isinstance(item, tuple) and (key := (place, math.floor(item[0].time))) not in seen:
                seen.add(key)
                yield item[1].rgb
