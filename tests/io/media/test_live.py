import logging
import math
import threading
from base64 import b64encode
from contextlib import ExitStack, closing, suppress
from itertools import count, takewhile
from types import SimpleNamespace

import av
import pytest

from detector.base.errors import PedhogError
from detector.base.runtime.progress import CallingHandler
from detector.io.media import connections, live, network
from detector.io.media.frames import Gap, Selection
from detector.io.media.inputs import Kind, Source, resolve
from detector.io.media.live import LiveSources
from tests.io.media.cameras import wait_until
from tests.io.media.videos import make_video, number_of, numbered, serving


def door(address):
    return Source(Kind.LIVE, address, given_name="door")


def feeds_of(addresses):
    return [(source, Selection(), 0) for source in resolve(addresses)]


def read_live(address, selection, notify, reconnect=0):
    handler, logger = CallingHandler(notify), logging.getLogger("detector")
    with ExitStack() as stack:
        logger.addHandler(handler)
        stack.callback(logger.removeHandler, handler)
        sources = stack.enter_context(
            closing(LiveSources([(*resolve([address]), selection, reconnect)]))
        )
        for _, item in sources:
            if isinstance(item, PedhogError):
                raise item
            if isinstance(item, tuple):
                yield item


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(live, "PAUSE_SECONDS", 0)


def test_a_slow_reader_gets_the_newest_frame():
    reading, all_decoded = threading.Event(), threading.Event()

    def camera(request, connection):
        if connection:
            return request.stall()
        request.start_camera()
        request.send_frames(map(numbered, range(50)))
        reading.wait(30)
        request.send_frames(map(numbered, range(50, 70)))

    with serving(camera) as host:
        frames = read_live(f"http://{host}/", Selection(), lambda _: all_decoded.set(), 60)
        next(frames)
        reading.set()
        assert all_decoded.wait(30)
        moment, pixels = next(frames)
        frames.close()
    assert (moment.index, number_of(pixels)) == (69, 69 % 25)


def test_it_reconnects_for_the_given_time_and_keeps_counting():
    def camera(request, connection):
        if connection > 3:
            return request.send_error(503)
        request.start_camera()
        request.send_frames(map(numbered, range(5)))

    moments = []
    with serving(camera) as host, pytest.raises(PedhogError, match=r"503.*gave up after 0\.5 s"):
        for moment, _ in read_live(f"http://{host}/", Selection(), print, 0.5):
            moments.append(moment)
    assert moments[-1].index == 19
    assert sorted(moments, key=lambda moment: moment.time) == moments


def test_a_stall_times_out(monkeypatch):
    monkeypatch.setattr(network, "TIMEOUT_SECONDS", 1)

    def camera(request, connection):
        request.start_camera()
        request.send_frames(map(numbered, range(50)))
        request.stall()

    with serving(camera) as host, pytest.raises(PedhogError, match="no frame came for 1 s"):
        list(read_live(f"http://{host}/", Selection(), print))


def test_the_password_goes_to_the_server_and_nowhere_else():
    offered = []

    def camera(request, connection):
        offered.append(request.headers["Authorization"])
        request.send_response(401)
        request.send_header("WWW-Authenticate", 'Basic realm="camera"')
        request.end_headers()

    with serving(camera) as host, pytest.raises(PedhogError) as raised:
        list(read_live(f"http://ann:sesame@{host}/", Selection(), print))
    assert "Basic " + b64encode(b"ann:sesame").decode() in offered
    assert str(raised.value).startswith(f"http://ann:***@{host}/: cannot read the stream")
    assert "401" in str(raised.value)
    assert "sesame" not in str(raised.value)


def test_a_file_on_a_web_server_loses_no_frame(tmp_path):
    content = make_video(tmp_path / "a.mp4").read_bytes()

    def server(request, connection):
        request.send_response(200)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    with serving(server) as host:
        frames = list(read_live(f"http://{host}/a.mp4", Selection(), print))
    assert [number_of(pixels) for _, pixels in frames] == list(range(20))


def test_a_missing_camera_is_named():
    with pytest.raises(PedhogError, match="camera:987: cannot read the stream"):
        next(read_live("camera:987", Selection(), print))


