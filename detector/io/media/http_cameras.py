"""Cameras that send pictures over HTTP: one to each request (snapshots), or endlessly (MJPEG).

Small boards get boundaries, lengths and line ends wrong in every way, so none of those is read.
A picture is found by its own first and last bytes.
"""

import logging
import re
import select
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from itertools import islice

import av

from detector.base.defaults import MAX_PIXELS
from detector.io.media import network
from detector.io.media.decoding import VideoError, VideoPictures
from detector.io.media.frames import Moment, Picture
from detector.io.media.inputs import Source
from detector.io.media.keeping_up import LATE_SECONDS, clock_at, read_ahead

_log = logging.getLogger(__name__)

POLL_SECONDS = 0.125  # between two snapshots: eight a second are enough to follow a walker
SLOWEST_POLL_SECONDS = 1.0  # the same, while the picture does not change
ENDLESS_BYTES = 2**31 - 1  # some cameras state a length of this or more for a stream
_LARGEST_PICTURE_BYTES = 2**26
_CHUNK_BYTES, _HEAD_BYTES = 2**16, 256  # read at a time, and enough to tell an answer's kind

_JPEG, _PNG, _PNG_END = b"\xff\xd8\xff", b"\x89PNG", b"IEND\xaeB`\x82"
_START = re.compile(b"|".join((_JPEG, _PNG)))
_AFTER_TEXT = re.compile(rb"[\s -~]*(?:%b)" % _START.pattern)
# The end, the next picture's start, or a segment with its length.
_JPEG_MARKER = re.compile(rb"\xff(?:\xd9|\xd8|[\xc0-\xcf\xda-\xfe](..))", re.DOTALL)


class Answer:
    """A server's answer, of which only enough is read to tell what it holds."""

    def __init__(self, response: HTTPResponse) -> None:
        self._response, self.url = response, response.url
        self._has_length = (response.length or ENDLESS_BYTES) < ENDLESS_BYTES
        self._kind, _, subtype = response.headers.get_content_type().partition("/")
        self.is_still = self._kind == "image" and subtype != "gif"
        self._may_be_over = False
        self._head = b""
        while len(self._head) < _HEAD_BYTES and (chunk := self._receive(_CHUNK_BYTES)):
            self._head += chunk
        self.is_playlist = bool(re.match(rb"(\xef\xbb\xbf)?\s*(#EXTM3U|<)", self._head))
        self.is_stream = not (self._has_length or self.is_playlist)

    def read(self, size: int) -> bytes:
        """As a file does, so that FFmpeg can go on with this very answer."""
        data, self._head = self._head[:size], self._head[size:]
        return data or self._receive(size)

    def pictures(self) -> Iterator[bytes] | None:
        """None if it holds video of another kind, or is a file of MJPEG."""
        if self._kind == "multipart":
            return self._split()
        if not _AFTER_TEXT.match(self._head):
            return None
        if not self._has_length:
            return self._split()
        # A photo may have further pictures behind it, such as a preview.
        first = list(islice(self._split(), 1 if self._kind == "image" else 2))
        return None if first[1:] else iter(first)

    def _split(self) -> Iterator[bytes]:
        data, searched, count, last = bytearray(), 0, 0, time.monotonic()
        while chunk := self.read(_CHUNK_BYTES):
            data += chunk
            while start := _START.search(data):
                del data[: start.start()]
                searched, is_whole = _end_of_picture(data, searched)
                if not is_whole:
                    break
                yield bytes(data[:searched])
                del data[:searched]
                searched, count, last = 0, count + 1, time.monotonic()
                self._may_be_over = count == 1 and self._kind != "multipart"
            if len(data) > _LARGEST_PICTURE_BYTES:
                raise VideoError(f"it sent {_LARGEST_PICTURE_BYTES >> 20} MB without a picture")
            if time.monotonic() - last > network.TIMEOUT_SECONDS:
                raise TimeoutError
        if not count and data.startswith(_JPEG):  # some cameras leave out the end marker
            yield bytes(data)

    def _receive(self, size: int) -> bytes:
        response = self._response
        # A server may send a snapshot, and neither state its length nor hang up.
        may_hang = self._may_be_over and not (self._has_length or response.chunked)
        if may_hang and not select.select([response], [], [], SLOWEST_POLL_SECONDS)[0]:
            return b""
        with suppress(HTTPException, ValueError):
            if (chunk := response.read1(size)) or not (self._has_length and response.length):
                return chunk
        raise VideoError("the connection was lost")


