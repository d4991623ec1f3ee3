"""Run `pedhog detect` on small pictures of real people."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from detector.io.media.images import read_image, write_image
from tests.io.media.videos import PHOTO, make_video

COMMAND = [sys.executable, "-c", "from detector.cli.main import run; run()"]


def person(shift=0):
    return read_image(PHOTO)[350:542, 290 + shift : 418 + shift].copy()


def make_photos(*names):
    for number, name in enumerate(names):
        write_image(name, person(number % 20))


def make_clip(name, milliseconds=range(0, 1200, 100)):
    return make_video(Path(name), milliseconds, pictures=[person(shift) for shift in range(12)])


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def start(*arguments, **options):
    """The command as a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, "detect", *arguments], **pipes | options)


@contextmanager
def running(*arguments, **options):
    """Any command as a process that is quick to reconnect, and that cannot outlive its test."""
    script = (
        "from detector.io.media import live, network\n"
        "network.TIMEOUT_SECONDS, live.PAUSE_SECONDS, live.LONGEST_PAUSE_SECONDS = 2, .1, .3\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", script + COMMAND[-1], *map(str, arguments)]
    with subprocess.Popen(command, **pipes | options) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()
