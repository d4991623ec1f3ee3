"""Snapshot addresses, the MJPEG of small boards, and their logins."""

import hashlib
import io
import math
import random
import re
import socketserver
import threading
from base64 import b64encode
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest
from PIL import Image

from detector.io.media import http_cameras, live, network
from detector.io.media.frames import Gap, Selection
from detector.io.media.inputs import resolve
from detector.io.media.live import LiveSources
from tests.io.media.videos import jpeg, number_of, numbered, serving

OK = b"HTTP/1.1 200 OK\r\n"
LOGIN = "Basic " + b64encode(b"ann:se/same").decode()


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(live, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(live, "LONGEST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(http_cameras, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(network, "_refusals", {})


def watch(address, until=math.inf, reconnect=0.0, end=30):
    """The items up to the frame with the number `until`. A frame stands as its number."""
    items = []
    with closing(LiveSources([(*resolve([address]), Selection(end=end), reconnect)])) as sources:
        for _, item in sources:
            items.append(number_of(item[1]) if isinstance(item, tuple) else item)
            if isinstance(item, tuple) and items[-1] >= until:
                break
    return items


def encoded(number, kind):
    Image.fromarray(numbered(number)).save(file := io.BytesIO(), kind)
    return file.getvalue()


def with_thumbnail(content):
    small = b"Exif\0\0" + jpeg(numbered(24))
    return content[:2] + b"\xff\xe1" + (len(small) + 2).to_bytes(2) + small + content[2:]


def chunked(*pieces):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)


def refuse(request, status=401, challenge='Basic realm="camera"'):
    request.send_response(status)
    request.send_header("WWW-Authenticate", challenge)
    request.end_headers()


MULTIPART = b"Content-Type: multipart/x-mixed-replace;boundary="
PART = b"Content-Type: image/jpeg\r\n\r\n"
STREAMS = {
    "no first boundary": (MULTIPART + b"cut", lambda data: PART + data + b"\r\n--cut\r\n"),
    "no dashes": (MULTIPART + b'"--cut"', lambda data: b"cut\r\n" + PART + data),
    "line feeds": (MULTIPART + b"cut", lambda data: b"--cut\nContent-Length: 7\n\n" + data),
    "chunked": (
        b"Transfer-Encoding: chunked\r\n" + MULTIPART + b"123",
        lambda data: chunked(PART, data, b"\r\n--123\r\n"),
    ),
    "no end marker": (MULTIPART + b"cut", lambda data: b"--cut\r\n" + PART + data[:-2]),
    "bare": (b"Content-Type: image/jpeg", with_thumbnail),
    "mislabelled": (b"Content-Type: text/html", lambda data: b"--cut\r\n" + PART + data),
}


@pytest.mark.parametrize("form", STREAMS)
def test_mjpeg_is_read_in_every_form_over_one_connection(form):
    header, part = STREAMS[form]

    def camera(request, connection):
        assert not connection
        request.wfile.write(OK + header + b"\r\n\r\n")
        request.wfile.write(b"".join(part(jpeg(numbered(number))) for number in range(10)))
        request.stall()

    with serving(camera) as host:
        numbers = watch(f"http://{host}/", until=8)
    assert numbers == sorted(numbers) and numbers[-1] in (8, 9)


def test_pictures_are_split_alike_however_their_bytes_arrive():
    dice = random.Random(0)
    pictures = [with_thumbnail(jpeg(numbered(1))), encoded(2, "PNG"), jpeg(numbered(3))] * 5
    body = io.BytesIO(b"".join(b"--cut\r\n" + PART + each for each in pictures))
    response = SimpleNamespace(
        url="",
        length=None,
        headers=SimpleNamespace(get_content_type=lambda: "multipart/x-mixed-replace"),
        read1=lambda size: body.read(dice.choice([1, 1, 2, 3, 50])),
    )
    assert list(http_cameras.Answer(response).pictures()) == pictures


SNAPSHOTS = {
    "length": lambda data: b"Content-Length: %d\r\n\r\n%b" % (len(data), data),
    "no length": lambda data: b"Content-Type: image/jpeg\r\n\r\n" + data,
    "chunked": lambda data: b"Transfer-Encoding: chunked\r\n\r\n" + chunked(data, b""),
}


@pytest.mark.parametrize("keeps_alive", [False, True])
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("form", SNAPSHOTS)
def test_a_snapshot_is_fetched_again_and_again(form, kind, keeps_alive, monkeypatch):
    monkeypatch.setattr(http_cameras, "SLOWEST_POLL_SECONDS", 0.2)

    def camera(request, connection):
        request.wfile.write(OK + SNAPSHOTS[form](encoded(connection, kind)))
        request.stall(None if keeps_alive else 0)

    with serving(camera) as host:
        numbers = watch(f"http://{host}/cgi-bin/still?channel=1", until=4)
    assert numbers == sorted(numbers) and numbers[-1] >= 4


def send_snapshot(request, number):
    request.wfile.write(OK + SNAPSHOTS["length"](jpeg(numbered(number))))


def test_a_snapshot_that_never_changes_is_asked_for_at_a_pace(monkeypatch):
    monkeypatch.setattr(http_cameras, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(http_cameras, "SLOWEST_POLL_SECONDS", 0.2)
    asked = count()
    with serving(lambda request, _: send_snapshot(request, 0 * next(asked))) as host:
        *frames, _ = watch(f"http://{host}/", end=1)
    assert len(frames) <= 6 and next(asked) <= 27


def test_a_snapshot_of_another_kind_is_not_read_once_and_called_done():
    def camera(request, connection):
        request.wfile.write(OK + b"Content-Type: image/bmp\r\n\r\n" + encoded(0, "BMP"))

    with serving(camera) as host:
        assert "neither JPEG nor PNG" in str(watch(f"http://{host}/")[-1])


def test_a_file_of_mjpeg_on_a_web_server_is_read_whole():
    content = b"".join(jpeg(numbered(number)) for number in range(20))
    with serving(lambda request, _: request.wfile.write(OK + SNAPSHOTS["length"](content))) as host:
        assert watch(f"http://{host}/a.mjpeg") == [*range(20), None]


def test_a_gap_is_told_again_with_each_new_reason(monkeypatch):
    monkeypatch.setattr(network, "LOGIN_PAUSES", (0.05,))

    def camera(request, connection):
        if status := {2: 503, 3: 503, 4: 401, 5: 401}.get(connection):
            return refuse(request, status)
        send_snapshot(request, connection)

    with serving(camera) as host:
        items = watch(f"http://{host}/", until=7, reconnect=math.inf)
    lost, refused, over = (item for item in items if isinstance(item, Gap))
    assert "503" in lost.reason and "password is wrong or missing (401" in refused.reason
    assert (lost.end, refused.end) == (None, None) and over.end > over.start
    assert lost.start == refused.start == over.start


def test_a_basic_login_is_offered_at_once_from_the_second_snapshot_on():
    offers = []

    def camera(request, connection):
        offers.append(request.headers["Authorization"])
        send_snapshot(request, connection) if offers[-1] == LOGIN else refuse(request)

    with serving(camera) as host:
        watch(f"http://ann:se%2Fsame@{host}/", until=4)
    assert offers[:5] == [None, *[LOGIN] * 4]


@pytest.mark.parametrize("qop", ["", ', qop="auth,auth-int"'])
def test_a_digest_login_follows_the_nonce(qop):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def camera(request, connection):
        nonce = f"n{connection // 3}"
        given = dict(re.findall(r'(\w+)="?([^",]*)', request.headers["Authorization"] or ""))
        session = [given.get(key, "") for key in ("nc", "cnonce", "qop") if qop]
        right = md5(md5("ann", "cam", "se/same"), nonce, *session, md5("GET", request.path))
        if given.get("response") == right:
            return send_snapshot(request, connection)
        refuse(request, challenge=f'Digest realm="cam", nonce="{nonce}", opaque=""{qop}')

    with serving(camera) as host:
        assert watch(f"http://ann:se%2Fsame@{host}/still?a=1", until=7)[-1] >= 7


def test_a_redirect_to_a_malformed_address_gets_a_message():
    answer = b"HTTP/1.1 302 Found\r\nLocation: http://[/\r\n\r\n"
    with serving(lambda request, _: request.wfile.write(answer)) as host:
        assert "no valid HTTP answer" in str(watch(f"http://{host}/")[-1])


def test_a_redirect_takes_no_password_to_another_server():
    offers = []

    def other(request, connection):
        offers.append(request.headers["Authorization"])
        refuse(request)

    def camera(request, connection):
        if request.headers["Authorization"] != LOGIN:
            return refuse(request)
        request.wfile.write(f"HTTP/1.1 302 Found\r\nLocation: http://{far}/\r\n\r\n".encode())

    with serving(other) as far, serving(camera) as host:
        assert "401" in str(watch(f"http://ann:se%2Fsame@{host}/")[-1])
    assert offers == [None]


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("challenge", ['Basic realm="cam"', 'Digest realm="cam", nonce="{}"'])
@pytest.mark.parametrize("protocol", ["HTTP", "RTSP"])
def test_a_wrong_password_is_tried_once_however_often_a_run_starts(protocol, challenge, status):
    tries = []

    class Camera(socketserver.StreamRequestHandler):
        def handle(self):
            while head := b"".join(iter(lambda: self.rfile.readline().strip(), b"")).decode():
                tries.append("Authorization:" in head)
                number = "".join(re.findall(r"CSeq: (\d+)", head))
                self.wfile.write(
                    f"{protocol}/1.0 {status if tries[-1] else 401} No\r\nCSeq: {number}\r\n"
                    f"WWW-Authenticate: {challenge.format(len(tries))}\r\n\r\n".encode()
                )

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address = f"{protocol.lower()}://ann:sesame@127.0.0.1:{server.server_address[1]}/"
        errors = [str(watch(address, reconnect=0.05)[-1]) for _ in range(3)]
        server.shutdown()
    assert all(f"({status} " in error and "sesame" not in error for error in errors)
    assert tries == [False, True]


def test_a_wrong_password_is_tried_at_most_four_times_in_half_an_hour(monkeypatch):
    now, tries = 0, []
    monkeypatch.setattr(network, "time", SimpleNamespace(monotonic=lambda: now))
    for now in range(0, 1800, 15):
        with pytest.raises(network.Refused), network.trying_login("rtsp://camera"):
            tries.append(now)
            raise network.Refused(401)
    assert tries == [0, 30, 330, 1230]
