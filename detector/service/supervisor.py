"""Run the cameras' workers in processes of their own, and start again any that dies or hangs.

A process costs as much memory as several cameras do, but its threads share one interpreter lock.
So a few cameras share each process.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self

from detector.base.runtime.workers import tune_process
from detector.counting.site import Camera
from detector.service import processes
from detector.service.processes import SPAWN, Notice, Pauses, Photo, Request, Update
from detector.service.store.store import Stopped

_log = logging.getLogger(__name__)

CAMERAS_TO_A_PROCESS = 4
HUNG_SECONDS = 300.0
"""A camera that was sending frames hangs if it is silent for so long. Compiling takes minutes."""
FROZEN_SECONDS = 10
"""A process hangs if its heartbeat stops for so long. That goes on while it compiles or waits."""


class WorkerProcess:
    """It keeps nothing that is not yet sent, so it is simply killed at the end."""

    def __init__(
        self,
        cameras: list[Camera],
        folder: Path,
        hear: Callable[[Update | Notice], None],
        recall: Callable[[str], str],
    ) -> None:
        """The cameras learn in `folder`. `recall` gives the last memory that one has sent."""
        self.cameras = {str(camera.name): camera for camera in cameras}
        self._folder, self._hear, self._recall = folder, hear, recall
        self._process: BaseProcess | None = None
        self._pipe: Connection | None = None
        self._photos: dict[str, bytes] = {}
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

    def send(self, request: Request) -> None:
        with self._changed, suppress(OSError):  # the next process starts from `cameras`
            if isinstance(request, Camera):
                self.cameras[str(request.name)] = request
            if self._pipe:
                self._pipe.send(request)

    def photo(self, camera: str) -> bytes:
        """As JPEG. It is empty until the worker has had a frame."""
        with self._changed:
            if camera not in self._asked:  # or requests would fill the pipe of one that hangs
                self._asked.add(camera)
                self.send(Photo(camera))
            self._changed.wait_for(lambda: camera not in self._asked, 3)
            return self._photos.get(camera, b"")

    def _keep_running(self) -> None:
        pauses = Pauses()
        processes.shield_children()
        while not self._is_over.is_set():
            try:
                reason = self._run_once()
            except OSError as error:
                reason = f"its worker cannot start: {error.strerror}"
            for name in self.cameras:
                self._hear(Update(name, [Stopped(name)], reason))
            if not self._is_over.is_set():
                _log.warning(f"{', '.join(self.cameras)}: {reason}; starting it again")
                self._is_over.wait(pauses.next())

    def _run_once(self) -> str:
        (ours, theirs), (pulse, heart) = SPAWN.Pipe(), SPAWN.Pipe(duplex=False)
        with ours, pulse, ThreadPoolExecutor(1) as watchdog:
            with self._changed, theirs, heart:
                if self._is_over.is_set():
                    return "pedhog has stopped"
                cameras = [(each, self._recall(name)) for name, each in self.cameras.items()]
                arguments = cameras, self._folder, theirs, heart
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
            with self._changed:
                self._process = self._pipe = None
        return "its worker hangs" if hangs or was_frozen.result() else "its worker has died"

    def _listen(self, pipe: Connection) -> bool:
        """Until the process ends, or one of its cameras hangs. It says whether one does."""
        due = dict.fromkeys(self.cameras, time.monotonic() + HUNG_SECONDS)
        while time.monotonic() < min(due.values()):
            try:
                message = pipe.recv() if pipe.poll(1) else None
            except (EOFError, OSError):
                return False
            if isinstance(message, logging.LogRecord):
                logging.getLogger(message.name).handle(message)
            elif isinstance(message, Photo):
                with self._changed:
                    self._photos[message.camera] = message.jpeg
                    self._asked.discard(message.camera)
                    self._changed.notify_all()
            elif isinstance(message, Notice):
                self._hear(message)
            elif message:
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


def shares(cameras: list[Camera]) -> list[list[Camera]]:
    """The cameras of each process."""
    count = min(len(cameras), max(2, math.ceil(len(cameras) / CAMERAS_TO_A_PROCESS)))
    return [cameras[first::count] for first in range(count)]


def _work(
    cameras: list[tuple[Camera, str]], folder: Path, pipe: Connection, heart: Connection
) -> None:
    processes.follow_parent()
    tune_process()
    threading.Thread(target=_beat, args=[heart], daemon=True).start()
    from detector.service.worker import work  # the tracker is loaded in these processes alone

    work(cameras, folder, pipe)
    threading.Event().wait()  # the service is gone, and `follow_parent` ends this process
