"""The frames of one connection to a live source, numbered and timed from its first."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from threading import Event, Semaphore, Thread

import av
from av.container import InputContainer

from detector.io.media import connections
from detector.io.media.decoding import Clock, video_stream
from detector.io.media.frames import Moment
from detector.io.media.gaps import SLOWEST_PACE_SECONDS
from detector.io.media.pictures import Picture
from detector.io.media.video_pictures import VideoPictures

Received = tuple[Moment, Picture] | None
"""None is video that gave no picture, as all does until the first key frame."""
_POLL_SECONDS = 0.005


def receive(container: InputContainer, copy: bool = False) -> Generator[Received, None, None]:
    stream = video_stream(container)
    stream.codec_context.thread_count = 1  # more threads would hold frames back
    by_arrival = connections.lacks_timestamps(container)
    clock, picture_of = Clock(stream), VideoPictures(stream)
    last, last_arrival = None, 0.0
    for packet in _packets(container, stream, copy):
        frames = []
        with suppress(av.InvalidDataError):  # the next key frame repairs a lost packet
            frames = stream.decode(packet)
        if not frames:
            yield None
        for frame in frames:
            moment, arrival = clock.place(frame), time.monotonic()
            if last and by_arrival:
                pace = max(arrival - last_arrival, 1e-6)
                moment = replace(moment, time=last.time + pace, duration=max(pace, 0.001))
            elif last and moment.time - last.time > arrival - last_arrival + SLOWEST_PACE_SECONDS:
                # So much time has not passed: the camera's clock was set.
                clock = Clock(stream, moment.index, last.time + last.duration)
                moment = clock.place(frame)
            last, last_arrival = moment, arrival
            yield replace(moment, gap=None), picture_of(frame)


def receive_webcam(address: str) -> Generator[Received, None, None]:
    """On a thread of its own, because nothing interrupts a driver that hangs."""
    items: SimpleQueue[Received | Exception] = SimpleQueue()
    room, over = Semaphore(1), Event()

    def read() -> None:
        try:
            with connections.connect(address) as device, closing(receive(device, True)) as frames:
                for item in frames:
                    room.acquire()
                    if over.is_set():
                        return
                    items.put(item)
            items.put(EOFError("the stream ended"))
        except Exception as error:
            items.put(error)

    thread = Thread(target=read, name="pedhog-webcam", daemon=True)
    thread.start()
    try:
        while not isinstance(item := items.get(timeout=connections.TIMEOUT_SECONDS), Exception):
            room.release()
            yield item
        if not isinstance(item, EOFError):
            raise item
    except Empty:
        raise TimeoutError from None
    finally:
        over.set()
        room.release()
        thread.join(0.5)  # a device is open to one reader at a time


def _packets(
    container: InputContainer, stream: av.VideoStream, copy: bool
) -> Iterator[av.Packet | None]:
    """The video's packets, and at the end a None, which empties the decoder."""
    packets, last = container.demux(), time.monotonic()
    try:
        while time.monotonic() - last <= connections.TIMEOUT_SECONDS:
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
    return copy
