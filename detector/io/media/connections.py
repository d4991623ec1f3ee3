"""One connection to a webcam, a URL or stdin: opening it, telling what answers, and its frames."""

import errno
import shutil
import sys
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import av
from av.container import InputContainer

from detector.base.errors import cause
from detector.io.media import decoding, network
from detector.io.media.decoding import FrameTimer, VideoError, VideoPictures, open_container
from detector.io.media.frames import Frames, Moment, Picture, Selection
from detector.io.media.gaps import SLOWEST_PACE_SECONDS
from detector.io.media.http_cameras import ENDLESS_BYTES, Answer
from detector.io.media.inputs import STDIN, WEBCAM
from detector.io.media.keeping_up import LiveDecoder, clock_at, read_ahead
from detector.io.media.video import read_container

Received = tuple[Moment, Picture] | None
"""None is video that gave no picture, as all does until the first key frame."""
_POLL_SECONDS = 0.005  # how long to wait for a webcam that has no frame yet


def connect(address: str, answer: Answer | None = None) -> InputContainer:
    """`answer` is what a web address has begun to send."""
    if address == STDIN:
        return open_container("fd:")
    if camera := WEBCAM.fullmatch(address):
        return _open_webcam(int(camera[1]))
    # Measuring the frame rate would keep a slow camera waiting for twenty frames.
    options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
    if answer and answer.is_stream:  # its server may take only one client
        return open_container(answer, options=options)
    is_playlist, timeout = answer and answer.is_playlist, network.TIMEOUT_SECONDS
    # FFmpeg forgets whom to trust when it fetches the parts of a playlist, so we fetch them.
    if answer and is_playlist and answer.url.startswith("https"):
        options["http_persistent"] = "0"
        return open_container(answer.url, options=options, io_open=_fetch_part, timeout=timeout)
    if is_playlist and decoding.PYAV < 19:  # it would not verify parts that come over https
        options["protocol_whitelist"] = "http,tcp,crypto,data"
    options |= network.tls_options(address)
    try:
        with av.logging.Capture() as log:
            return open_container(address, options=options, timeout=timeout)
    except av.FFmpegError:
        if any("not on whitelist" in message for *_, message in log):
            raise VideoError("its playlist names parts over https; give it as https too") from None
        said = " ".join(message.lower() for _, speaker, message in log if speaker == "tls")
        if "certificate" not in said:
            raise
    raise VideoError(network.distrust(address, said))


def is_file(address: str, container: InputContainer) -> bool:
    """Whether it waits for its reader. A server without Range may leave out length or duration."""
    size, kind = container.size or 0, container.format.name
    if address == STDIN or (container.duration and size > 0):
        return True
    if not network.is_on_the_web(address) or kind in ("mpjpeg", "hls"):
        return False
    # A live MP4 comes in fragments, and FFmpeg takes the first of them for its duration.
    is_fragmented = "mp4" in kind and not any(stream.frames for stream in container.streams)
    return 0 < size < ENDLESS_BYTES or bool(container.duration and not is_fragmented)


def read_whole(address: str, container: InputContainer, selection: Selection, fps: float) -> Frames:
    """Every chosen frame of what `is_file`."""
    has_frames = False
    try:
        for frame in read_container(container, selection, fps=fps):
            has_frames = True
            yield frame
    except (av.FFmpegError, VideoError):
        if has_frames or "mp4" not in container.format.name:
            raise
        # An MP4 may have its index at its end, from where a pipe or such a server cannot go back.
        if address == STDIN:
            why = "an MP4 in a pipe must have its index at its start; name the file instead"
            raise VideoError(why) from None
        if not network.is_on_the_web(address):
            raise
        with TemporaryDirectory() as folder:
            with (path := Path(folder, "video.mp4")).open("wb") as file:
                _download(address, file, {})
            with open_container(str(path)) as copy:
                yield from read_container(copy, selection)


def why(error: BaseException) -> str:
    if isinstance(error, av.ExitError | TimeoutError):
        return f"no frame came for {network.TIMEOUT_SECONDS:g} s"
    if getattr(error, "errno", None) == errno.EIO:
        return "the connection was lost"
    return "there is no such camera" if isinstance(error, FileNotFoundError) else cause(error)


def _fetch_part(url: str, flags: int, options: dict[str, str]) -> BytesIO:
    if not network.is_on_the_web(url):
        raise VideoError("its playlist is encrypted, or names parts that are not on the web")
    first, end = int(options.get("offset", 0)), options.get("end_offset")
    _download(url, part := BytesIO(), {"Range": f"bytes={first}-{int(end) - 1}"} if end else {})
    return BytesIO(part.getvalue())