@pytest.mark.parametrize("has_length", [True, False])
@pytest.mark.parametrize("name", ["late-index.m4v", "a.mkv", "a.ts"])
def test_a_server_without_range_still_serves_files_in_order(tmp_path, name, has_length):
    if (name, has_length) == ("a.ts", False):
        pytest.skip("nothing tells this from a stream")
    pictures = [numbered(number, 48, 6400) for number in range(20)]  # more than FFmpeg's buffer
    content = make_video(tmp_path / name, codec="libx264", pictures=pictures).read_bytes()

    def server(request, connection):
        request.send_response(200)
        if has_length:
            request.send_header("Content-Length", str(len(content)))
        else:
            request.send_header("Transfer-Encoding", "chunked")
        request.end_headers()
        chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(content), content)
        request.wfile.write(content if has_length else chunked)

    with serving(server) as host:
        addresses = [f"http://{host}/{folder}/{name}" for folder in "ab"]
        with closing(LiveSources(feeds_of(addresses))) as sources:
            items = [
                (place, number_of(it[1]) if type(it) is tuple else it) for place, it in sources
            ]
    assert items == [(place, number) for place in (0, 1) for number in [*range(20), None]]


def test_a_gap_is_told_when_it_begins_and_when_it_ends(caplog):
    def camera(request, connection):
        if connection not in (2, 6):
            return request.send_error(503)
        request.start_camera()
        request.send_frames(map(numbered, range(5)))

    items = []
    with (
        serving(camera) as host,
        closing(LiveSources([(door(f"http://{host}/"), Selection(), math.inf)])) as feeds,
    ):
        for _, item in feeds:
            items.append(item)
            if isinstance(item, tuple) and item[0].index == 9:
                break
    gaps = [item for item in items if isinstance(item, Gap)]
    assert [gap.end is None for gap in gaps] == [True, False, True, True, False]
    del gaps[3]  # its reason changed
    assert gaps[0].start == 0 < gaps[1].end <= gaps[2].start < gaps[3].end
    moment, _ = items[items.index(gaps[3]) + 1]
    assert moment.gap == pytest.approx(gaps[3].end - gaps[3].start, abs=0.001)
    assert moment.index >= 5 and moment.clock >= gaps[3].end_clock
    assert sum("door: connected after" in message for message in caplog.messages) == 2
    assert {gap.source for gap in gaps} == {"door"}


def test_the_pauses_double_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(live, "PAUSE_SECONDS", 1)
    feed = live._Feed(door("camera:987"), Selection(), math.inf, threading.Condition())
    pauses = [feed._pause(attempt, "lost") for attempt in (1, 2, 3, 4, 5, 10**6)]
    assert pauses == [1, 2, 4, 8, 15, 15]


def test_cameras_take_turns_however_fast_one_of_them_sends():
    def camera(request, connection):
        request.start_camera()
        while not request.stall(0.002 if request.path == "/quick" else 0.02):
            request.send_frames([numbered(0)])

    with serving(camera) as host:
        addresses = [f"http://{host}/quick", f"http://{host}/slow"]
        with closing(LiveSources(feeds_of(addresses))) as sources:
            items, places = iter(sources), []
            for _ in range(8):
                wait_until(lambda: all(feed.waiting for feed in sources._feeds))
                places.append(next(items)[0])
    assert places == [0, 1] * 4


def test_windows_cameras_go_through_directshow(monkeypatch):
    kinds = {"@microphone": ["audio"], "@front": ["video"], "@back": ["video", "audio"]}
    devices = [av.DeviceInfo(name, "", False, types) for name, types in kinds.items()]
    monkeypatch.setattr(connections, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(av, "enumerate_input_devices", {"dshow": devices}.get)
    monkeypatch.setattr(connections, "open_container", lambda name, format: (name, format))
    assert connections.connect("camera:1") == ("video=@back", "dshow")
    with pytest.raises(PedhogError, match=r"camera:2: .* no such camera"):
        next(read_live("camera:2", Selection(), print))


@pytest.mark.parametrize("kind", ["mp4", "matroska", "flv", "mpegts"])
def test_an_endless_container_on_a_web_server_is_a_stream(kind):
    def camera(request, connection):
        request.send_response(200)
        request.end_headers()
        options = {"movflags": "frag_keyframe+empty_moov"} if kind == "mp4" else {}
        with suppress(av.FFmpegError), av.open(request.wfile, "w", kind, options) as container:
            stream = container.add_stream("libx264", 25, {"g": "5", "tune": "zerolatency"})
            stream.codec_context.width, stream.codec_context.height = 64, 48
            for number in takewhile(lambda _: not request.stall(0.002), count()):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number), "rgb24")))

    with serving(camera) as host:
        moment, _ = next(read_live(f"http://{host}/", Selection(), print))
    assert moment.clock is not None
