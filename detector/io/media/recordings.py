"""Footage as one video, be it one file, many (`--join`) or a folder of frames; and parts of it."""

import heapq
import logging
import math
import random
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from detector.base.errors import OptionError, PedhogError
from detector.base.files.documents import number, read_settings
from detector.base.files.folders import find_images, iter_files
from detector.io.media.frames import Frames, ImageFile, Moment, Picture, Selection
from detector.io.media.gaps import with_gaps
from detector.io.media.images import read_image
from detector.io.media.inputs import VIDEO_ENDINGS, Kind, Source, unfolded
from detector.io.media.live import LiveSources
from detector.io.media.network import is_on_the_web
from detector.io.media.video import GUESSED_RATE, UNUSED_RATE, key_frames, read_header, read_video

_log = logging.getLogger(__name__)

PICTURES = 24  # how many a sample has
LIVE_SECONDS = 5  # how long a live source is watched for a sample
WHOLE_SECONDS = 90  # longer footage is read in stretches
STRETCH_SECONDS, _MOST_STRETCHES = 15, 60  # how long a stretch is, and how many at most
_SEEK_FROM_SECONDS = 60  # a shorter video is simply decoded


def as_recordings(
    sources: Iterable[Source], fps: float | None = None, join: bool = False
) -> list[Source]:
    """Each folder becomes a sequence of frames, or with `join` all videos become one source."""
    return [_timed(source, fps) for source in (_joined(list(sources)) if join else sources)]


def _timed(source: Source, fps: float | None) -> Source:
    if source.kind is Kind.FOLDER:
        if not (rate := fps or _stated_rate(Path(source.address))):
            needs = "--fps, or a seqinfo.ini with its frameRate"
            raise OptionError(f"{source.name}: a folder of frames needs {needs}")
        return replace(source, kind=Kind.SEQUENCE, fps=rate)
    if source.kind is Kind.IMAGE:
        advice = "it is not a video; tracking needs a video, or a folder of frames with --fps"
        return replace(source, kind=Kind.FAILED, error=f"{source.name}: {advice}")
    if source.is_stdin or is_on_the_web(source.address):  # its kind shows only once it is open
        return replace(source, fps=fps or 0.0)
    headers = (read_header(path) for path in source.files if source.kind is Kind.VIDEO)
    if fps and any(header.is_raw for header in headers):
        return replace(source, fps=fps)
    if source.kind is not Kind.FAILED and (fps or any(header.lacks_rate for header in headers)):
        _log.warning(f"{source.name}: {UNUSED_RATE if fps else GUESSED_RATE}")
    return source


def _joined(sources: list[Source]) -> list[Source]:
    """A missing video keeps its place, as a gap. Other inputs that fail stay apart."""
    sources = [replace(each, kind=Kind.VIDEO) if _is_missing(each) else each for each in sources]
    others = [source for source in sources if source.kind in (Kind.FAILED, Kind.IMAGE)]
    # A file that is named twice would be counted twice.
    parts = {Path(part.address).resolve(): part for each in sources for part in _videos(each)}
    ordered = sorted(parts.values(), key=lambda part: _natural_order(Path(part.address).absolute()))
    if not ordered:
        return others
    return [replace(ordered[0], parts=tuple(part.address for part in ordered)), *others]


def _is_missing(source: Source) -> bool:
    is_file_name = source.name == source.address and not set("*?[") & set(source.address)
    is_video = Path(source.address).suffix.lower() in VIDEO_ENDINGS
    return source.kind is Kind.FAILED and is_file_name and is_video


def _videos(source: Source) -> Iterator[Source]:
    if source.kind is Kind.VIDEO:
        yield source
    elif source.kind is Kind.LIVE:
        raise OptionError(f"{source.name}: --join takes video files, not streams or cameras")
    elif source.kind is Kind.FOLDER:
        paths = [p for p in iter_files(source.address) if p.suffix.lower() in VIDEO_ENDINGS]
        if not paths:
            raise OptionError(f"{source.name}: --join takes video files, and this folder has none")
        yield from (replace(source, kind=Kind.VIDEO, address=str(path)) for path in paths)


def read_footage(source: Source, selection: Selection, threads: int = 1) -> Frames:
    if source.kind is Kind.SEQUENCE:
        frames = _read_sequence(source, selection)
    elif len(source.files) > 1:
        frames = _read_joined(source, selection, threads)
    else:
        frames = read_video(source.address, selection, threads, source.fps)
    return ((moment, source.correction.of(picture)) for moment, picture in frames)


