"""Webcams, streams that are joined between key frames, and certificates."""

import errno
import io
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import pytest

from detector.io.media import connections, live, network
from detector.io.media.connections import receive
from detector.io.media.frames import Gap, Selection
from detector.io.media.inputs import resolve
from detector.io.media.live import LiveSources
from detector.io.media.network import UNVERIFIED, tls_options
from tests.io.media.videos import jpeg, make_video, number_of, numbered, serving


def items_of(address, end=1000):
    with closing(LiveSources([(*resolve([address]), Selection(end=end), 0)])) as sources:
        return [item for _, item in sources]


def stream_bytes(stamps, key_interval=5, aspect=1):
    with av.open(file := io.BytesIO(), "w", "mpegts") as container:
        options = {"g": str(key_interval), "tune": "zerolatency", "sc_threshold": "0"}
        stream = container.add_stream("libx264", 10, options)
        stream.codec_context.width, stream.codec_context.height = 64, 48
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(numbered(number), "rgb24")
            frame.pts = stamp
            container.mux(stream.encode(frame))
    return file.getvalue()


class Webcam:
    """Like Video4Linux, it lends out its own memory, which is gone once it is closed."""

    def __init__(self, trouble=None):
        self._memory = [bytearray(numbered(number).tobytes()) for number in range(20)]
        options = {"video_size": "64x48", "pixel_format": "rgb24", "framerate": "10"}
        self._file = av.open(io.BytesIO(b"".join(self._memory)), "r", "rawvideo", options)
        self.streams, self.format = self._file.streams, self._file.format
        self._trouble, self._number = trouble, -1
        self._lent, self._spare = [], [av.Packet()]
        self.lent_at_closing = None
        self.unplugged = threading.Event()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        *counts, unused = map(sys.getrefcount, [*self._lent, *self._spare])
        self.lent_at_closing = sum(count > unused for count in counts)
        for buffer in self._memory:
            buffer[:] = bytes(len(buffer))

    def demux(self):
        while self._number < 19:
            self._number += 1
            trouble = self._trouble if self._number == 5 else None
            if trouble == "stall":
                self.unplugged.wait(60)
            elif isinstance(trouble, int):
                av.error.err_check(-trouble)
            packet = av.Packet(0 if trouble == "corrupt" else self._memory[self._number])
            packet.pts, packet.stream = self._number, self.streams[0]
            self._lent.append(packet)
            del packet
            yield self._lent[-1]


def watch(webcam, monkeypatch):
    monkeypatch.setattr(connections, "connect", lambda address: webcam)
    return items_of("camera:987", end=1.45)


@pytest.mark.parametrize("trouble", [None, "corrupt", errno.EAGAIN])
def test_a_webcam_outlasts_a_bad_buffer_and_its_frames_outlast_it(trouble, monkeypatch):
    *frames, last = watch(Webcam(trouble), monkeypatch)
    assert last is None and not any(isinstance(item, Gap) for item in frames)
    moment, picture = frames[-1]
    assert (moment.index, number_of(picture)) == (13 if trouble else 14, 14)


def test_no_packet_outlives_a_webcam_that_is_unplugged(monkeypatch):
    webcam = Webcam(errno.ENODEV)
    assert "No such device" in str(watch(webcam, monkeypatch)[-1])
    assert webcam.lent_at_closing == 0


def test_a_webcam_that_hangs_is_an_outage(monkeypatch):
    monkeypatch.setattr(network, "TIMEOUT_SECONDS", 0.5)
    webcam = Webcam("stall")
    last = watch(webcam, monkeypatch)[-1]
    webcam.unplugged.set()
    assert "no frame came for 0.5 s" in str(last)


def joined_late(content):
    """A camera whose stream has just had its key frame."""

    def camera(request, connection):
        request.send_response(200)
        request.end_headers()
        for start in range(188 * 12, len(content), 188 * 8):
            request.wfile.write(content[start : start + 188 * 8])
            request.stall(0.01)
        request.stall()

    return camera


def test_a_stream_that_is_joined_between_key_frames_keeps_its_pixel_aspect():
    with serving(joined_late(stream_bytes(range(130), 100, aspect=2))) as host:
        *frames, _ = items_of(f"http://{host}/", end=1)
    assert {picture.size for _, picture in frames} == {(128, 48)}


