"""One camera's worker: it runs `track`'s loop, and sends the service what was counted."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
import numpy as np

from detector.base.errors import PedhogError
from detector.base.runtime.compiling import announce_compiling
from detector.base.shapes import Line
from detector.counting.counter import CountedFrame, SourceCounter
from detector.counting.doubt import DoubtWatch, Memory
from detector.counting.events import Event
from detector.counting.live_learning import LiveLearner
from detector.counting.passings import Sight
from detector.counting.report.pictures import jpeg
from detector.counting.site import Camera
from detector.counting.track import TrackingRun
from detector.io.media.frames import Gap
from detector.io.media.inputs import without_password
from detector.io.records.record import DOUBTS, Failure
from detector.pictures.overlay import BOX_COLOUR
from detector.service.clock import Pauses
from detector.service.messages import HANGS, Answer, Film, Photo, Request, Shot, Update, Word
from detector.service.store.database import Place
from detector.service.store.store import Item, Observed, Stopped

_log = logging.getLogger(__name__)

_UPDATE_SECONDS = 0.5  # without an event, the service gets an update after so many seconds
_SILENT_SECONDS = 15.0  # a camera is not observed once no frame was tracked for so long,
HUNG_SECONDS = 300.0  # and hangs after so long, since compiling may take minutes
_LATEST = 1.0  # a file that falls behind the clock by up to so many seconds catches up
_LONGEST_WAIT = 15.0  # seconds from the arrival of a live frame until it is counted
_WIDEST_PHOTO = 1280  # the page's picture is at most so many pixels wide
_SHOT_PIXELS, _SHOT_SECONDS = 640, 0.09  # a shot's longer side at most, and the least time between
_TRACKING = "pedhog-worker"


def work(cameras: list[tuple[Camera, Update]], folder: Path, pipe: Connection) -> None:
    """A thread for each camera. This one takes the service's requests, and keeps it up to date."""
    sending = threading.Lock()

    def send(message: object) -> None:
        with sending, suppress(OSError):  # the service is gone, and we follow it
            pipe.send(message)

    logging.getLogger("detector").setLevel(logging.INFO)
    logging.getLogger("detector").addHandler(_Forwarder(send))
    announce_compiling(lambda: _log.info("Compiling for this processor, which is done only once."))
    workers = {camera.name: Worker(camera, folder, send, last) for camera, last in cameras}
    for worker in workers.values():
        threading.Thread(target=worker.keep_running, name=_TRACKING, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            for worker in workers.values():
                worker.update()
            due = time.monotonic() + _UPDATE_SECONDS
            while (left := due - time.monotonic()) > 0 and pipe.poll(left):
                request = pipe.recv()
                name = request.name if isinstance(request, Camera) else request.camera
                workers[name].answer(request)


class Worker:
    """It is its own run's output. The times that it sends are those of the monotonic clock."""

    def __init__(
        self, camera: Camera, folder: Path, send: Callable[[object], None], last: Update
    ) -> None:
        """It learns in `folder`, and goes on from the `last` update of the worker before it."""
        self._camera, self._name, self._send = camera, str(camera.name), send
        self._watch, out = DoubtWatch(), camera.own_model
        with suppress(ValueError):  # it can find all that out again
            self._watch.memory = Memory.model_validate_json(last.memory)
        self._learner = LiveLearner(camera, self._name, self._watch, out, folder) if out else None
        self._drawn_for, self._lock = last.drawn_for, threading.Lock()
        self._last: CountedFrame | None = None
        self._trouble: str | None = "starting"
        self._items: list[Item] = []
        self._frames = self._late = 0
        self._shots: list[Shot] = []
        self._films_until = self._last_shot = -math.inf
        self._lead = self._seen = time.monotonic()
        """What makes a time of the source into a monotonic one, and that of the last frame."""

    def keep_running(self) -> None:
        pauses = Pauses()
        while True:
            began = time.monotonic()
            try:
                self._run_once()
                failure = None
            except PedhogError as error:
                failure = str(error).removeprefix(f"{self._name}: ")
            except Exception as error:  # one camera's fault must not end the others
                failure = without_password(f"{type(error).__name__}: {error}")
            self._trouble = failure or self._trouble
            self.update(Stopped(self._name))
            if failure:
                _log.warning(f"{self._name}: {failure}; trying again")
            time.sleep(pauses.next() if failure else max(began + 1 - time.monotonic(), 0))

    def answer(self, request: Request) -> None:
        if isinstance(request, Photo):
            self._send(request._replace(jpeg=self._photo(request.subject)))
        elif isinstance(request, Film):
            self._films_until = request.until
        elif isinstance(request, Answer) and request.word == "lines":
            self._watch.lines_are_right(were_changed=False)
        elif isinstance(request, Answer):
            self._watch.answer(are_people={"yes": True, "no": False}.get(request.word))
        else:
            self._watch.lines_are_right(were_changed=request.shapes != self._camera.shapes)
            self._camera = request
            if self._learner:
                self._learner.camera = request

    def write(self, item: object) -> None:
        if isinstance(item, CountedFrame):
            self._count(item)
        elif isinstance(item, Gap) and item.end is None:
            self._trouble = item.reason
            self.update()
        elif isinstance(item, Event):
            self._trouble = item.reason if item.event == "gap" else self._trouble
            moment = min(self._lead + (item.time or 0), time.monotonic())
            self.update(replace(item, clock=datetime.fromtimestamp(moment, UTC)))

    def update(self, *items: Item) -> None:
        """Send what has been seen since the last time, with these items."""
        with self._lock:
            watch, counter = self._watch, self._last.counter if self._last else None
            update = Update(
                self._name,
                [*self._items, *items],
                self._present_trouble(),
                self._frames,
                self._late,
                size=counter.first_size if counter else None,
                notes=[*self._learning(), *(counter.warnings if counter else ())],
                # The counter's doubt ends with each run, while the watch's lasts.
                doubt=DOUBTS.get(watch.doubt or "") or (counter.doubt if counter else None),
                shots=self._shots,
                answers=self._answers(),
                has_learned=watch.has_learned and bool(watch.boxed),
                memory=watch.memory.model_dump_json(),
                drawn_for=self._drawn_for,
            )
            self._items, self._shots, self._frames, self._late = [], [], 0, 0
            self._send(update)

    def _run_once(self) -> None:
        camera, self._last = self._camera, None
        own = camera.model_copy(update={"online": True, "threads": camera.threads or 1})
        run = TrackingRun([own], [self], watch=self._watch, learner=self._learner)
        self._lead = time.monotonic()
        failures = [item.error for item in run.items() if isinstance(item, Failure)]
        if failures or not self._last:
            raise PedhogError(failures[0] if failures else "it has no frame")

    def _count(self, frame: CountedFrame) -> None:
        frame.counter.clock_jump = math.inf  # the service sees to a clock that leaps
        if not frame.record.clock:
            self._wait_for(frame)
        if (
            frame.counter.settings is not self._camera
            or frame.counter.first_size != self._drawn_for
        ):
            self._place_shapes(frame.counter)
        with self._lock:
            self._observe(frame)

    def _observe(self, frame: CountedFrame) -> None:
        before, self._seen = self._seen, time.monotonic()
        if clock := frame.record.clock:  # it may have waited, but longer only by a clock that leapt
            waited = time.time() - clock.timestamp()
            self._seen = max(self._seen - waited * (0 < waited < _LONGEST_WAIT), before)
            self._lead = self._seen - (frame.record.time or 0)
        self._trouble = frame.record.blind and f"the picture is {frame.record.blind}"
        if frame.observed:
            named = (("line" if isinstance(s, Line) else "zone", s.name) for s in frame.shapes)
            places = tuple(Place(self._name, *each) for each in named)
            self._items.append(Observed(places, before, self._seen, frame.doubt))
        if frame.observed and self._seen < self._films_until:
            self._film(frame)
        if self._last:
            step = (frame.record.frame or 0) - (self._last.record.frame or 0)
            self._late += max(step - self._camera.every, 0)
        self._last, self._frames = frame, self._frames + 1

    def _place_shapes(self, counter: SourceCounter) -> None:
        """The present ones, in the pixels that they were drawn for.

        A run that starts again takes them for those of its first frame, of whatever size. If that
        leaves more shapes outside, it waits for the larger picture by itself.
        """
        counter.settings = camera = self._camera
        counter.typed_shapes = shapes = camera.shapes
        sizes = filter(None, [self._drawn_for, counter.first_size])
        outside = {size: len(shapes.outside(size)) for size in sizes}
        self._drawn_for = min(outside, key=outside.__getitem__)
        if len(set(outside.values())) == 1:
            counter.first_size = self._drawn_for

    def _film(self, frame: CountedFrame) -> None:
        now = frame.record.time or 0
        if frame.picture and (seconds := abs(now - self._last_shot)) >= _SHOT_SECONDS:
            scale = min(_SHOT_PIXELS / max(frame.picture.size), 1)
            shot = jpeg(_scaled(frame.picture.rgb, scale), quality=70)
            self._shots.append(Shot(self._lead + now, min(seconds, 1), shot))
            self._last_shot = now

    def _wait_for(self, frame: CountedFrame) -> None:
        """A file stands in for a camera: it plays at its own pace, and round and round."""
        frame.counter.patience = 0  # its events need not wait to be put in order
        ahead = self._lead + frame.now - time.monotonic()
        if abs(ahead) > frame.observed + _LATEST or not self._last:
            self._lead -= ahead
        elif ahead > 0:
            time.sleep(ahead)

    def _present_trouble(self) -> str | None:
        silent = time.monotonic() - self._seen
        if self._trouble in (None, "starting") and silent > HUNG_SECONDS:
            return HANGS
        return self._trouble or ("no frame is being tracked" if silent > _SILENT_SECONDS else None)

    def _learning(self) -> list[str]:
        if self._learner:
            return [self._learner.status] if self._learner.status else []
        needs_it = self._watch.doubt in ("missed", "moved")
        return ["The site file keeps it from learning this view."] if needs_it else []

    def _answers(self) -> list[Word]:
        watch, camera, answers = self._watch, self._camera, list[Word]()
        is_stuck = not self._learner or self._learner.is_stuck
        if watch.is_unanswered and is_stuck and watch.missed and not camera.from_motion:
            answers += "yes", "no"
        if watch.memory.are_people is False:
            answers.append("again")
        if watch.memory.home and any(camera.shapes):
            answers.append("lines")
        return answers

    def _photo(self, subject: str) -> bytes:
        if subject in ("question", "learned"):
            return _sheet([*(self._watch.missed if subject == "question" else self._watch.boxed)])
        if not (frame := self._last) or frame.picture is None:
            return b""
        scale = min(_WIDEST_PHOTO / frame.record.width, 1)
        pixels = _scaled(frame.picture.rgb, scale)
        for x0, y0, x1, y1 in (scale * frame.record.found.boxes).round().astype(int).tolist():
            cv2.rectangle(pixels, (x0, y0), (x1, y1), BOX_COLOUR, 1 + pixels.shape[1] // 500)
        return jpeg(pixels, quality=75)


def _sheet(sights: list[Sight]) -> bytes:
    """Up to three side by side, or two such rows."""
    squares = [np.pad(s.square, ((2, 2), (2, 2), (0, 0)), constant_values=255) for s in sights]
    rows = [squares[:3], squares[3:]] if len(squares) == 6 else [squares[-3:]]
    return jpeg(np.vstack([np.hstack(row) for row in rows])) if squares else b""


def _scaled(pixels: np.ndarray, scale: float) -> np.ndarray:
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


class _Forwarder(logging.Handler):
    """The service's process does the logging. A run that starts again need not repeat itself."""

    def __init__(self, send: Callable[[object], None]) -> None:
        super().__init__()
        self._send = send
        self._said: deque[str] = deque(maxlen=20)

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.threadName == _TRACKING:
            if text in self._said:
                return
            self._said.append(text)
        self._send(logging.LogRecord(record.name, record.levelno, "", 0, text, None, None))
