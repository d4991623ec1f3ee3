"""What video files and live sources share: opening, timestamps, and frames as players show them."""

import logging
import threading
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from detector.base.defaults import MAX_PIXELS
from detector.io.media.frames import Moment, Picture
from detector.io.media.images import Levels, levels_for, used_range

# Some damage shows only in FFmpeg's log. It is read, never printed: it may quote a password.
av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())
logging.getLogger("libav").propagate = False

PYAV = int(av.__version__.partition(".")[0])
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if PYAV < 19 else {}
_NO_TIMESTAMPS: Any = av.format.Flags.no_timestamps.value

_LUMA_FIRST = {"gray", "nv12", "nv21"} | {
    f"{kind}{sampling}p" for kind in ("yuv", "yuvj") for sampling in (411, 420, 422, 440, 444)
}
"""Formats whose first plane is the brightness, in 8 bits."""
_MOST_STRETCH = 4  # a header that makes a pixel more times as wide as tall, or as tall, is wrong
# By their numbers in ITU-T H.273.
_UNSPECIFIED_MATRIX, _RESERVED_MATRIX = 2, 3
_RARE_MATRICES = {8: "YCgCo", 10: "BT.2020 with constant luminance", 11: "SMPTE 2085", 14: "ICtCp"}


class VideoError(Exception):
    """The cause alone. Whoever catches it knows the source's name."""


FAILURES = (av.FFmpegError, OSError, VideoError)


def open_container(address: Any, **arguments: Any) -> InputContainer:
    """`address` may also be something to `read` from."""
    return av.open(address, "r", **_LENIENT, **arguments)


def video_stream(container: InputContainer) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream):
        raise VideoError("it holds no video")
    if stream.codec_context is None:
        raise VideoError("its codec is not supported")
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    return stream


def is_raw(stream: av.VideoStream) -> bool:
    """Whether it is bare frames, for which FFmpeg makes up the timestamps."""
    form = stream.container.format
    is_pictures = form.name == "mpjpeg" or form.name.endswith("_pipe")
    return is_pictures or bool(form.flags & _NO_TIMESTAMPS)


def lacks_rate(stream: av.VideoStream) -> bool:
    return is_raw(stream) and not stream.codec_context.framerate


class FrameTimer:
    """Numbers a stream's frames, and times them by their own stamps where they have any."""

    def __init__(
        self, stream: av.VideoStream, index: int = 0, time: float = 0.0, fps: float = 0.0
    ) -> None:
        """`fps` is the rate of a raw stream."""
        fps = fps if is_raw(stream) else 0
        self._tick = 0 if fps else float(stream.time_base or 0)
        self._usual_duration = 1 / float(fps or stream.guessed_rate or 25)
        # AVI stores no presentation times; its frames are shown at the pace of decoding.
        self._by_decoding_time = stream.container.format.name == "avi"
        self._index = index
        self._previous = self._expected = time
        self._origin: float | None = None

    def place(self, frame: av.VideoFrame) -> Moment:
        stamp = frame.dts if self._by_decoding_time else frame.pts
        time, is_cut = self._expected, False
        if stamp is not None and self._tick:
            seconds = stamp * self._tick
            # Stamps start again where recordings were joined, or a camera's clock was set.
            if self._origin is None or seconds - self._origin < self._previous - 1e-6:
                is_cut = self._origin is not None
                self._origin = seconds - self._expected
            time = seconds - self._origin
        stated = 0 if self._by_decoding_time else frame.duration * self._tick
        duration = stated or self._usual_duration
        self._index += 1
        self._previous, self._expected = time, time + duration
        return Moment(self._index - 1, round(time, 6), duration, gap=0.0 if is_cut else None)