def stated_length(source: Source) -> float | None:
    """In seconds, without decoding. A video's header may be wrong, or say nothing."""
    if source.kind is Kind.SEQUENCE:
        return len(_frame_paths(source.address)) / source.fps
    lengths = [read_header(path).duration or 0 for path in source.files]
    return sum(lengths) if all(lengths) else None


def _read_joined(source: Source, selection: Selection, threads: int) -> Frames:
    """A damaged file is reported after all the others were read."""
    errors: list[str] = []
    losses: dict[int, float] = {}  # the gap before each frame that follows such a file

    def frames() -> Frames:
        last: Moment | None = None
        origin = 0.0  # the timestamp that stands for the time 0
        has_failed = False
        for path in source.files:
            first_index, start, offset = 0, read_header(path).start, 0.0
            if last:
                # Some recorders let the timestamps run on, which tells how long the cut was.
                first_index, runs_on = last.index + 1, start - origin > last.time
                offset = start - origin if runs_on else last.time + last.duration
                if has_failed:
                    losses[first_index] = round(offset - last.time, 3) if runs_on else 0.0
            has_failed = False
            try:
                for moment, picture in read_video(path, Selection(), threads, source.fps):
                    origin = start - offset
                    time = _on_the_beat(offset + moment.time, moment.duration)
                    gap = 0.0 if first_index and not moment.index else moment.gap
                    last = replace(moment, index=first_index + moment.index, time=time, gap=gap)
                    yield last, picture
            except PedhogError as error:
                errors.append(str(error))
                has_failed = True

    # Footage is known to be lost there, even if the scene looks as if it carried on.
    yield from selection.choose(
        (replace(moment, gap=losses.get(moment.index, moment.gap)), picture)
        for moment, picture in with_gaps(frames())
    )
    if errors:
        more = f"; {len(errors) - 1} more of the files failed too" if errors[1:] else ""
        raise PedhogError(errors[0] + more)


def _on_the_beat(time: float, duration: float) -> float:
    """Undo the sum of roundings, so that the parts get the very times that the whole would."""
    beat = round(time / duration) * duration
    return round(beat if abs(beat - time) < 1e-5 else time, 6)


class Replay:
    """A second reader, so that frames which wait in a step need not hold their pixels.

    It starts when pixels are first asked for. Going back makes it start again.
    """

    def __init__(self, source: Source, selection: Selection) -> None:
        self._source, self._selection = source, selection
        self._frames: Frames = iter(())
        self._index: int | None = None
        self._current = Picture()
        self._lock = threading.Lock()

    def picture(self, index: int) -> Picture:
        return Picture(read=partial(self._pixels, index))

    def close(self) -> None:
        with self._lock:
            self._frames, self._index, self._current = iter(()), None, Picture()

    def _pixels(self, index: int) -> np.ndarray:
        with self._lock:
            if self._index is None or self._index > index:
                self._frames, self._index = read_footage(self._source, self._selection), -1
            while self._index < index and (frame := next(self._frames, None)):
                self._index, self._current = frame[0].index, frame[1]
            if self._index != index:
                raise PedhogError(f"{self._source.name}: it has changed since it was first read")
            return self._current.rgb


def _frame_paths(folder: str) -> list[Path]:
    paths = list(find_images(folder))
    if len(parents := sorted({path.parent for path in paths})) > 1:
        raise PedhogError(
            f"{folder}: it has images in several folders, such as {parents[0]} and {parents[1]}; "
            "name the one that holds the frames"
        )
    return sorted(paths, key=_natural_order)


def _read_sequence(source: Source, selection: Selection) -> Frames:
    yield from selection.choose(
        (Moment(index, round(index / source.fps, 6), 1 / source.fps), ImageFile(str(path)))
        for index, path in enumerate(_frame_paths(source.address))
    )


def _stated_rate(folder: Path) -> float | None:
    """MOTChallenge keeps seqinfo.ini beside the folder of frames."""
    for path in (folder / "seqinfo.ini", folder.resolve().parent / "seqinfo.ini"):
        if path.is_file() and (text := read_settings(path).get("framerate")):
            if not 0 < (rate := number(text, "frameRate", str(path))) < math.inf:
                raise PedhogError(f"{path}: frameRate must be above 0, not {text}")
            return rate
    return None


def _natural_order(path: Path) -> list[str]:
    """A key that sorts by the numbers in names, so that 2.jpg comes before 10.jpg."""
    names = (*path.parent.parts, path.stem, path.suffix)
    return [re.sub(r"\d+", lambda number: number[0].zfill(30), name.casefold()) for name in names]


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
