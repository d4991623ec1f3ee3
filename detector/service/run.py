"""Start the parts of `pedhog serve`, and pass the cameras' updates on until it is stopped."""

import logging
import queue
import shutil
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from detector.base.errors import OptionError, PedhogError
from detector.counting.site import read_site
from detector.io.records.file import companion
from detector.service.checking import Checks
from detector.service.clock import local_timezone
from detector.service.mqtt import Mqtt
from detector.service.processes import Answer, DrawnFor, Notice, Update
from detector.service.state import SiteState
from detector.service.store.store import Store
from detector.service.supervisor import WorkerProcess, shares
from detector.service.web.editing import Drawing, save_drawing
from detector.service.web.routes import web_app
from detector.service.web.server import listen, listening_address, web_server

_log = logging.getLogger(__name__)


def serve(path: Path, stop: threading.Event) -> None:
    """Whatever is wrong with the site file, the store's owner or the port is refused at once."""
    site = read_site(path)
    try:
        address, timezone = listening_address(site.web), site.timezone or local_timezone()
        mqtt = Mqtt(site.mqtt.url, site.mqtt.prefix, site.cameras) if site.mqtt else None
        if any(each.is_stdin for camera in site.cameras.values() for each in camera.footage()):
            raise OptionError("a camera's source cannot be stdin, since it may be opened again")
    except OptionError as error:
        raise OptionError(f"{path}: {error}") from None
    with ExitStack() as stack:
        store = stack.enter_context(Store(site.store, timezone))
        listener = stack.enter_context(listen(*address))
        service = Service(path, SiteState(site, store, mqtt))
        if mqtt:
            stack.enter_context(mqtt)
        stack.enter_context(web_server(service.app, listener))
        host, port = listener.getsockname()[:2]
        page = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        _log.info(f"Counting into {site.store}. The page is at {page} until Ctrl-C.")
        service.run(stop)
    if lost := store.unsaved:
        why = store.trouble or f"{site.store}: it could not be written for a while"
        raise PedhogError(f"{why}; {lost:,} {'event was' if lost == 1 else 'events were'} lost")


class Service:
    def __init__(self, path: Path, state: SiteState) -> None:
        self.state, self._path = state, path
        self._heard: queue.SimpleQueue[Update | Notice] = queue.SimpleQueue()
        self._folder = folder = companion(state.store.path, "learn")
        cameras = list(state.site.cameras.values())
        self._processes = [
            WorkerProcess(each, folder, self._heard.put, state.recall) for each in shares(cameras)
        ]
        self._process_of = {name: each for each in self._processes for name in each.cameras}
        self.checks = Checks(state, lambda film: self._process_of[film.camera].send(film))
        self.app = web_app(state, self.checks, self._photo, self._reshape, self._answer)
        self._editing = threading.Lock()
        self._drawn_for: dict[str, tuple[int, int]] = {}

    def run(self, stop: threading.Event) -> None:
        with ExitStack() as stack:
            shutil.rmtree(self._folder, ignore_errors=True)  # what a power cut has left
            stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
            stack.callback(self.checks.delete)
            for process in self._processes:
                stack.enter_context(process)
            while not stop.is_set():
                self._pass_on()
        self._pass_on()

    def _photo(self, name: str) -> bytes:
        return self._process_of[name].photo(name)

    def _answer(self, answer: Answer) -> None:
        self.state.answer(answer)
        self._process_of[answer.camera].send(answer)

    def _reshape(self, name: str, drawing: Drawing) -> None:
        with self._editing:
            size = self.state.cameras[name].size
            site = save_drawing(self._path, self.state.site, name, drawing, size)
            self._process_of[name].send(site.cameras[name])
            areas, inside = self.state.site.occupancy, dict(self.state.occupancy)
            self.state.use(site)
            for area, people in inside.items():  # a line that is renamed starts a new history
                if people is not None and site.occupancy[area] != areas[area]:
                    self.state.correct(area, people)
        _log.info(f"{name}: its shapes were changed on the page.")

    def _pass_on(self) -> None:
        """All that has come, so that a slow disk makes fewer commits and no backlog."""
        sent = []
        with suppress(queue.Empty):
            sent.append(self._heard.get(timeout=0.5))
        sent += [self._heard.get() for _ in range(self._heard.qsize())]
        heard = [each for each in sent if isinstance(each, Update)]
        for notice in (each for each in sent if isinstance(each, Notice)):
            self.state.remember(notice)
        self.state.add(heard)
        self.checks.add(heard)
        for each in heard:
            if each.size and each.size != self._drawn_for.setdefault(each.camera, each.size):
                self._keep_scale(each.camera, each.size)

    def _keep_scale(self, name: str, size: tuple[int, int]) -> None:
        """A worker that starts again takes pixels for those of its first frame, of whatever size.

        If that leaves more shapes outside, it waits for the larger picture by itself.
        """
        shapes, before = self.state.site.cameras[name].shapes, self._drawn_for[name]
        outside, outside_before = len(shapes.outside(size)), len(shapes.outside(before))
        if outside < outside_before:
            self._drawn_for[name] = size
        elif outside == outside_before:
            self._process_of[name].send(DrawnFor(name, before))
