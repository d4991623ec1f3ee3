"""The frames of video files or of a folder of images, read once or a second time."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from detector.base.errors import PedhogError
from detector.io.media.frames import Frames, Moment, Selection
from detector.io.media.gaps import with_gaps
from detector.io.media.inputs import Kind, Source
from detector.io.media.pictures import Picture
from detector.io.media.sequences import frame_paths, read_sequence
from detector.io.media.video import read_header, read_video


def read_footage(source: Source, selection: Selection, threads: int = 1) -> Frames:
    if source.kind is Kind.SEQUENCE:
        frames = read_sequence(source, selection)
    elif len(source.files) > 1:
        frames = _read_joined(source, selection, threads)
    else:
        frames = read_video(source.address, selection, threads, source.fps)
    return ((moment, source.correction.of(picture)) for moment, picture in frames)


def stated_length(source: Source) -> float | None:
    """In seconds, without decoding. A video's header may be wrong, or say nothing."""
    if source.kind is Kind.SEQUENCE:
        return len(frame_paths(source.address)) / source.fps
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
                    origin, time = (
                        start - offset,
                        _on_the_beat(offset + moment.time, moment.duration),
                    )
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
        return _ReplayedPicture(partial(self._pixels, index))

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


class _ReplayedPicture(Picture):
    def __init__(self, read: Callable[[], np.ndarray]) -> None:
        super().__init__()
        self._pixels = read

    def _read(self) -> np.ndarray:
        return self._pixels()
