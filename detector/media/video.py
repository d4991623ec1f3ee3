"""Read a video file to its real end, or up to its damage."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av
from av.container import InputContainer

from detector.errors import PedhogError, cause
from detector.media.decoding import Clock, VideoError, open_container, video_stream
from detector.media.frames import Frames, Moment, Selection
from detector.media.video_pictures import VideoPictures

_Decoded = Iterator[tuple[Moment, av.VideoFrame]]


def read_video(path: str | Path, selection: Selection, threads: int = 1) -> Frames:
    """The chosen frames. Damage raises `PedhogError`, after the frames that come before it."""
    try:
        with av.logging.Capture() as log:
            container = _open(path)
        with container:
            yield from read_container(container, selection, threads)
        # Opening reads ahead, to the very end of a short file.
        if _matroska_complained(log) and selection.end == float("inf"):
            raise VideoError("it is cut short or damaged")
    except (av.FFmpegError, OSError, VideoError) as error:
        raise PedhogError(f"{path}: cannot read the video: {cause(error)}") from error


def read_container(container: InputContainer, selection: Selection, threads: int = 1) -> Frames:
    stream = video_stream(container)
    stream.thread_type, stream.thread_count = "AUTO", threads
    picture_of = VideoPictures()
    for moment, frame in _thinned(selection.within(_decoded(container, stream)), selection.every):
        yield moment, picture_of(frame)


def stated_duration(path: str | Path) -> float | None:
    """What the header says, which is good enough for a progress bar and nothing else."""
    try:
        with _open(path) as container:
            return container.duration / av.time_base if container.duration else None
    except (av.FFmpegError, OSError):
        return None


def _open(path: str | Path) -> InputContainer:
    # Absolute, or FFmpeg would take the "12" of "12:30.mp4" for a protocol.
    return open_container(str(Path(path).absolute()))


def _thinned(frames: _Decoded, every: int) -> _Decoded:
    """Every Nth frame, each lasting as long as the N that it stands for."""
    held = None
    try:
        for count, (moment, frame) in enumerate(frames):
            if count % every == 0:
                if held:
                    yield held
                held = moment, frame
            elif held:
                duration = moment.time + moment.duration - held[0].time
                held = replace(held[0], duration=duration), held[1]
    except VideoError:
        if held:
            yield held
        raise
    if held:
        yield held


def _decoded(container: InputContainer, stream: av.VideoStream) -> _Decoded:
    clock, last = Clock(stream), None
    try:
        for frame in _whole_frames(container, stream):
            last = clock.place(frame)
            yield last, frame
    except (av.FFmpegError, OSError, VideoError) as error:
        if last is None:
            raise
        where = f"after frame {last.index} ({last.time:.2f} s)"
        raise VideoError(f"it is cut short or damaged {where}") from error
    if last is None:
        raise VideoError("it holds no frame that can be decoded")


def _whole_frames(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    started = False
    try:
        for packet in _packets(container, stream):
            # A recording may begin between two key frames, which is no damage.
            started = started or packet.is_keyframe
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError:
                if started:
                    raise
                continue
            yield from _undamaged(frames)
    except VideoError:
        # The decoder holds frames back. Those with no decoding time may follow one that was lost.
        yield from (frame for frame in _undamaged(stream.decode(None)) if frame.dts is not None)
        raise
    yield from _undamaged(stream.decode(None))


def _undamaged(frames: list[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    for frame in frames:
        if frame.is_corrupt:
            raise OSError("a frame is damaged")
        yield frame


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The stream's packets. FFmpeg takes most cuts for the end of the file, so look for signs."""
    packets, count = container.demux(), 0
    # MPEG-TS marks a packet as corrupt also where whole recordings were joined.
    trusts_marks = container.format.name != "mpegts"
    while True:
        with av.logging.Capture() as log:
            packet = next(packets, None)
        if _matroska_complained(log) or (trusts_marks and packet is not None and packet.is_corrupt):
            raise VideoError("it is cut short or damaged")
        if packet is None:
            break
        if packet.size and packet.stream_index == stream.index:
            count += 1
            yield packet
    if container.format.name == "avi" and count < len(stream.index_entries):
        raise VideoError("frames are missing")
    if _promised_bytes(container, stream) > (container.size or 0) > 0:
        raise VideoError("it is cut short")


def _matroska_complained(log: list[tuple[int, str, str]]) -> bool:
    return any(speaker.startswith("matroska") for _, speaker, _ in log)


def _promised_bytes(container: InputContainer, stream: av.VideoStream) -> int:
    """How long the file must be, by positions in bytes. Frame counts are too often wrong."""
    if container.format.name == "avi" and os.path.isfile(container.name):  # noqa: PTH113 (a URL)
        with Path(container.name).open("rb") as file:
            length = int.from_bytes(file.read(8)[4:], "little")
        return 0 if length == 0xFFFFFFFF else length  # as a writer that cannot seek leaves it
    size = container.size or 0
    if container.format.name == "mpegts" and size % 192:  # packets are 188 bytes, or 192 in M2TS
        return size + -size % 188
    index = stream.index_entries
    return index[len(index) - 1].pos + index[len(index) - 1].size if len(index) else 0