@dataclass(frozen=True)
class _Display:
    """How a stream's frames are shown."""

    width: int
    """With square pixels, before any turn."""
    height: int
    transposed: bool
    steps: tuple[int, int]
    """Down and across, after transposing: -1 where the picture is flipped."""
    converters: threading.local
    """Setting one up costs more than using it, so each thread keeps its own."""
    levels: Levels | None = None
    """For 16-bit grey."""

    @property
    def size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.transposed else (self.width, self.height)

    def is_as_stored(self, frame: av.VideoFrame) -> bool:
        return self.width == frame.width and not self.transposed and self.steps == (1, 1)

    def pixels(self, frame: av.VideoFrame, form: str = "rgb24") -> np.ndarray:
        if self.levels:
            frame = av.VideoFrame.from_ndarray(self.levels.apply(frame.to_ndarray()), "gray")
        converter = vars(self.converters).setdefault(form, VideoReformatter())
        try:
            shown = converter.reformat(frame, self.width, format=form, threads=1)
        except av.FFmpegError as error:
            if matrix := _RARE_MATRICES.get(frame.colorspace):
                raise VideoError(f"its colour matrix, {matrix}, is not supported") from error
            raise
        pixels = shown.to_ndarray()
        down, across = self.steps
        return (pixels.swapaxes(0, 1) if self.transposed else pixels)[::down, ::across]


class VideoPictures:
    """Makes one stream's pictures. They stay in the decoder's format until RGB is needed."""

    def __init__(self, stream: av.VideoStream | av.VideoCodecContext) -> None:
        self.codec = stream.codec_context if isinstance(stream, av.VideoStream) else stream
        # A container may overrule the codec, which in turn learns the aspect only at a key frame.
        stated = stream.sample_aspect_ratio
        self._overruling_aspect = stated if stated != self.codec.sample_aspect_ratio else None
        self._layout: tuple[object, ...] = ()
        self._display: _Display
        self._key_frames = 0

    def __call__(self, frame: av.VideoFrame) -> Picture:
        if frame.colorspace == _RESERVED_MATRIX:
            frame.colorspace = _UNSPECIFIED_MATRIX
        layout = frame.width, frame.height, frame.format.name, frame.colorspace
        is_new, self._layout = layout != self._layout, layout
        if is_new:
            width = max(1, round(frame.width * self._pixel_aspect()))
            self._display = _Display(width, frame.height, *_orientation(frame), threading.local())
        if frame.format.name.startswith("gray16"):
            # The levels stay for as long as they suit, so that the picture does not flicker.
            pixels, levels = frame.to_ndarray(), self._display.levels
            if not (levels and levels.suit(pixels)):
                self._display = replace(self._display, levels=levels_for(used_range(pixels)))
        # The first frame of its kind is converted at once, so that a failure ends the video.
        rgb = self._display.pixels(frame) if is_new else None
        picture = _DecodedPicture(frame, self._display, rgb)
        picture.key_frames = self._key_frames = self._key_frames + frame.key_frame
        return picture

    def _pixel_aspect(self) -> float:
        aspect = float(self._overruling_aspect or self.codec.sample_aspect_ratio or 1)
        is_credible = 1 / _MOST_STRETCH <= aspect <= _MOST_STRETCH
        return aspect if is_credible and abs(aspect - 1) > 0.01 else 1


def _orientation(frame: av.VideoFrame) -> tuple[bool, tuple[int, int]]:
    """The display matrix, to the nearest quarter turn. It takes (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, (1, 1)
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32, 5).tolist()
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, (-1 if down < 0 else 1, -1 if across < 0 else 1)


class _DecodedPicture(Picture):
    def __init__(self, frame: av.VideoFrame, display: _Display, rgb: np.ndarray | None) -> None:
        super().__init__(rgb, partial(display.pixels, frame))
        self._frame, self._display = frame, display

    @property
    def size(self) -> tuple[int, int]:
        return self._display.size

    @property
    def luma(self) -> np.ndarray:
        if not (self._frame.format.name in _LUMA_FIRST and self._display.is_as_stored(self._frame)):
            return self._display.pixels(self._frame, "gray")
        plane = self._frame.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
        rows.flags.writeable = False  # the decoder predicts later frames from these bytes
        return rows.reshape(plane.height, plane.line_size)[:, : plane.width]
