"""Decoding a live source without falling behind it."""

import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread
from typing import Any, TypeVar, cast

import av

from detector.base.defaults import MAX_PIXELS
from detector.base.runtime.workers import thread_count

Item = TypeVar("Item")

# A packet that has waited for so many seconds
BEHIND_SECONDS = 0.2  # is skipped if no frame refers to it,
LATE_SECONDS = 0.5  # is dropped if a later key frame has come,
LATEST_SECONDS = 1.5  # and is dropped in any case, with all up to the next key frame.
_LONGEST_BURST_SECONDS = 10.0  # so much video may come at once, as a part of HLS does
_BURST_SHARE = 0.9  # it must be decoded in this share of its length
_MOST_THREADS = 8  # each of them holds back a frame


def read_ahead(
    items: Generator[Item, None, None],
    room: int = 256,
    is_key: Callable[[Item], bool] = bool,
    timeout: float | None = None,
) -> Generator[tuple[Item, float, bool], None, None]:
    """Each item with its arrival on a thread of its own, and whether a later key item has come.

    With a `timeout`, a thread that hangs is left behind.
    """
    waiting: SimpleQueue[Any] = SimpleQueue()
    space, over, newest_key = Semaphore(room - 1), Event(), 0.0

    def read() -> None:
        nonlocal newest_key
        try:
            with closing(items):
                for item in items:
                    waiting.put((item, arrival := time.monotonic()))
                    newest_key = arrival if is_key(item) else newest_key
                    if space.acquire() and over.is_set():
                        return
            waiting.put(None)
        except Exception as error:
            waiting.put(error)

    thread = Thread(target=read, name="pedhog-reader", daemon=True)
    thread.start()
    try:
        while isinstance(got := waiting.get(timeout=timeout), tuple):
            space.release()
            yield got[0], got[1], newest_key > got[1]
        if got:
            raise got
    except Empty:
        raise TimeoutError from None
    finally:
        over.set()
        space.release()
        thread.join(timeout and 0.5)  # nothing may be closed while it is read


def clock_at(arrival: float) -> datetime:
    return datetime.now().astimezone() - timedelta(seconds=time.monotonic() - arrival)


class LiveDecoder:
    """It begins on one thread, which holds no frame back, and takes more if it must drop some."""

    def __init__(self, stream: av.VideoStream, tick: float) -> None:
        """`tick` is the unit of the timestamps in seconds, or 0 if they are made up."""
        self.codec, self._tick = stream.codec_context, tick
        self.codec.thread_count, self._is_all_keys = 1, self.codec.codec.intra_only
        self.skipped = 0
        """How many frames it has left out."""
        self._is_dropping, self._dropped, self._due = False, 0, 0.0
        self._is_full = False  # until then, the codec gives no frame for a packet
        self._stamp: int | None = None

    def is_key(self, packet: av.Packet | None) -> bool:
        return packet is not None and (self._is_all_keys or packet.is_keyframe)

    def decode(
        self, packet: av.Packet | None, arrival: float, has_later_key: bool
    ) -> list[av.VideoFrame]:
        if packet is None:
            return self._frames(None)
        stamp, before, self._stamp = packet.dts, self._stamp, packet.dts
        step = 0 if stamp is None or before is None else max(stamp - before, 0) * self._tick
        due = self._due + _BURST_SHARE * min(step, 1)
        self._due = min(max(arrival, due), arrival + _LONGEST_BURST_SECONDS)
        waited, was_dropping = time.monotonic() - self._due, self._is_dropping
        if self.is_key(packet):
            self._is_dropping = has_later_key and waited > LATE_SECONDS
        elif waited > (LATE_SECONDS if has_later_key else LATEST_SECONDS):
            self._is_dropping = True
        if self._is_dropping:
            self._dropped += 1
            return [] if was_dropping else self._frames(None)
        if was_dropping:
            self._start_afresh()
        self.codec.skip_frame = "NONREF" if waited > BEHIND_SECONDS else "DEFAULT"
        frames = self._frames(packet)
        self._is_full = bool(frames) or (self._is_full and not was_dropping)
        self.skipped += waited > BEHIND_SECONDS and self._is_full and not frames
        return frames

    def _frames(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        with suppress(av.InvalidDataError, av.EOFError):  # the next key frame repairs a lost packet
            return self.codec.decode(packet)
        return []

    def _start_afresh(self) -> None:
        """At a key frame. An open decoder cannot change its number of threads."""
        old, threads = self.codec, min(thread_count(None), _MOST_THREADS)
        old.flush_buffers()
        self.skipped, self._dropped = self.skipped + self._dropped, 0
        if old.thread_count < threads and not self._is_all_keys:
            self.codec = new = cast(av.VideoCodecContext, av.CodecContext.create(old.name, "r"))
            new.extradata, new.width, new.height = old.extradata, old.width, old.height
            new.thread_type, new.thread_count = "AUTO", threads
            new.options = {"max_pixels": str(MAX_PIXELS)}
