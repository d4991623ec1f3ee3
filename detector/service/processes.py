"""Run the cameras' workers in processes of their own, and start again any that dies or hangs.

A process costs as much memory as several cameras do, but its threads share one interpreter lock.
So a few cameras share each process.
"""

import logging
import math
import multiprocessing
import os
import secrets
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self

from detector.counting.site import Camera
from detector.service.store.store import Item, Stopped

_log = logging.getLogger(__name__)

CAMERAS_TO_A_PROCESS = 4
HUNG_SECONDS = 300.0
"""Without a word from a camera that was sending frames. Compiling can take minutes."""
FROZEN_SECONDS = 10
"""Without a heartbeat, which goes on while a process compiles or its cameras are down."""
PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 30.0
SPAWN = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Reading:
    """What a worker has seen since its last one."""

    camera: str
    items: list[Item] = field(default_factory=list)
    trouble: str | None = None
    """Why the camera is not observed."""
    frames: int = 0
    size: tuple[int, int] | None = None
    notes: list[str] = field(default_factory=list)
    """Why its counts may be too low."""


@dataclass(frozen=True)
class Photo:
    """The newest frame with its boxes. A worker that is sent an empty one answers with its own."""

    camera: str
    jpeg: bytes = b""


@dataclass(frozen=True)
class Lesson:
    """Footage in which enough people have passed to learn from it."""

    camera: str
    video: Path


@dataclass(frozen=True)
class DrawnFor:
    """The size of the frames that a camera's shapes in pixels refer to."""

    camera: str
    size: tuple[int, int]


Order = Camera | DrawnFor | Photo | Lesson
"""New shapes, their size, a request for a photo, or a worker's lesson when that is over."""


class Pauses:
    """Each is twice as long as the last, until a try has lasted."""

    def __init__(self) -> None:
        self._seconds, self._due = 0.0, -math.inf

    def next(self) -> float:
        has_lasted = time.monotonic() - self._due > LONGEST_PAUSE_SECONDS
        doubled = min(2 * self._seconds, LONGEST_PAUSE_SECONDS)
        self._seconds = PAUSE_SECONDS if has_lasted else doubled
        self._due = time.monotonic() + self._seconds
        return self._seconds


