"""Run the cameras' workers in processes of their own, and start again any that dies or hangs.

A process costs as much memory as several cameras do, but its threads share one interpreter lock.
So a few cameras share each process.
"""

import logging
import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self

from detector.base.runtime.workers import tune_process
from detector.counting.site import Camera
from detector.service.clock import Pauses
from detector.service.messages import HANGS, Photo, Request, Update
from detector.service.store.store import Stopped

_log = logging.getLogger(__name__)

CAMERAS_TO_A_PROCESS = 4
FROZEN_SECONDS = 10  # a process hangs if it sends no update for so long,
_LOADING_SECONDS = 120  # or for so long before its first
_SPAWN = multiprocessing.get_context("spawn")
Cameras = list[tuple[Camera, Update]]
"""Each with the update from which its worker goes on."""


class WorkerProcess:
    """It keeps nothing that is not yet sent, so it is simply killed at the end."""

    def __init__(self, cameras: Cameras, folder: Path, hear: Callable[[Update], None]) -> None:
        """The cameras learn in `folder`."""
        self.cameras = {last.camera: camera for camera, last in cameras}
        self._last = {last.camera: last for _, last in cameras}
        self._folder, self._hear = folder, hear
        self._patience = 0
        """For how many more seconds the process may be silent."""
        self._process: BaseProcess | None = None
        self._pipe: Connection | None = None
        self._photos: dict[Photo, bytes] = {}
        self._asked: set[Photo] = set()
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

    def photo(self, wanted: Photo) -> bytes:
        """As JPEG. It is empty until the worker has one."""
        with self._changed:
            if wanted not in self._asked:  # or requests would fill the pipe of one that hangs
                self._asked.add(wanted)
                self.send(wanted)
            self._changed.wait_for(lambda: wanted not in self._asked, 3)
            return self._photos.get(wanted, b"")

    def _keep_running(self) -> None:
        pauses = Pauses()
        if sys.platform != "win32":  # Ctrl-C reaches every process, and must not as they load
            resource_tracker.ensure_running()  # starting it would undo the next line
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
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
        ours, theirs = _SPAWN.Pipe()
        # Another thread listens, since it waits for ever if half a message has come.
        with ours, ThreadPoolExecutor(1) as listener:
            with self._changed, theirs:
                if self._is_over.is_set():
                    return "pedhog has stopped"
                cameras = [(each, self._last[name]) for name, each in self.cameras.items()]
                arguments = cameras, self._folder, theirs
                process = _SPAWN.Process(target=_work, args=arguments, daemon=True)
                process.start()
                self._process, self._pipe, self._asked = process, ours, set()
            self._patience = _LOADING_SECONDS
            listening = listener.submit(self._listen, ours)
            # Second by second, so that a time in which the service stood still too counts as one.
            while self._patience > 0 and not wait([listening], 1).done:
                self._patience -= 1
            process.kill()
            process.join()
            with self._changed:
                self._process = self._pipe = None
        return "its worker has died" if self._patience > 0 else HANGS

    def _listen(self, pipe: Connection) -> None:
        """Until the process ends, or one of its cameras hangs."""
        with suppress(EOFError, OSError):
            while self._patience > 0:
                message = pipe.recv()
                if isinstance(message, logging.LogRecord):
                    logging.getLogger(message.name).handle(message)
                elif isinstance(message, Photo):
                    with self._changed:
                        self._photos[wanted := message._replace(jpeg=b"")] = message.jpeg
                        self._asked.discard(wanted)
                        self._changed.notify_all()
                else:
                    self._patience = 0 if message.trouble == HANGS else FROZEN_SECONDS
                    self._last[message.camera] = message
                    self._hear(message)


def shares(cameras: Cameras) -> list[Cameras]:
    """The cameras of each process."""
    count = min(len(cameras), max(2, math.ceil(len(cameras) / CAMERAS_TO_A_PROCESS)))
    return [cameras[first::count] for first in range(count)]


def _work(cameras: Cameras, folder: Path, pipe: Connection) -> None:
    """This process ends with the service, even when that is killed, and not before."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)
    tune_process()
    from detector.service.worker import work  # the tracker is loaded in these processes alone

    work(cameras, folder, pipe)  # until the service's end of the pipe closes
    os._exit(0)