def _download(address: str, file: IO[bytes], headers: dict[str, str]) -> None:
    try:
        with network.Client(address).get(headers) as response:
            shutil.copyfileobj(response, file)
    except (HTTPException, ValueError):
        raise VideoError("it cannot be downloaded whole") from None


def _open_webcam(number: int) -> InputContainer:
    if sys.platform == "darwin":
        # AVFoundation's default of 29.97 frames a second is one that few cameras offer.
        return open_container(f"{number}:none", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        devices = av.enumerate_input_devices("dshow")
        names = [device.name for device in devices if "video" in device.media_types]
        if number >= len(names):
            raise FileNotFoundError
        return open_container(f"video={names[number]}", format="dshow")
    # Without blocking, so that a camera that has stalled can be closed and opened again.
    options = {"fflags": f"+{av.container.Flags.non_block.value}"}
    device = f"/dev/video{number}"
    return open_container(device, format="v4l2", options=options, timeout=network.TIMEOUT_SECONDS)


def receive(container: InputContainer, copy: bool = False) -> Generator[Received, None, None]:
    """The frames of one connection, numbered and timed from its first.

    A `gap` is the time since the frame before, if those in between had to be left out.
    """
    stream = decoding.video_stream(container)
    kind = container.format.name  # FFmpeg makes up 25 frames a second for these
    by_arrival = kind in ("mpjpeg", "mjpeg", "h264", "hevc") or kind.endswith("_pipe")
    tick = 0 if by_arrival else float(stream.time_base or 0)
    timer, picture_of = FrameTimer(stream), VideoPictures(stream)
    decoder = LiveDecoder(stream, tick)
    last, last_arrival, skipped = None, 0.0, 0
    with closing(read_ahead(_packets(container, stream, copy), is_key=decoder.is_key)) as packets:
        for packet, came, has_later_key in packets:
            if not (frames := decoder.decode(packet, came, has_later_key)):
                yield None
            picture_of.codec = decoder.codec
            for frame in frames:
                moment, arrival = timer.place(frame), came
                if packet is not None and packet.pts is not None and frame.pts is not None:
                    # The decoder may have held it back.
                    arrival = max(came - max(packet.pts - frame.pts, 0) * tick, last_arrival)
                pace = max(arrival - last_arrival, 1e-6)
                if last and by_arrival:
                    moment = replace(moment, time=last.time + pace, duration=max(pace, 0.001))
                elif last and moment.time - last.time > pace + SLOWEST_PACE_SECONDS:
                    # So much time has not passed: the camera's clock was set.
                    timer = FrameTimer(stream, moment.index, last.time + last.duration)
                    moment = timer.place(frame)
                gap = moment.time - last.time if last and decoder.skipped > skipped else None
                last, last_arrival, skipped = moment, arrival, decoder.skipped
                index, clock = moment.index + skipped, clock_at(arrival)
                yield replace(moment, index=index, clock=clock, gap=gap), picture_of(frame)


def receive_webcam(address: str) -> Generator[Received, None, None]:
    """On a thread of its own, because nothing interrupts a driver that hangs."""

    def read() -> Generator[Received, None, None]:
        with connect(address) as device:
            yield from receive(device, True)

    with closing(read_ahead(read(), 1, timeout=network.TIMEOUT_SECONDS)) as frames:
        yield from (frame for frame, *_ in frames)


def _packets(
    container: InputContainer, stream: av.VideoStream, copy: bool
) -> Generator[av.Packet | None, None, None]:
    """The video's packets, and at the end a None, which empties the decoder."""
    packets, last = container.demux(), time.monotonic()
    try:
        while time.monotonic() - last <= network.TIMEOUT_SECONDS:
            try:
                packet = next(packets, None)
            except BlockingIOError:  # a webcam's answer between two frames
                time.sleep(_POLL_SECONDS)
                packets = container.demux()
                continue
            if packet is None:
                yield None
                return
            # Video4Linux empties a corrupt buffer, and a decoder would take that for the end.
            if packet.size and packet.stream_index == stream.index:
                last = time.monotonic()
                yield _copy(packet) if copy else packet
        raise TimeoutError
    finally:
        # A traceback would keep a webcam's packet until after closing, and freeing it then crashes.
        packet, packets = None, iter(())


def _copy(packet: av.Packet) -> av.Packet:
    """A raw frame points into its packet, which is the device's memory and goes when it closes."""
    copy = av.Packet(packet.size)
    memoryview(copy)[:] = memoryview(packet)
    copy.pts, copy.dts, copy.duration = packet.pts, packet.dts, packet.duration or 0
    copy.is_keyframe = packet.is_keyframe
    return copy
