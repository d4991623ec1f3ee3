"""Write H.264 in MP4, as browsers play it, with each frame at its own time."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from detector.base.files.atomic import atomic_path, writing
from detector.io.media.frames import Moment

SEGMENT_SECONDS = 600.0  # the longest file of a live recording
_TICKS_PER_SECOND = 90_000
_QUEUED_FRAMES = 4  # how many frames may wait for the encoder
_SMPTE_170M = 6  # the colour matrix, by its number in ITU-T H.273
# Without B-frames packets stay in order, so MP4 keeps each duration and so the total.
_X264 = {"preset": "veryfast", "crf": "20", "bf": "0"}
_WHOLE = {"movflags": "faststart"}
# The encoder holds no frame back, and each second goes to the disk as a playable fragment.
_X264_LIVE = _X264 | {"tune": "zerolatency"}
_FRAGMENTS = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
}

_AddFrame = Callable[[Moment, np.ndarray], None]


@contextmanager
def write_video(path: Path, threads: int = 1) -> Iterator[_AddFrame]:
    """Yield a function that queues an RGB frame. The file appears when the block succeeds."""
    with atomic_path(path) as scratch, _encoding(scratch, path, _WHOLE, _X264, threads) as add:
        yield add


@contextmanager
def record_live(path: Path, threads: int = 1) -> Iterator[_AddFrame]:
    """Like `write_video`, in files that play while they grow and are named by their start.

    A new file begins after `SEGMENT_SECONDS`, and when the frames change their size.
    """
    segment = ExitStack()
    write: _AddFrame | None = None
    began, shape = 0.0, (0, 0)

    def add(moment: Moment, pixels: np.ndarray) -> None:
        nonlocal write, began, shape
        if write is None or moment.time - began >= SEGMENT_SECONDS or pixels.shape[:2] != shape:
            segment.close()
            file = _claim(path, moment.clock or datetime.now())
            write = segment.enter_context(_encoding(file, file, _FRAGMENTS, _X264_LIVE, threads))
            began, shape = moment.time, pixels.shape[:2]
        write(moment, pixels)

    with closing(segment):  # what was recorded is kept, whatever ended the run
        yield add


def _claim(path: Path, start: datetime) -> Path:
    """A new, empty file. Clocks go back, and two runs may start in one second."""
    stem = f"{path.stem}-{start:%Y%m%d-%H%M%S}"
    names = (path.with_stem(stem if number == 1 else f"{stem}_{number}") for number in count(1))
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            with suppress(FileExistsError):
                (file := next(names)).touch(exist_ok=False)
                return file


@contextmanager
def _encoding(
    file: Path, name: Path, muxing: dict[str, str], x264: dict[str, str], threads: int
) -> Iterator[_AddFrame]:
    queued: deque[Future[None]] = deque()

    def add(moment: Moment, pixels: np.ndarray) -> None:
        queued.append(background.submit(encoder.add, moment, pixels))
        if len(queued) > _QUEUED_FRAMES:
            with writing(name, av.FFmpegError):
                queued.popleft().result()

    with writing(name, av.FFmpegError):
        container = av.open(str(file), "w", "mp4", options=muxing)
        try:
            encoder = _Encoder(container, x264, threads)
            with ThreadPoolExecutor(1) as background:
                yield add
            for frame in queued:
                frame.result()
            encoder.encode(None)
            container.close()
        finally:
            with suppress(av.FFmpegError):  # the first failure is the one to report
                container.close()


class _Encoder:
    def __init__(self, container: OutputContainer, x264: dict[str, str], threads: int) -> None:
        self._container = container
        self._stream = container.add_stream("libx264", options=x264)
        assert isinstance(self._stream, av.VideoStream)
        self._codec = codec = self._stream.codec_context
        codec.thread_count, codec.pix_fmt, codec.colorspace = threads, "yuv420p", _SMPTE_170M
        codec.time_base = self._stream.time_base = Fraction(1, _TICKS_PER_SECOND)
        self._converter = VideoReformatter()
        self._origin: float | None = None
        self._last_stamp = -1
        self._durations: deque[int] = deque()

    def add(self, moment: Moment, pixels: np.ndarray) -> None:
        height, width = pixels.shape[:2]
        if height % 2 or width % 2:  # 4:2:0 colour needs even sizes
            pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        if self._origin is None:
            self._origin = moment.time
            self._codec.height, self._codec.width = pixels.shape[:2]
            self._codec.framerate = Fraction(1 / moment.duration).limit_denominator(1001)
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(pixels, "rgb24"),
            self._codec.width,
            self._codec.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        stamp = round((moment.time - self._origin) * _TICKS_PER_SECOND)
        frame.pts = self._last_stamp = max(stamp, self._last_stamp + 1)
        frame.time_base = self._codec.time_base
        self._durations.append(round(moment.duration * _TICKS_PER_SECOND))
        self.encode(frame)

    def encode(self, frame: av.VideoFrame | None) -> None:
        """Encode a frame, or with None those that the codec still holds."""
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.popleft()
            self._container.mux(packet)