@pytest.mark.parametrize("patience", [60, 0.6])
def test_a_late_key_frame_is_waited_for_and_named_as_the_cause(patience, monkeypatch, caplog):
    monkeypatch.setattr(network, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(live, "KEY_FRAME_SECONDS", patience)
    with serving(joined_late(stream_bytes(range(330), 300))) as host:
        *frames, last = items_of(f"http://{host}/", end=1)
    if patience == 60:
        assert frames and last is None
        assert caplog.text.count("no key frame") == 1
    else:
        assert "shorten the camera's key-frame interval" in str(last)


def test_setting_a_cameras_clock_forward_invents_no_time():
    content = stream_bytes([*range(10), *range(36_000, 36_010)])
    with av.open(io.BytesIO(content)) as container:
        times = [frame[0].time for frame in receive(container) if frame]
    assert times == pytest.approx([number / 10 for number in range(20)])


@pytest.fixture(scope="module")
def https(tmp_path_factory):
    """The port of a server with a self-signed certificate for localhost, and that certificate."""
    if not shutil.which("openssl"):
        pytest.skip("openssl makes the certificate")
    folder = tmp_path_factory.mktemp("https")
    new = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key -out cert"
    subprocess.run(new.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert", folder / "key")
    make_video(folder / "a.ts")
    (folder / "a.jpg").write_bytes(jpeg(numbered(14)))
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n"
    (folder / "a.m3u8").write_text(playlist)

    def server(request, connection):
        if request.path.startswith("/moved/"):
            return request.wfile.write(b"HTTP/1.0 302 Found\r\nLocation: /own/a.m3u8\r\n\r\n")
        if request.path.startswith("/own/") and not request.headers["Authorization"]:
            return request.send_error(401)
        content = (folder / Path(request.path).name).read_bytes()
        request.send_response(200)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    with serving(server, tls) as host:
        yield host.partition(":")[2], str(folder / "cert")


@pytest.mark.parametrize("name", ["a.ts", "a.m3u8", "a.jpg"])
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_a_trusted_server_is_read(https, host, name, monkeypatch):
    port, certificate = https
    trust = ("SSL_CERT_FILE", certificate) if host == "localhost" else (UNVERIFIED, f"cam,{host}")
    monkeypatch.setenv(*trust)
    *frames, last = items_of(f"https://{host}:{port}/{name}", end=1.45)
    assert last is None and number_of(frames[-1][1]) == 14


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_a_refused_certificate_gets_its_cause_and_a_remedy(https, scheme, monkeypatch):
    port, certificate = https
    monkeypatch.setenv(UNVERIFIED, "another")
    (error,) = map(str, items_of(f"{scheme}://ann:sesame@localhost:{port}/a.ts"))
    assert "self-signed" in error and "SSL_CERT_FILE" in error and "sesame" not in error
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    (error,) = map(str, items_of(f"{scheme}://127.0.0.1:{port}/a.ts"))
    assert "for another name" in error and f"{UNVERIFIED}=127.0.0.1 " in error


def test_the_parts_of_a_moved_playlist_are_fetched_with_its_login(https, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", https[1])
    *frames, last = items_of(f"https://ann:sesame@localhost:{https[0]}/moved/a.m3u8", end=1.45)
    assert last is None and number_of(frames[-1][1]) == 14


def test_a_plain_playlist_leads_to_no_unverified_part(https):
    part = f"https://localhost:{https[0]}/a.ts"

    def server(request, connection):
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{part}\n#EXT-X-ENDLIST\n"
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + playlist.encode())

    with serving(server) as host:
        (error,) = map(str, items_of(f"http://{host}/a.m3u8"))
    assert "names parts over https" in error or "self-signed" in error


def test_a_plain_playlist_with_plain_parts_is_read(tmp_path):
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n"
    files = {"/a.m3u8": playlist, "/a.ts": make_video(tmp_path / "a.ts").read_bytes()}

    def server(request, connection):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + files[request.path])

    with serving(server) as host:
        *frames, last = items_of(f"http://{host}/a.m3u8", end=1.45)
    assert last is None and number_of(frames[-1][1]) == 14


def test_a_redirect_is_verified_too(https, monkeypatch):
    monkeypatch.setenv(UNVERIFIED, "127.0.0.1")

    def server(request, connection):
        request.send_response(302)
        request.send_header("Location", f"https://localhost:{https[0]}/a.jpg")
        request.end_headers()

    with serving(server) as host:
        assert "self-signed" in str(items_of(f"http://ann:sesame@{host}/")[-1])


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="it is about Debian")
def test_ffmpeg_is_told_where_debian_keeps_its_authorities(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    context = ssl.create_default_context(cafile=tls_options("https://localhost/")["ca_file"])
    assert len(context.get_ca_certs()) > 50
