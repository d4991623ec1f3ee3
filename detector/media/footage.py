"""The frames of a video file or of a sequence of images, read once or a second time."""

import threading
from collections.abc import Callable
from functools import partial

import numpy as np

from detector.errors import PedhogError
from detector.media.frames import Frames, Selection
from detector.media.inputs import Kind, Source
from detector.media.pictures import Picture
from detector.media.sequences import frame_paths, read_sequence
from detector.media.video import read_video, stated_duration


def read_footage(source: Source, selection: Selection, threads: int = 1) -> Frames:
    if source.kind is Kind.SEQUENCE:
        return read_sequence(source, selection)
    return read_video(source.address, selection, threads)


def stated_length(source: Source) -> float | None:
    """In seconds, without decoding. A video's header may be wrong, or say nothing."""
    if source.kind is Kind.SEQUENCE:
        return len(frame_paths(source.address)) / source.fps
    return stated_duration(source.address)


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
