"""Cameras and streams. A thread keeps decoding, and the reader takes the newest frame."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

import av
from av.container import InputContainer

from detector.errors import PedhogError, cause
from detector.media.decoding import Clock, VideoError, open_container, video_stream
from detector.media.frames import Frames, Moment, Selection
from detector.media.inputs import CAMERA, without_password
from detector.media.video import read_container
from detector.media.video_pictures import VideoPictures

TIMEOUT_SECONDS = 10.0
RECONNECTIONS = 3
PAUSE_SECONDS = 1.0
HEALTHY_SECONDS = 60.0
"""A connection that lasts this long earns all its reconnections back."""


def read_live(address: str, selection: Selection, notify: Callable[[str], None]) -> Frames:
    """The newest frame, each time one is asked for. Gaps in the index are skipped frames."""
    name = without_password(address)
    try:
        container = _connect(address)
        if container.duration and (container.size or 0) > 0:
            with container:  # a file on a web server, which waits for us
                yield from read_container(container, selection)
            return
        picture_of, due = VideoPictures(), 0
        feed = _Feed(container, address, lambda message: notify(f"{name}: {message}"))
        with closing(feed):
            for moment, frame in selection.within(feed.newest()):
                if moment.index >= due:
                    due = moment.index + selection.every
                    yield moment, picture_of(frame)
    except (av.FFmpegError, OSError, VideoError) as error:
        # Not chained: FFmpeg's error quotes the address with its password.
        raise PedhogError(f"{name}: cannot read the stream: {_why(error)}") from None


def _connect(address: str) -> InputContainer:
    if camera := CAMERA.fullmatch(address):
        return _open_camera(int(camera[1]))
    options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000"}
    return open_container(address, options=options, timeout=TIMEOUT_SECONDS)


def _open_camera(number: int) -> InputContainer:
    if sys.platform == "darwin":
        # AVFoundation's default of 29.97 frames a second is one that few cameras offer.
        return open_container(f"{number}:none", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return open_container(str(number), format="vfwcap")
    return open_container(f"/dev/video{number}", format="v4l2", timeout=TIMEOUT_SECONDS)


def _why(error: BaseException) -> str:
    if isinstance(error, av.ExitError | TimeoutError):
        return f"no frame came for {TIMEOUT_SECONDS:g} s"
    return "there is no such camera" if isinstance(error, FileNotFoundError) else cause(error)


class _Feed:
    def __init__(self, container: InputContainer, address: str, notify: Callable[[str], None]):
        self._address, self._notify = address, notify
        self._changed = threading.Condition()
        self._waiting: tuple[Moment, av.VideoFrame] | None = None
        self._error: Exception | None = None
        self._closed = threading.Event()
        self._next_index, self._last_time, self._last_arrival = 0, 0.0, 0.0
        # A daemon, because a stalled read must not hold up Ctrl-C.
        self._thread = threading.Thread(target=self._run, args=(container,), daemon=True)
        self._thread.start()

    def newest(self) -> Iterator[tuple[Moment, av.VideoFrame]]:
        while True:
            with self._changed:
                while not (self._waiting or self._error):
                    self._changed.wait(0.5)  # Windows does not interrupt an endless wait
                taken, self._waiting = self._waiting, None
            if taken:
                yield taken
            elif self._error:
                raise self._error

    def close(self) -> None:
        self._closed.set()
        self._thread.join(0.5)

    def _run(self, container: InputContainer) -> None:
        try:
            self._stay_connected(container)
        except Exception as error:
            with self._changed:
                self._error = error
                self._changed.notify()

    def _stay_connected(self, first: InputContainer | None) -> None:
        attempts = 0
        while not self._closed.is_set():
            began = time.monotonic()
            try:
                with first or _connect(self._address) as container:
                    self._receive(container)
                reason = "the stream ended"
            except (av.FFmpegError, OSError, VideoError) as error:
                reason = _why(error)
            if self._closed.is_set():
                return
            first = None
            attempts = 1 if self._last_arrival - began > HEALTHY_SECONDS else attempts + 1
            if attempts > RECONNECTIONS:
                raise VideoError(f"{reason}; gave up after {RECONNECTIONS} reconnections")
            self._notify(f"{reason}; reconnecting ({attempts} of {RECONNECTIONS})")
            self._closed.wait(PAUSE_SECONDS * attempts)

    def _receive(self, container: InputContainer) -> None:
        stream = video_stream(container)
        stream.thread_count = 1  # more threads would hold frames back
        clock, began = None, time.monotonic()
        for packet in container.demux():
            if self._closed.is_set():
                return
            if time.monotonic() - max(began, self._last_arrival) > TIMEOUT_SECONDS:
                raise TimeoutError  # sound or noise comes, but no picture
            if packet.stream.index != stream.index:
                continue
            with suppress(av.InvalidDataError):  # the next key frame repairs a lost packet
                for frame in stream.decode(packet):
                    clock = clock or Clock(stream, self._next_index, self._time_now())
                    self._publish(clock.place(frame), frame)

    def _time_now(self) -> float:
        """Time runs on through an outage."""
        return self._last_time + time.monotonic() - self._last_arrival if self._next_index else 0.0

    def _publish(self, moment: Moment, frame: av.VideoFrame) -> None:
        self._next_index, self._last_time = moment.index + 1, moment.time
        self._last_arrival = time.monotonic()
        with self._changed:
            self._waiting = moment, frame
            self._changed.notify()
