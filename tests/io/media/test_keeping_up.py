"""A decoder that is too slow, on a clock that only the camera and the decoder move."""

import io
import math
import threading
import time
from datetime import UTC, datetime
from itertools import pairwise
from types import SimpleNamespace

import av
import pytest

from detector.io.media import connections, keeping_up, live
from detector.io.media.frames import Selection
from detector.io.media.inputs import Kind, Source
from detector.io.media.keeping_up import LATEST_SECONDS, LiveDecoder, read_ahead
from detector.io.pipeline import reading
from tests.io.media.cameras import wait_until
from tests.io.media.videos import number_of, numbered

RATE, COUNT = 25, 400


def encoded(key_interval, b_frames):
    with av.open(file := io.BytesIO(), "w", "mpegts") as container:
        x264 = f"keyint={key_interval}:scenecut=0:bframes={b_frames}:b-adapt=0:b-pyramid=0"
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast", "x264-params": x264})
        stream.width, stream.height, stream.thread_count = 64, 48, 1
        for number in range(COUNT):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number), "rgb24")))
        container.mux(stream.encode(None))
    return io.BytesIO(file.getvalue())


@pytest.fixture
def watch(monkeypatch):
    """Gives the frames as a tracker gets them, and the most threads that decoded them."""

    def watch(load, key_interval=25, b_frames=0, cores=1, burst=1):
        """`load` is the cores that decoding all would take. `burst` frames come at once."""
        clock, threads, decode = SimpleNamespace(now=0.0), [], LiveDecoder._frames

        def arriving(packets, is_key):
            timed = [(each, (n - n % burst) / RATE) for n, each in enumerate(packets)]
            for packet, arrival in timed:
                clock.now = max(clock.now, arrival)
                keys = (is_key(each) for each, at in timed if arrival < at <= clock.now)
                yield packet, arrival, any(keys)

        def slowly(decoder, packet):
            frames = decode(decoder, packet)
            threads.append(decoder.codec.thread_count)
            clock.now += len(frames) * load / RATE / threads[-1]
            return frames

        def sources(*_):
            feed = live._Feed(door, Selection(), 0, changed := threading.Condition())
            with changed, av.open(encoded(key_interval, b_frames)) as container:
                for frame in filter(None, connections.receive(container)):
                    assert clock.now - frame[0].time < LATEST_SECONDS + 1
                    feed._publish(*frame)
                    yield 0, feed.take()

        monkeypatch.setattr(keeping_up, "time", SimpleNamespace(monotonic=lambda: clock.now))
        monkeypatch.setattr(keeping_up, "thread_count", lambda _: cores)
        monkeypatch.setattr(connections, "clock_at", lambda at: datetime.fromtimestamp(at, UTC))
        monkeypatch.setattr(connections, "read_ahead", arriving)
        monkeypatch.setattr(LiveDecoder, "_frames", slowly)
        monkeypatch.setattr(live, "LiveSources", sources)
        door = Source(Kind.LIVE, "rtsp://camera/", given_name="door")
        camera = reading.OpenSource(0, door, Selection(), 0)
        frames = [frame for _, frame in reading.read_live([camera], None, True)]
        for frame in frames:
            assert number_of(frame.picture) == round(frame.time * RATE) % 25
            assert burst > 1 or frame.clock.timestamp() == pytest.approx(frame.time, abs=0.17)
            assert frame.index == pytest.approx(frame.time * RATE, abs=3, rel=0.06 * b_frames)
        return frames, max(threads)

    return watch


@pytest.mark.parametrize("burst", [1, 150])
def test_a_stream_that_can_be_decoded_loses_nothing_and_takes_one_thread(watch, burst):
    frames, threads = watch(0.8 if burst == 1 else 0.2, b_frames=2, cores=4, burst=burst)
    assert ([frame.index for frame in frames], threads) == (list(range(COUNT)), 1)


def test_frames_that_nothing_refers_to_go_first(watch, caplog):
    frames, threads = watch(2, b_frames=2, cores=4)
    steps = {round((b.time - a.time) * RATE) for a, b in pairwise(frames)}
    assert (max(steps), threads, caplog.messages) == (3, 1, [])


def test_more_threads_make_up_for_a_slow_core(watch, caplog):
    frames, threads = watch(3, cores=4)
    assert [frame.index for frame in frames if frame.time >= 2] == list(range(2 * RATE, COUNT))
    assert (threads, caplog.messages) == (4, [])
    assert not any(frame.doubt or frame.moment.gap for frame in frames)


@pytest.mark.parametrize("b_frames", [0, 2])
@pytest.mark.parametrize(("key_interval", "has_gaps"), [(25, False), (100, True)])
def test_what_must_be_left_out_is_said_once_and_not_taken_for_observed(
    watch, caplog, key_interval, has_gaps, b_frames
):
    frames, _ = watch(6 + 2 * b_frames, key_interval, b_frames, cores=2)
    (message,) = caplog.messages
    assert message.startswith("door: this computer cannot decode it fast enough")
    assert {frame.doubt for frame in frames if frame.index >= 2 * key_interval} == {"slow"}
    steps = [b.time - a.time for a, b in pairwise(frames)]
    gaps = [frame.moment.gap for frame in frames[1:]]
    assert gaps == [pytest.approx(step) if step > 2 else None for step in steps]
    assert any(gaps) == has_gaps


def test_reading_ahead_tells_of_later_key_items_and_then_of_the_failure():
    read = []

    def items():
        for item in "KbKb":
            yield item
            read.append(item)
            time.sleep(0.02)  # the clock of Windows is coarse
        raise ConnectionResetError

    ahead = read_ahead(items(), is_key=str.isupper)
    next(ahead)
    wait_until(lambda: len(read) == 4)
    assert [next(ahead)[::2] for _ in range(3)] == [("b", True), ("K", False), ("b", False)]
    with pytest.raises(ConnectionResetError):
        next(ahead)


@pytest.mark.parametrize(("backlog", "kept"), [(0, [19]), (0.3, list(range(12, 20)))])
def test_only_the_backlog_waits_for_a_slow_reader(backlog, kept):
    feed = live._Feed(Source(Kind.LIVE, "camera:0"), Selection(), math.inf, threading.Condition())
    feed.backlog = backlog
    for index in range(20):
        feed._publish(live.Moment(index, index / RATE, 1 / RATE), None)
    assert [moment.index for moment, _ in feed.waiting] == kept
