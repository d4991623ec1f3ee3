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
from detector.service.messages import Answer, Photo, Update
from detector.service.mqtt import Mqtt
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
        self._heard: queue.SimpleQueue[Update] = queue.SimpleQueue()
        self._folder = folder = companion(state.store.path, "learn")
        cameras = [(each, state.cameras[name].last) for name, each in state.site.cameras.items()]
        self._processes = [WorkerProcess(each, folder, self._heard.put) for each in shares(cameras)]
        self._process_of = {name: each for each in self._processes for name in each.cameras}
        self.checks = Checks(state, lambda film: self._process_of[film.camera].send(film))
        self.app = web_app(state, self.checks, self._photo, self._reshape, self._answer)
        self._editing = threading.Lock()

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

    def _photo(self, wanted: Photo) -> bytes:
        return self._process_of[wanted.camera].photo(wanted)

    def _answer(self, answer: Answer) -> None:
        if answer.word not in self.state.cameras[answer.camera].last.answers:
            raise OptionError("That question is no longer open.")
        self._process_of[answer.camera].send(answer)

    def _reshape(self, name: str, drawing: Drawing) -> None:
        with self._editing:
            size = self.state.cameras[name].size
            site = save_drawing(self._path, self.state.site, name, drawing, size)
            self._process_of[name].send(site.cameras[name])
            areas, inside = self.state.site.occupancy, dict(self.state.occupancy)
            self.state.use(site)
            for area, people in inside.items():  # a line that is renamed starts a new history
                if site.occupancy[area] != areas[area]:
                    self.state.correct(area, people)
        _log.info(f"{name}: its shapes were changed on the page.")

    def _pass_on(self) -> None:
        """All that has come, so that a slow disk makes fewer commits and no backlog."""
        heard = []
        with suppress(queue.Empty):
            heard.append(self._heard.get(timeout=0.5))
        heard += [self._heard.get() for _ in range(self._heard.qsize())]
        self.state.add(heard)
        self.checks.add(heard)
