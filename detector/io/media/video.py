"""Read a video file to its real end, going on after damage."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from detector.base.errors import PedhogError, cause
from detector.io.media import decoding
from detector.io.media.decoding import FAILURES, FrameTimer, VideoError, VideoPictures, video_stream
from detector.io.media.frames import Frames, Moment, Selection
from detector.io.media.gaps import with_gaps

GUESSED_RATE = "it states no frame rate, so 25 a second is a guess; track takes --fps to set it"
UNUSED_RATE = "its frames have their own times, so --fps is not used"
_NO_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "gif", "apng"}
_MOST_FAILURES = 100  # after so many bad packets in a row, a source without an end is lost


def read_video(
    path: str | Path, selection: Selection, threads: int = 1, fps: float = 0.0, seek: float = 0.0
) -> Frames:
    """The chosen frames. Damage raises `PedhogError`, after every frame that can be decoded.

    With `seek`, numbers and times count from the key frame before that second.
    """
    try:
        with av.logging.Capture() as log:
            container = _open_file(path)
        with container:
            if seek:
                _seek(container, seek)
            yield from read_container(container, selection, threads, fps)
        # Opening reads ahead, to the very end of a short file.
        if _matroska_complained(log) and selection.end == math.inf:
            raise VideoError("it is cut short or damaged")
    except FAILURES as error:
        raise PedhogError(f"{path}: cannot read the video: {cause(error)}") from error


def key_frames(path: str, times: list[float]) -> Iterator[np.ndarray]:
    """The RGB picture of the key frame before each time, without repeats."""
    with suppress(*FAILURES), _open_file(path) as container:
        stream = video_stream(container)
        picture_of, seen = VideoPictures(stream), set()
        for time in times:
            _seek(container, time)
            frame = next(container.decode(stream), None)
            if frame is not None and frame.pts not in seen:
                seen.add(frame.pts)
                yield picture_of(frame).rgb


def read_container(
    container: InputContainer, selection: Selection, threads: int = 1, fps: float = 0.0
) -> Frames:
    stream = video_stream(container)
    codec = stream.codec_context
    codec.thread_type, codec.thread_count = "AUTO", threads
    picture_of, decoder = VideoPictures(stream), _Decoder(container, stream)
    frames = ((moment, picture_of(frame)) for moment, frame in decoder.frames(fps))
    yield from selection.choose(with_gaps(frames))
    decoder.report_damage()


class Header(NamedTuple):
    """What a file says of itself. It may be wrong, or say nothing."""

    start: float = 0.0
    """The first timestamp, in seconds."""
    duration: float | None = None
    is_raw: bool = False
    lacks_rate: bool = False


def read_header(path: str | Path) -> Header:
    with suppress(*FAILURES), _open_file(path) as container:
        stream = video_stream(container)
        start = float((stream.start_time or 0) * (stream.time_base or 0))
        duration = container.duration / av.time_base if container.duration else None
        return Header(start, duration, decoding.is_raw(stream), decoding.lacks_rate(stream))
    return Header()


def holds_video(path: Path) -> bool:
    """Whether a file has moving pictures. FFmpeg also reads photos, and shows text as video."""
    with suppress(*FAILURES), _open_file(path, protocol_whitelist="file") as container:
        packets = (packet for packet in container.demux(video_stream(container)) if packet.size)
        return container.format.name not in _NO_VIDEO and len(list(islice(packets, 2))) == 2
    return False


def _open_file(path: str | Path, **options: str) -> InputContainer:
    # Absolute, or FFmpeg would take the "12" of "12:30.mp4" for a protocol.
    return decoding.open_container(str(Path(path).absolute()), options=options)


def _seek(container: InputContainer, seconds: float) -> None:
    container.seek((container.start_time or 0) + round(seconds * av.time_base))


class _Decoder:
    """Decodes what a player would show, and remembers where the stream was damaged."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self._last: Moment | None = None
        self._last_sound: Moment | None = None
        self._is_damaged = self._is_cut = False
        self._damaged_stamp = math.inf
        """Of the first damaged packet, whose frame leaves the decoder some packets later."""

    def frames(self, fps: float) -> Iterator[tuple[Moment, av.VideoFrame]]:
        timer = FrameTimer(self._stream, fps=fps)
        for frame in self._frames():
            self._is_damaged |= frame.pts is not None and frame.pts >= self._damaged_stamp
            self._is_damaged |= frame.is_corrupt and self._last is not None
            self._last = timer.place(frame)
            self._last_sound = self._last_sound if self._is_damaged else self._last
            yield self._last, frame
        self._is_damaged |= self._is_cut or self._damaged_stamp < math.inf

    def report_damage(self) -> None:
        last, sound = self._last, self._last_sound
        if last is None:
            raise VideoError("it is cut short or damaged, and holds no frame that can be decoded")
        where = f"after frame {sound.index} ({sound.time:.2f} s)" if sound else "at its start"
        if last is not sound:
            end = f"frame {last.index} ({last.time:.2f} s)"
            raise VideoError(f"it is damaged {where}; what could be decoded was read, up to {end}")
        if self._is_damaged:
            raise VideoError(f"it is cut short or damaged {where}")

    def _note_damaged_packet(self, packet: av.Packet) -> None:
        self._damaged_stamp = min(self._damaged_stamp, packet.pts or packet.dts or 0)

    def _frames(self) -> Iterator[av.VideoFrame]:
        started, failures = False, 0
        for packet in self._packets():
            # A recording may begin between two key frames, which is no damage.
            started = started or packet.is_keyframe
            try:
                yield from self._stream.decode(packet)
                failures = 0
            except av.FFmpegError:
                self._is_damaged, failures = self._is_damaged or started, failures + started
            if failures > _MOST_FAILURES and (self._container.size or 0) <= 0:
                return
        try:
            for frame in self._stream.decode(None):
                # After a cut, those with no decoding time may follow one that was lost.
                if not (self._is_cut and (frame.dts is None or frame.is_corrupt)):
                    yield frame
        except av.FFmpegError:
            self._is_cut = True

    def _packets(self) -> Iterator[av.Packet]:
        """The stream's packets. FFmpeg takes most cuts for the file's end, so look for signs."""
        container, stream = self._container, self._stream
        # MPEG-TS marks a packet as corrupt also where recordings were joined, before a key frame.
        is_ts = container.format.name == "mpegts"
        suspect: list[av.Packet] = []
        count, position, started = 0, 0, False
        for packet in self._demuxed():
            count, position = count + 1, max(position, packet.pos or 0)
            started = started or packet.is_keyframe
            if suspect or packet.is_corrupt:  # held back, since it may be the one that is cut
                suspect.append(packet)
                if len(suspect) < 3:
                    continue
                if not (is_ts and any(each.is_keyframe for each in suspect)) and started:
                    self._note_damaged_packet(suspect[0])
            yield from suspect or [packet]
            suspect = []
        if suspect and not is_ts:
            self._is_cut = True
        else:
            yield from suspect
        lacks_frames = container.format.name == "avi" and count < len(stream.index_entries)
        if lacks_frames or _promised_bytes(container, stream, position) > (container.size or 0) > 0:
            self._is_cut = True

    def _demuxed(self) -> Iterator[av.Packet]:
        packets, failures = self._container.demux(), 0
        while failures <= _MOST_FAILURES:
            try:
                with av.logging.Capture() as log:
                    packet = next(packets, None)
            except av.InvalidDataError:
                packets, failures = self._container.demux(), failures + 1
                continue
            except (av.FFmpegError, OSError):
                if self._last is None:
                    raise
                self._is_cut = True
                return
            failures += _matroska_complained(log)
            if packet is None:
                break
            if packet.size and packet.stream_index == self._stream.index:
                if failures:
                    self._note_damaged_packet(packet)
                failures = 0
                yield packet
        self._is_cut = failures > 0


def _matroska_complained(log: list[tuple[int, str, str]]) -> bool:
    return any(speaker.startswith("matroska") for _, speaker, _ in log)


def _promised_bytes(container: InputContainer, stream: av.VideoStream, last_packet: int) -> int:
    """How long the file must be, by positions in bytes. Frame counts are too often wrong."""
    if container.format.name == "avi" and os.path.isfile(container.name):  # noqa: PTH113 (a URL)
        with Path(container.name).open("rb") as file:
            length = int.from_bytes(file.read(8)[4:], "little")
        return 0 if length == 0xFFFFFFFF else length  # as a writer that cannot seek leaves it
    size = container.size or 0
    # Packets are 188 bytes, or 192 in M2TS. A recording may start in the middle of one.
    if container.format.name == "mpegts" and (size - last_packet) % 192 not in (0, 188):
        return size + (last_packet - size) % 188
    index = stream.index_entries
    return index[len(index) - 1].pos + index[len(index) - 1].size if len(index) else 0
