"""`learn = true`: record people as they pass, and adapt the model to that in the background."""

import logging
import math
import os
import queue
import shutil
import tempfile
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from detector.base.errors import PedhogError
from detector.base.files.atomic import atomic_path
from detector.counting.census import Tally
from detector.counting.site import Camera
from detector.io.media.frames import Moment
from detector.io.media.video_writer import write_video
from detector.service.processes import SPAWN, Lesson, follow_parent, shield_children

_log = logging.getLogger(__name__)

PEOPLE, SECONDS = 15, 60.0
"""A lesson has at least so many of each. After one that taught nothing, it needs more."""
_REST = 600.0  # seconds after such a lesson; each further one doubles it
_THUMBNAIL, _CHANGE, _MOVING = (64, 48), 20, 0.005  # pixels, grey levels, and a share of them
_LONGEST = 600.0  # seconds; a crowd that never thins is also a lesson
_AFTERWARDS = 4.0  # seconds of the empty scene, in which tracks end and the background shows
_LULL = 0.5  # seconds between two stirs
_LEAST_STEP = 0.07  # seconds between the frames that are kept


class LessonRecorder:
    """Writes a video of the times in which somebody is there, and hands it in when it is full."""

    def __init__(self, camera: Camera, folder: Path, hand_in: Callable[[Lesson], None]) -> None:
        name = str(camera.name)
        self._lesson = Lesson(name, folder / f"{zlib.crc32(name.encode()):08x}.mp4")
        self._hand_in, self._video = hand_in, ExitStack()
        self._add: Callable[..., None] | None = None
        self._begins_at, self._failures = 0.0, 0
        self._thumbnail: np.ndarray | None = None
        self._frames = self._tracks = self._stirs = 0
        self._seconds = self._step = 0.0
        self._empty = _AFTERWARDS

    def begin_again(self) -> None:
        self._begins_at = time.monotonic() + _REST * 2**self._failures
        self._failures += 1

    def write(self, tally: Tally) -> None:
        if time.monotonic() < self._begins_at:
            return
        # From above, the starting model may see nobody. Each stir then stands for a person.
        is_busy = self._has_moved(tally) or tally.present[None] > 0
        self._stirs += is_busy and self._empty > _LULL
        self._empty = 0.0 if is_busy else self._empty + tally.observed
        if self._empty >= _AFTERWARDS:
            return
        self._tracks, self._step = self._tracks + tally.newcomers, self._step + tally.observed
        try:
            if self._step >= _LEAST_STEP:
                self._record(tally)
        except PedhogError as error:  # counting goes on
            _log.warning(f"{self._lesson.camera}: it cannot learn until the next start: {error}")
            self._begins_at = math.inf
            with suppress(PedhogError):
                self._video.__exit__(type(error), error, None)

    def _has_moved(self, tally: Tally) -> bool:
        assert tally.picture
        small = cv2.resize(tally.picture.luma, _THUMBNAIL, interpolation=cv2.INTER_AREA)
        before, self._thumbnail = self._thumbnail, small
        return before is not None and bool(np.mean(cv2.absdiff(small, before) > _CHANGE) > _MOVING)

    def _record(self, tally: Tally) -> None:
        assert tally.picture
        self._add = self._add or self._video.enter_context(write_video(self._lesson.video))
        self._seconds += self._step
        self._add(Moment(self._frames, self._seconds, self._step), tally.picture.rgb)
        self._frames, self._step = self._frames + 1, 0.0
        fullness = min(max(self._tracks, self._stirs) / PEOPLE, self._seconds / SECONDS)
        if fullness >= 1 + self._failures or self._seconds > _LONGEST:
            self._video.close()
            self._frames = self._tracks = self._stirs = 0
            self._add, self._seconds, self._begins_at = None, 0.0, math.inf
            self._hand_in(self._lesson)


class Learner:
    """Takes one lesson at a time, each in a process that yields to the cameras."""

    def __init__(
        self, folder: Path, tell: Callable[[str, str], None], done: Callable[[Lesson], None]
    ) -> None:
        self._folder, self._tell, self._done = folder, tell, done
        self._waiting: queue.SimpleQueue[tuple[Camera, Lesson] | None] = queue.SimpleQueue()
        self._process: BaseProcess | None = None
        self._is_over = False

    def __enter__(self) -> Self:
        shutil.rmtree(self._folder, ignore_errors=True)  # what a kill has left
        threading.Thread(target=self._take_lessons, daemon=True).start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._is_over = True
        self._waiting.put(None)
        if self._process:
            self._process.kill()
            self._process.join()
        shutil.rmtree(self._folder, ignore_errors=True)

    def add(self, camera: Camera, lesson: Lesson) -> None:
        self._waiting.put((camera, lesson))

    def _take_lessons(self) -> None:
        shield_children()
        while (waiting := self._waiting.get()) and not self._is_over:
            camera, lesson = waiting
            self._say(lesson, "It is learning this camera's people, and counts meanwhile.")
            why = self._adapt(camera, lesson.video)
            lesson.video.unlink(missing_ok=True)
            if why is None:
                self._say(lesson, f"It has learned its people, and saved {camera.model}.")
            elif not self._is_over:
                self._say(lesson, f"It will try to learn again later. {why}")
            self._done(lesson)

    def _adapt(self, camera: Camera, video: Path) -> str | None:
        """Why nothing was learned, if so."""
        ours, theirs = SPAWN.Pipe(duplex=False)
        # All that the process writes lies in this folder, since a kill lets it remove nothing.
        learned = video.with_suffix(".work") / "model.npz"
        process = SPAWN.Process(target=_learn, args=(camera, video, learned, theirs), daemon=True)
        try:
            with theirs:
                learned.parent.mkdir(0o700)
                process.start()
            self._process = process
            if (why := ours.recv()) is None:
                with atomic_path(str(camera.model)) as scratch:
                    shutil.copyfile(learned, scratch)
            return why
        except PedhogError as error:
            return str(error)
        except (EOFError, OSError):
            return "Learning was cut short; it needs up to 2 GB of memory."
        finally:
            ours.close()
            if process.pid:
                process.join()
            shutil.rmtree(learned.parent, ignore_errors=True)

    def _say(self, lesson: Lesson, text: str) -> None:
        _log.info(f"{lesson.camera}: {text}")
        self._tell(lesson.camera, text)


def _learn(camera: Camera, video: Path, learned: Path, pipe: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(19)
    follow_parent(video.parent)
    with suppress(OSError):  # short of memory, Linux then ends this process and no other
        Path("/proc/self/oom_score_adj").write_text("1000")
    tempfile.tempdir = str(learned.parent.absolute())
    from detector.training.adapting.run import adapt

    try:
        model = adapt(video, threads=1, ignore=camera.ignore)
        facts = model.training["adapted"]
        if facts["outcome"] == "kept" or not facts["boxes"]:
            pipe.send(facts["reason"])
        else:
            model.save(learned)
            pipe.send(None)
    except PedhogError as error:
        pipe.send(str(error))
