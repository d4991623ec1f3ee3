import threading
from base64 import b64encode
from contextlib import closing

import pytest

from detector.errors import PedhogError
from detector.media import connections, live
from detector.media.frames import Selection
from detector.media.live import LiveSources
from tests.media.videos import make_video, number_of, numbered, serving


def read_live(address, selection, notify, reconnect=None):
    with closing(LiveSources([address], selection, reconnect, notify)) as sources:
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
        frames = read_live(f"http://{host}/", Selection(), lambda message: all_decoded.set())
        next(frames)
        reading.set()
        assert all_decoded.wait(30)
        moment, pixels = next(frames)
        frames.close()
    assert (moment.index, number_of(pixels)) == (69, 69 % 25)


def test_it_reconnects_a_bounded_number_of_times_and_keeps_counting():
    def camera(request, connection):
        request.start_camera()
        request.send_frames(map(numbered, range(5)))

    moments, messages = [], []
    with serving(camera) as host, pytest.raises(PedhogError, match="gave up after 3 reconn"):
        for moment, _ in read_live(f"http://{host}/", Selection(), messages.append):
            moments.append(moment)
    assert [message[-8:] for message in messages] == ["(1 of 3)", "(2 of 3)", "(3 of 3)"]
    assert moments[-1].index == 19
    assert sorted(moments, key=lambda moment: moment.time) == moments


def test_a_stall_times_out(monkeypatch):
    monkeypatch.setattr(connections, "TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(live, "RECONNECTIONS", 0)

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
