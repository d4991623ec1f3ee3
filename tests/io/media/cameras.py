"""A real RTSP server on loopback, and cameras that publish to it."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import count

import av

MEDIAMTX = os.environ.get("PEDHOG_MEDIAMTX") or shutil.which("mediamtx")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def rtsp_server(folder, port):
    """Yield its process. It is killed at the end, as a power cut would."""
    settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "paths": {"all_others": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    log = folder / "mediamtx.log"
    with (
        log.open("w") as file,
        subprocess.Popen([MEDIAMTX, "mediamtx.yml"], cwd=folder, stdout=file) as server,
    ):
        try:
            wait_until(lambda: "listener opened" in log.read_text() or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            yield server
        finally:
            server.kill()


@contextmanager
def publishing(url, pictures, rate=20):
    """Send the pictures round and round as H.264. Clearing the yielded event makes it stall."""
    running, over = threading.Event(), threading.Event()
    running.set()

    def publish():
        options = {"rtsp_transport": "tcp"}
        with suppress(av.FFmpegError), av.open(url, "w", "rtsp", options=options) as container:
            x264 = {"preset": "ultrafast", "tune": "zerolatency", "g": "5"}
            stream = container.add_stream("libx264", rate, x264)
            stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
            stream.codec_context.thread_count, stream.codec_context.time_base = 1, Fraction(1, rate)
            began = time.monotonic()
            for number in count():
                if over.wait(began + number / rate - time.monotonic()):
                    return
                if running.is_set():
                    frame = av.VideoFrame.from_ndarray(pictures[number % len(pictures)], "rgb24")
                    frame.pts = number
                    container.mux(stream.encode(frame))

    thread = threading.Thread(target=publish, daemon=True)
    thread.start()
    try:
        yield running
    finally:
        over.set()
        thread.join(10)