def _end_of_picture(data: bytearray, searched: int) -> tuple[int, bool]:
    """Its length and True, or else how far the search has got and False."""
    if data.startswith(_PNG):
        end = data.find(_PNG_END, searched)
        return (end + len(_PNG_END), True) if end > 0 else (max(0, len(data) - 7), False)
    searched = max(searched, 2)
    while marker := _JPEG_MARKER.search(data, searched):
        if not marker[1]:
            return marker.end() if marker[0] == b"\xff\xd9" else marker.start(), True
        # Segments are skipped whole, because one may hold a thumbnail with an end of its own.
        searched = marker.start() + 2 + int.from_bytes(marker[1])
    return max(searched, len(data) - 3), False


class HttpCamera:
    """Decodes the pictures of an answer. If that was a snapshot, it fetches further ones."""

    def __init__(self, source: Source, client: network.Client) -> None:
        self._name, self._polls, self._client = source.name, source.is_polled, client
        self.is_snapshot = False

    def frames(self, pictures: Iterator[bytes]) -> Generator[tuple[Moment, Picture], None, None]:
        """Timed by their arrival. A picture that cannot be decoded is skipped."""
        codecs = [av.VideoCodecContext.create(name, "r") for name in ("mjpeg", "png")]
        for codec in codecs:
            codec.thread_count, codec.options = 1, {"max_pixels": str(MAX_PIXELS)}
        makers = [VideoPictures(codec) for codec in codecs]
        index, first, last = 0, 0.0, time.monotonic()
        for data, now, has_later in self._and_further(pictures):
            is_png, frames = data.startswith(_PNG), []
            if index and has_later and time.monotonic() - now > LATE_SECONDS:
                index += 1
                continue
            with suppress(av.FFmpegError):
                frames = codecs[is_png].decode(av.Packet(data))
            for frame in frames:
                first, pace = (first, max(now - last, 0.001)) if index else (now, POLL_SECONDS)
                yield Moment(index, now - first, pace, clock_at(now)), makers[is_png](frame)
                index, last = index + 1, now
            if now - last > network.TIMEOUT_SECONDS:
                raise VideoError("its pictures cannot be decoded")
        if self.is_snapshot and not index:
            raise VideoError("its picture cannot be decoded")

    def _and_further(self, pictures: Iterator[bytes]) -> Iterator[tuple[bytes, float, bool]]:
        count, data = 0, b""
        for data, arrival, has_later in read_ahead(each for each in pictures):
            count += 1
            yield data, arrival, has_later
        self.is_snapshot = count == 1
        if self.is_snapshot and self._polls:
            yield from ((each, time.monotonic(), False) for each in self._polled(data))
        elif self.is_snapshot:
            _log.warning(f"{self._name}: fetched once; to watch it, give --end or --reconnect")

    def _polled(self, last: bytes) -> Iterator[bytes]:
        """The same bytes again are no new frame, but one a second shows a frozen picture."""
        asked = changed = given = time.monotonic()
        while True:
            pause = min(max(POLL_SECONDS, (given - changed) / 10), SLOWEST_POLL_SECONDS)
            time.sleep(max(0, asked + pause - time.monotonic()))
            asked = time.monotonic()
            with self._client.get({"Cache-Control": "no-cache"}) as response:
                data = next(Answer(response).pictures() or iter(()), None)
            if data is None:
                raise VideoError("its answer holds no picture")
            if data != last:
                changed = asked
            elif asked - given < SLOWEST_POLL_SECONDS:
                continue
            last, given = data, asked
            yield data
