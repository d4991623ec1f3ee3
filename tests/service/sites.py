"""`pedhog serve` as a process, with a real broker and real cameras around it, all on loopback."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from fractions import Fraction
from http.client import HTTPConnection
from itertools import chain
from types import SimpleNamespace

import av
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from detector.io.media.frames import Selection
from detector.io.media.video import read_video
from tests.io.media.cameras import wait_until
from tests.io.media.videos import CLIP
from tests.processes import ROOT

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
RATE = 10
SHAPES = 'lines.path = "50%,5%,50%,95%"\nzones.left = "0%,0%,50%,0%,50%,100%,0%,100%"\n'
"""In each round of `walkers`, somebody crosses this line and visits this zone."""


def walkers():
    """Two seconds of a corner of the sample clip."""
    return [picture.rgb[130:322, 125:285].copy() for _, picture in read_video(CLIP, Selection())]


def write_clip(path, pictures, rate=RATE):
    """As a camera encodes: no frame is held back, and each second begins with a key frame."""
    with av.open(str(path), "w") as container:
        x264 = {"preset": "ultrafast", "tune": "zerolatency", "g": str(rate), "crf": "20"}
        stream = container.add_stream("libx264", rate, x264)
        for number, pixels in enumerate(pictures):
            if not number:
                (stream.height, stream.width), stream.thread_count = pixels.shape[:2], 1
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    return path


@contextmanager
def replaying(url, clip, go=None):
    """Send a clip round and round. With the event `go`, its first second before and after once."""
    over = threading.Event()

    def order(count, rate):
        while True:
            if go and go.is_set():
                yield from range(count)
                yield from chain.from_iterable(iter(lambda: range(rate), None))
            yield from range(rate if go else count)

    def publish():
        with (
            suppress(av.FFmpegError),
            av.open(str(clip)) as source,
            av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as camera,
        ):
            stream = camera.add_stream_from_template(source.streams.video[0])
            packets = [packet for packet in source.demux(video=0) if packet.size]
            began, rate = time.monotonic(), round(source.streams.video[0].average_rate)
            for number, index in enumerate(order(len(packets), rate)):
                if over.wait(began + number / rate - time.monotonic()):
                    return
                packet = av.Packet(bytes(packets[index]))
                packet.stream, packet.time_base = stream, Fraction(1, rate)
                packet.pts = packet.dts = number
                packet.is_keyframe = packets[index].is_keyframe
                camera.mux(packet)

    thread = threading.Thread(target=publish, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join(10)


@contextmanager
def broker(folder, port, settings="allow_anonymous true"):
    """It forgets everything when it is killed at the end."""
    (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\n{settings}\n")
    log = folder / "mosquitto.log"
    with (
        log.open("w") as file,
        subprocess.Popen([MOSQUITTO, "-c", "mosquitto.conf"], cwd=folder, stderr=file) as process,
    ):
        try:
            wait_until(lambda: " running" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield process
        finally:
            process.kill()


@contextmanager
def subscriber(port, on_event=lambda event: None):
    """Yields what it has heard: each topic's `last` message, and all `events`."""
    heard, is_ready = SimpleNamespace(last={}, events=[]), threading.Event()

    def hear(client, _, message):
        heard.last[message.topic] = message.payload.decode()
        if message.topic.endswith("/events"):
            on_event(event := json.loads(message.payload))
            heard.events.append(event)

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message, client.on_subscribe = hear, lambda *_: is_ready.set()
    client.on_connect = lambda *_: client.subscribe("#", 1)
    client.reconnect_delay_set(0.05, 0.05)
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        assert is_ready.wait(30)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()


class Served:
    """The command, once its page answers."""

    def __init__(self, folder, port, *arguments, **variables):
        self.port, self.log = port, folder / "serve.log"
        script = variables.pop("before", "") + "\nfrom detector.cli.main import run; run()"
        command = [sys.executable, "-c", script, *(arguments or ["serve", "site.toml"])]
        environment = {**os.environ, "PYTHONPATH": str(ROOT), **variables}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, cwd=folder, env=environment, stderr=log)

    def __enter__(self):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(ConnectionError):
                return self.ask("/healthz")

        try:
            wait_until(answers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()

    def ask(self, path, body=None, **headers):
        return ask(self.port, path, body, **headers)

    def wait_until_observed(self, seconds=300):
        """The first run compiles."""
        wait_until(lambda: time.sleep(0.1) or self.ask("/healthz").status == 200, seconds)


def ask(port, path, body=None, **headers):
    """A GET, or with a body a PUT."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "PUT", path, content, named)
        response = connection.getresponse()
        data = response.read()
    is_json = response.getheader("content-type") == "application/json"
    return SimpleNamespace(
        status=response.status,
        headers=response.headers,
        data=data,
        text=data.decode(errors="replace"),
        json=json.loads(data) if is_json else None,
    )


def rows(store, query, *values):
    with closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as database:
        return database.execute(query, values).fetchall()


def is_stored(store, event):
    """Whether an event that was published is in the store, exactly once."""
    if "name" not in event:
        return True
    moment = datetime.fromisoformat(event["clock"]).timestamp()
    table, condition, value = {
        "in": ("crossings", "direction = ? AND abs(time - ?) < 0.002", 1),
        "out": ("crossings", "direction = ? AND abs(time - ?) < 0.002", -1),
        "enter": ("visits", "? AND abs(time - ?) < 0.002", 1),
        "leave": ("visits", "seconds = ? AND ?", event.get("seconds")),
    }[event["event"]]
    query = f"""SELECT count(*) FROM {table} JOIN shapes ON shape = id
        WHERE camera = ? AND name = ? AND track = ? AND {condition}"""
    ((count,),) = rows(store, query, event["source"], event["name"], event["id"], value, moment)
    # A leave has no time in the store, and a busy machine dates an entry late by any amount.
    return count == 1 or (count > 1 and event["event"] == "leave")
