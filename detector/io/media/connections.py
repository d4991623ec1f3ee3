"""Open a camera, a URL or stdin, and tell what kind of thing answers."""

import errno
import shutil
import sys
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import av
from av.container import InputContainer

from detector.base.errors import cause
from detector.io.media.certificates import distrust, tls_options
from detector.io.media.decoding import VideoError, open_container
from detector.io.media.frames import Frames, Selection
from detector.io.media.inputs import CAMERA, STDIN
from detector.io.media.video import read_container
from detector.io.media.web import Client, is_on_the_web
from detector.io.media.web_cameras import ENDLESS_BYTES, Answer

TIMEOUT_SECONDS = 10.0


def connect(address: str, answer: Answer | None = None) -> InputContainer:
    """`answer` is what a web address has begun to send."""
    if address == STDIN:
        return open_container("fd:")
    if camera := CAMERA.fullmatch(address):
        return _open_camera(int(camera[1]))
    # Measuring the frame rate would keep a slow camera waiting for twenty frames.
    options = {"rtsp_flags": "prefer_tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
    if answer and answer.is_stream:  # its server may take only one client
        return open_container(answer, options=options)
    if answer and answer.is_playlist and answer.url.startswith("https"):
        # FFmpeg forgets whom to trust when it fetches the parts of a playlist, so we fetch them.
        options["http_persistent"] = "0"
        return open_container(
            answer.url, options=options, io_open=_fetch_part, timeout=TIMEOUT_SECONDS
        )
    try:
        with av.logging.Capture() as log:
            tls = tls_options(address)
            return open_container(address, options=options | tls, timeout=TIMEOUT_SECONDS)
    except av.FFmpegError:
        said = " ".join(message.lower() for _, speaker, message in log if speaker == "tls")
        if "certificate" not in said:
            raise
    raise VideoError(distrust(address, said))


def is_file(address: str, container: InputContainer) -> bool:
    """Whether it waits for its reader. A server without Range may leave out length or duration."""
    size = container.size or 0
    if address == STDIN or (container.duration and size > 0):
        return True
    if not is_on_the_web(address) or container.format.name in ("mpjpeg", "hls"):
        return False
    # A live MP4 comes in fragments, and FFmpeg takes the first of them for its duration.
    is_fragmented = _is_mp4(container) and not any(stream.frames for stream in container.streams)
    return 0 < size < ENDLESS_BYTES or bool(container.duration and not is_fragmented)


def lacks_timestamps(container: InputContainer) -> bool:
    """FFmpeg makes up 25 frames a second for these."""
    name = container.format.name
    return name in ("mpjpeg", "mjpeg", "h264", "hevc") or name.endswith("_pipe")


def read_whole(address: str, container: InputContainer, selection: Selection, fps: float) -> Frames:
    """Every chosen frame of what `is_file`."""
    has_frames = False
    try:
        for frame in read_container(container, selection, fps=fps):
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
        if not is_on_the_web(address):
            raise
        with TemporaryDirectory() as folder:
            with (path := Path(folder, "video.mp4")).open("wb") as file:
                _download(address, file, {})
            with open_container(str(path)) as copy:
                yield from read_container(copy, selection)


def is_hopeless(address: str, error: BaseException) -> bool:
    """Whether trying again cannot help."""
    return address == STDIN or isinstance(error, av.ProtocolNotFoundError)


def why(error: BaseException) -> str:
    if isinstance(error, av.ExitError | TimeoutError):
        return f"no frame came for {TIMEOUT_SECONDS:g} s"
    if getattr(error, "errno", None) == errno.EIO:
        return "the connection was lost"
    return "there is no such camera" if isinstance(error, FileNotFoundError) else cause(error)


def _fetch_part(url: str, flags: int, options: dict[str, str]) -> BytesIO:
    if not is_on_the_web(url):
        raise VideoError("its playlist is encrypted, or names parts that are not on the web")
    first, end = int(options.get("offset", 0)), options.get("end_offset")
    _download(url, part := BytesIO(), {"Range": f"bytes={first}-{int(end) - 1}"} if end else {})
    return BytesIO(part.getvalue())


def _download(address: str, file: IO[bytes], headers: dict[str, str]) -> None:
    try:
        with Client(address, TIMEOUT_SECONDS).get(headers) as response:
            shutil.copyfileobj(response, file)
    except (HTTPException, ValueError):
        raise VideoError("it cannot be downloaded whole") from None


def _is_mp4(container: InputContainer) -> bool:
    return "mp4" in container.format.name


def _open_camera(number: int) -> InputContainer:
    if sys.platform == "darwin":
        # AVFoundation's default of 29.97 frames a second is one that few cameras offer.
        return open_container(f"{number}:none", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        return open_container(f"video={_directshow_name(number)}", format="dshow")
    # Without blocking, so that a camera that has stalled can be closed and opened again.
    options = {"fflags": f"+{av.container.Flags.non_block.value}"}
    return open_container(
        f"/dev/video{number}", format="v4l2", options=options, timeout=TIMEOUT_SECONDS
    )


def _directshow_name(number: int) -> str:
    devices = av.enumerate_input_devices("dshow")
    names = [device.name for device in devices if "video" in device.media_types]
    if number >= len(names):
        raise FileNotFoundError
    return names[number]
