"""Open a camera, a URL, stdin or an unknown file, and tell what kind of thing answers."""

import re
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer

from detector.errors import cause
from detector.media.decoding import VideoError, open_container, video_stream
from detector.media.frames import Frames, Selection
from detector.media.inputs import CAMERA, STDIN
from detector.media.video import read_container

TIMEOUT_SECONDS = 10.0
_NO_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "gif", "apng"}
_ENDLESS_BYTES = 2**31 - 1
"""Some cameras state a length of this or more for a stream."""


def connect(address: str) -> InputContainer:
    if address == STDIN:
        return open_container("fd:")
    if camera := CAMERA.fullmatch(address):
        return _open_camera(int(camera[1]))
    # Measuring the frame rate would keep a slow camera waiting for twenty frames.
    options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
    return open_container(address, options=options, timeout=TIMEOUT_SECONDS)


def is_on_the_web(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def is_file(address: str, container: InputContainer) -> bool:
    """Whether it waits for its reader. A server without Range may leave out length or duration."""
    size = container.size or 0
    if address == STDIN or (container.duration and size > 0):
        return True
    if not is_on_the_web(address) or container.format.name in ("mpjpeg", "hls"):
        return False
    # A live MP4 comes in fragments, and FFmpeg takes the first of them for its duration.
    is_fragmented = _is_mp4(container) and not any(stream.frames for stream in container.streams)
    return 0 < size < _ENDLESS_BYTES or bool(container.duration and not is_fragmented)


def holds_video(path: Path) -> bool:
    """Whether a file has moving pictures. FFmpeg also reads photos, and shows text as video."""
    options = {"protocol_whitelist": "file"}
    with (
        suppress(av.FFmpegError, OSError, VideoError),
        open_container(str(path.absolute()), options=options) as container,
    ):
        if container.format.name in _NO_VIDEO:
            return False
        packets = (packet for packet in container.demux(video_stream(container)) if packet.size)
        return len(list(islice(packets, 2))) == 2
    return False


def lacks_timestamps(container: InputContainer) -> bool:
    """FFmpeg makes up 25 frames a second for these."""
    name = container.format.name
    return name in ("mpjpeg", "mjpeg", "h264", "hevc") or name.endswith("_pipe")


def read_whole(address: str, container: InputContainer, selection: Selection) -> Frames:
    """Every chosen frame of what `is_file`."""
    has_frames = False
    try:
        for frame in read_container(container, selection):
            has_frames = True
            yield frame
    except (av.FFmpegError, VideoError):
        if has_frames or not _is_mp4(container):
            raise
        # An MP4 may have its index at its end, from where a pipe or such a server cannot go back.
        if address == STDIN:
            raise VideoError(
                "an MP4 in a pipe must have its index at its start; name the file instead"
            ) from None
        options = {"read_ahead_limit": "-1", "rw_timeout": f"{TIMEOUT_SECONDS * 1e6:.0f}"}
        with open_container(f"cache:{address}", options=options) as copy:
            yield from read_container(copy, selection)


def is_hopeless(address: str, error: BaseException) -> bool:
    """Whether trying again cannot help."""
    return address == STDIN or isinstance(error, av.ProtocolNotFoundError)


def why(error: BaseException) -> str:
    if isinstance(error, av.ExitError | TimeoutError):
        return f"no frame came for {TIMEOUT_SECONDS:g} s"
    return "there is no such camera" if isinstance(error, FileNotFoundError) else cause(error)


def _is_mp4(container: InputContainer) -> bool:
    return "mp4" in container.format.name


def _open_camera(number: int) -> InputContainer:
    if sys.platform == "darwin":
        # AVFoundation's default of 29.97 frames a second is one that few cameras offer.
        return open_container(f"{number}:none", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return open_container(f"video={_directshow_name(number)}", format="dshow")
    return open_container(f"/dev/video{number}", format="v4l2", timeout=TIMEOUT_SECONDS)


def _directshow_name(number: int) -> str:
    """DirectShow knows cameras by name, and FFmpeg lists them only in its log."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        with av.logging.Capture() as log, suppress(av.FFmpegError):
            open_container("dummy", format="dshow", options={"list_devices": "true"})
    finally:
        av.logging.set_level(level)
    listing = "".join(message for _, _, message in log)
    # The alternative name tells two cameras of one make apart.
    names = re.findall(r'" \([^)]*video[^)]*\)\s*Alternative name "(.*)"', listing)
    if number >= len(names):
        raise FileNotFoundError
    return names[number]
