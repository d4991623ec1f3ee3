"""Small videos and loopback streams whose every frame is known."""

import io
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path

import av
import numpy as np
from PIL import Image

PHOTO = Path(str(files("detector._sample") / "street.jpg"))
CLIP = PHOTO.with_suffix(".mp4")
CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".ts": "libx264"}
CODECS |= {".avi": "mpeg4", ".webm": "libvpx-vp9"}


def numbered(number, height=48, width=64):
    """Grey by its number, with a red top left corner and a strip of noise that fills packets."""
    pixels = np.full((height, width, 3), 10 * (number % 25), np.uint8)
    pixels[:16, :16] = (255, 0, 0)
    pixels[-8:] = np.random.default_rng(number).integers(0, 256, (8, width, 1))
    return pixels


def number_of(pixels):
    return round(getattr(pixels, "rgb", pixels)[20:28, 20:28].mean() / 10)


def make_video(
    path, milliseconds=range(0, 2000, 100), codec=None, turn=0, pictures=None, options=None
):
    layout = {"movflags": "faststart"} if path.suffix in (".mp4", ".mov") else {}
    tick = Fraction(1, 10 if path.suffix == ".avi" else 1000)
    with av.open(str(path.absolute()), "w", options=layout) as container:
        stream = container.add_stream(codec or CODECS[path.suffix], rate=10, options=options or {})
        stream.codec_context.height, stream.codec_context.width = (
            pictures[0].shape[:2] if pictures else (48, 64)
        )
        stream.codec_context.time_base = stream.time_base = tick
        for number, millisecond in enumerate(milliseconds):
            pixels = pictures[number % len(pictures)] if pictures else numbered(number)
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = int(Fraction(millisecond, 1000) / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    if turn:
        cos, sin = (round(f(np.radians(turn))) for f in (np.cos, np.sin))
        set_display_matrix(path, cos, sin, -sin, cos)
    return path


def set_display_matrix(path, a, b, c, d):
    """Write into the MP4's track header, as a phone does, how players must turn or mirror it."""
    matrix = (np.array([a, b, 0, c, d, 0, 0, 0, 1 << 14]) << 16).astype(">i4").tobytes()
    content = path.read_bytes()
    start = content.index(b"tkhd") + 44
    path.write_bytes(content[:start] + matrix + content[start + len(matrix) :])


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95)
    return file.getvalue()


@contextmanager
def serving(respond, tls=None):
    """Yield the `host:port` of a loopback server that calls `respond(request, connection)`."""
    connections, over = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            connections.append(self.path)
            with suppress(ConnectionError):
                respond(self, len(connections) - 1)

        def start_camera(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()

        def send_frames(self, pictures):
            for content in map(jpeg, pictures):
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(content)}"
                self.wfile.write(head.encode() + b"\r\n\r\n" + content + b"\r\n")

        def stall(self, seconds=None):
            """Whether the test has ended meanwhile."""
            return over.wait(seconds)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            over.set()
            server.shutdown()
