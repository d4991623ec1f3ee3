"""What video files and live sources share: opening and timestamps."""

import logging
from typing import Any

import av
from av.container import InputContainer

from detector.base.defaults import MAX_PIXELS
from detector.io.media.frames import Moment

# Some damage shows only in FFmpeg's log. It is read, never printed: it may quote a password.
av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())
logging.getLogger("libav").propagate = False

_PYAV = int(av.__version__.partition(".")[0])
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if _PYAV < 19 else {}
_NO_TIMESTAMPS: Any = av.format.Flags.no_timestamps.value


class VideoError(Exception):
    """The cause alone. Whoever catches it knows the source's name."""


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


class Clock:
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