class WorkerProcess:
    """It keeps nothing that is not yet sent, so it is simply killed at the end."""

    def __init__(
        self, cameras: Sequence[Camera], lessons: Path, hear: Callable[[Reading | Lesson], None]
    ) -> None:
        self.cameras = {str(camera.name): camera for camera in cameras}
        self._lessons, self._hear = lessons, hear
        self._process: BaseProcess | None = None
        self._pipe: Connection | None = None
        self._photos: dict[str, Photo] = {}
        self._asked: set[str] = set()
        self._changed = threading.Condition()
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._keep_running, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *failure: object) -> None:
        with self._changed:
            self._is_over.set()
            if self._process:
                self._process.kill()
        self._thread.join(10)

    def send(self, order: Order) -> None:
        with self._changed, suppress(OSError):  # the next process starts from `cameras`
            if isinstance(order, Camera):
                self.cameras[str(order.name)] = order
            if self._pipe:
                self._pipe.send(order)

    def photo(self, camera: str) -> bytes:
        """As JPEG. It is empty until the worker has had a frame."""
        with self._changed:
            if camera not in self._asked:  # or requests would fill the pipe of one that hangs
                self._asked.add(camera)
                self.send(Photo(camera))
            self._changed.wait_for(lambda: camera not in self._asked, 3)
            return self._photos.get(camera, Photo(camera)).jpeg

    def _keep_running(self) -> None:
        pauses = Pauses()
        shield_children()
        while not self._is_over.is_set():
            try:
                reason = self._run_once()
            except OSError as error:
                reason = f"its worker cannot start: {error.strerror}"
            for name in self.cameras:
                self._hear(Reading(name, [Stopped(name)], reason))
            if not self._is_over.is_set():
                _log.warning(f"{', '.join(self.cameras)}: {reason}; starting it again")
                self._is_over.wait(pauses.next())

    def _run_once(self) -> str:
        (ours, theirs), (pulse, heart) = SPAWN.Pipe(), SPAWN.Pipe(duplex=False)
        folder = self._lessons / secrets.token_hex(4)  # for the footage that it is recording
        with ours, pulse, ThreadPoolExecutor(1) as watchdog:
            with self._changed, theirs, heart:
                if self._is_over.is_set():
                    return "pedhog has stopped"
                arguments = list(self.cameras.values()), folder, theirs, heart
                process = SPAWN.Process(target=_work, args=arguments, daemon=True)
                process.start()
                self._process, self._pipe, self._asked = process, ours, set()
            # In another thread, since this one waits for ever if half a message has come.
            was_frozen = watchdog.submit(_kill_if_frozen, process, pulse)
            try:
                hangs = self._listen(ours)
            finally:
                process.kill()
                process.join()
                shutil.rmtree(folder, ignore_errors=True)
            with self._changed:
                self._process = self._pipe = None
        return "its worker hangs" if hangs or was_frozen.result() else "its worker has died"

    def _listen(self, pipe: Connection) -> bool:
        """Until the process ends, or one of its cameras hangs. It says whether one does."""
        due = dict.fromkeys(self.cameras, time.monotonic() + HUNG_SECONDS)
        while time.monotonic() < min(due.values()):
            try:
                message = pipe.recv() if pipe.poll(1) else None
                if isinstance(message, Lesson):  # its footage now outlives the worker
                    kept = self._lessons / f"{secrets.token_hex(4)}.mp4"
                    message = replace(message, video=message.video.rename(kept))
            except (EOFError, OSError):
                return False
            if isinstance(message, logging.LogRecord):
                logging.getLogger(message.name).handle(message)
            elif isinstance(message, Photo):
                with self._changed:
                    self._photos[message.camera] = message
                    self._asked.discard(message.camera)
                    self._changed.notify_all()
            elif message:
                if isinstance(message, Reading):
                    patience = math.inf if message.trouble else HUNG_SECONDS
                    due[message.camera] = time.monotonic() + patience
                self._hear(message)
        return True


def _kill_if_frozen(process: BaseProcess, pulse: Connection) -> bool:
    try:
        # Second by second, so that a time in which the service stood still too counts as one.
        while any(pulse.poll(1) for _ in range(FROZEN_SECONDS)):
            pulse.recv_bytes()
    except (EOFError, OSError):
        return False
    process.kill()
    return True


def _beat(heart: Connection) -> None:
    with suppress(OSError):  # the service is gone, and we follow it
        while True:
            heart.send_bytes(b".")
            time.sleep(1)


def shares(cameras: Sequence[Camera]) -> list[Sequence[Camera]]:
    """The cameras of each process."""
    count = min(len(cameras), max(2, math.ceil(len(cameras) / CAMERAS_TO_A_PROCESS)))
    return [cameras[first::count] for first in range(count)]


def shield_children() -> None:
    """Ctrl-C reaches every process. Those that this thread starts must not hear it as they load."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # starting it would undo the next line
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def follow_parent(footage: Path) -> None:
    """Make this process end with the service, even when that is killed, and not before.

    What it writes shows people, so only its owner may read that, and the folder `footage` goes too.
    """
    os.umask(0o077)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            shutil.rmtree(footage, ignore_errors=True)
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def _work(cameras: list[Camera], folder: Path, pipe: Connection, heart: Connection) -> None:
    follow_parent(folder.parent)
    threading.Thread(target=_beat, args=[heart], daemon=True).start()
    from detector.service.worker import work  # the tracker is loaded in these processes alone

    work(cameras, folder, pipe)
    threading.Event().wait()  # the service is gone, and `follow_parent` ends this process
