"""Memory, threads and open files of a live run, over many reconnections and over a sped-up day.

    python -m benchmarks.unattended [--command detect|track] [--part mjpeg|rtsp|day]

Run it from the repository's root, on Linux. The servers are the tests' own, on loopback; the RTSP
part needs mediamtx. The run draws and logs, and pauses 10 ms instead of a second to reconnect.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np

from detector.media.frames import Selection
from detector.media.video import read_video
from tests.media.cameras import MEDIAMTX, free_port, publishing, rtsp_server, wait_until
from tests.media.videos import CLIP, serving

RECONNECTIONS = 200
REPORTED = (20, 100, RECONNECTIONS)
SECONDS_A_FRAME = 5
SCRIPT = (
    "from detector.media import live; live.PAUSE_SECONDS = live.LONGEST_PAUSE_SECONDS = 0.01\n"
    "from detector.cli.main import run; run()"
)


def pictures() -> list[np.ndarray]:
    """A corner of the sample clip with people in it, 320×240."""
    return [picture.rgb[150:390, 280:600].copy() for _, picture in read_video(CLIP, Selection())]


class Watched:
    """The command's process, and what it has logged."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self._process, self._log = process, log
        self._offset = self.records = self.gaps = 0
        self.time = 0.0

    def read(self) -> "Watched":
        assert self._process.poll() is None, "the command has ended"
        if self._log.exists():
            with self._log.open("rb") as file:
                file.seek(self._offset)
                *lines, _ = file.read().split(b"\n")  # the last one may be half written
            for line in lines:
                record = json.loads(line)
                assert "error" not in record, record
                self._offset += len(line) + 1
                self.records += 1
                self.gaps += "gap" in record
                self.time = record["time"]
        return self

    def report(self, when: str) -> None:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        memory, threads = (
            int(re.findall(rf"{key}:\s*(\d+)", status)[0]) for key in ("VmRSS", "Threads")
        )
        files = len(list(Path(f"/proc/{self._process.pid}/fd").iterdir()))
        print(
            f"  {when}: {memory / 1024:.0f} MB, {threads} threads, {files} open files, "
            f"{self.records:,} records",
            flush=True,
        )


@contextmanager
def watching(command: str, url: str, folder: Path) -> Iterator[Watched]:
    log = folder / "log.jsonl"
    options = ["--reconnect", "forever", "--threads", "1", "--out", log, "--draw", folder / "drawn"]
    arguments = [sys.executable, "-c", SCRIPT, command, url, *map(os.fspath, options)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        try:
            yield Watched(run, log)
        finally:
            run.terminate()
    print(f"  {len(list((folder / 'drawn').iterdir()))} recordings")


def mjpeg(command: str, folder: Path) -> None:
    frames, cuts = pictures()[:3], threading.Semaphore(0)

    def camera(request: Any, connection: int) -> None:
        request.start_camera()
        request.send_frames(frames)
        while not (cuts.acquire(timeout=0.1) or request.stall(0)):
            request.send_frames(frames[:1])

    with serving(camera) as host, watching(command, f"http://{host}/", folder) as run:
        for connection in range(RECONNECTIONS + 1):
            wait_until(lambda: run.read().records and run.gaps >= connection)  # noqa: B023
            if connection in REPORTED:
                run.report(f"after {connection} reconnections")
            cuts.release()


def rtsp(command: str, folder: Path) -> None:
    port, frames = free_port(), pictures()
    url = f"rtsp://127.0.0.1:{port}/door"
    with rtsp_server(folder, port), watching(command, url, folder) as run:
        for connection in range(RECONNECTIONS + 1):
            before = run.read().gaps if connection else -1
            with publishing(url, frames, rate=50):
                wait_until(lambda: run.read().records and run.gaps > before)  # noqa: B023
                if connection in REPORTED:
                    run.report(f"after {connection} reconnections")


def day(command: str, folder: Path) -> None:
    """H.264 whose timestamps are seconds apart, sent as quickly as it is scanned."""
    frames = [av.VideoFrame.from_ndarray(pixels, "rgb24") for pixels in pictures()]
    watched: list[Watched] = []

    def camera(request: Any, connection: int) -> None:
        request.send_response(200)
        request.end_headers()
        with (
            suppress(av.FFmpegError),
            av.open(request.wfile, "w", "mpegts", options={"flush_packets": "1"}) as container,
        ):
            x264 = {"preset": "ultrafast", "tune": "zerolatency"}
            stream = container.add_stream("libx264", Fraction(1, SECONDS_A_FRAME), x264)
            stream.width, stream.height, stream.thread_count = 320, 240, 1
            for number in count():
                frame = frames[number % len(frames)].reformat(format="yuv420p")
                frame.pts, frame.time_base = number, Fraction(SECONDS_A_FRAME)
                container.mux(stream.encode(frame))
                while not watched or watched[0].time < (number - 20) * SECONDS_A_FRAME:
                    if request.stall(0.002):
                        return
                if request.stall(0.004):
                    return

    with serving(camera) as host, watching(command, f"http://{host}/", folder) as run:
        watched.append(run)
        for hours in (1, 12, 24):
            while run.read().time < hours * 3600:
                time.sleep(0.01)
            run.report(f"after {hours} h")


def main() -> None:
    parts: dict[str, Callable[[str, Path], None]] = {"mjpeg": mjpeg, "rtsp": rtsp, "day": day}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--command", choices=["detect", "track"], default="detect")
    parser.add_argument("--part", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        if name == "rtsp" and not MEDIAMTX:
            print("rtsp: mediamtx is not installed")
            continue
        print(f"{name}, pedhog {arguments.command}")
        with tempfile.TemporaryDirectory() as folder:
            parts[name](arguments.command, Path(folder))


if __name__ == "__main__":
    main()
