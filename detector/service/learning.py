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
from detector.counting.counter import CountedFrame
from detector.counting.site import Camera
from detector.io.media.frames import Moment
from detector.io.media.video_writer import write_video
from detector.service.processes import SPAWN, Clip, follow_parent, shield_children

_log = logging.getLogger(__name__)

PEOPLE, SECONDS = 15, 60.0
"""A clip has at least so many of each. After one that taught nothing, it needs more."""
_REST = 600.0  # recording waits for so many seconds after such a clip, and then twice as long
# Something moves if, at this size in pixels, so many grey levels change in this share of them.
_THUMBNAIL, _CHANGE, _MOVING = (64, 48), 20, 0.005
_LONGEST = 600.0  # a clip ends after so many seconds, even in a crowd that never thins
_AFTERWARDS = 4.0  # so many seconds of the empty scene are kept, in which the background shows
_LULL = 0.5  # motion after so many still seconds is taken for another person
_LEAST_STEP = 0.07  # the frames that are kept lie at least so many seconds apart


class ClipRecorder:
    """Writes a video of the times in which somebody is there, and hands it in when it is full."""

    def __init__(self, camera: Camera, folder: Path, hand_in: Callable[[Clip], None]) -> None:
        name = str(camera.name)
        self._clip = Clip(name, folder / f"{zlib.crc32(name.encode()):08x}.mp4")
        self._hand_in, self._video = hand_in, ExitStack()
        self._add: Callable[..., None] | None = None
        self._begins_at, self._failures = 0.0, 0
        self._thumbnail: np.ndarray | None = None
        self._frames = self._tracks = self._motions = 0
        self._seconds = self._step = 0.0
        self._empty = _AFTERWARDS

    def begin_again(self) -> None:
        self._begins_at = time.monotonic() + _REST * 2**self._failures
        self._failures += 1

    def write(self, frame: CountedFrame) -> None:
        if time.monotonic() < self._begins_at:
            return
        # From above, the starting model may see nobody. Each new motion then stands for a person.
        is_busy = self._has_moved(frame) or frame.present[None] > 0
        self._motions += is_busy and self._empty > _LULL
        self._empty = 0.0 if is_busy else self._empty + frame.observed
        if self._empty >= _AFTERWARDS:
            return
        self._tracks, self._step = self._tracks + frame.newcomers, self._step + frame.observed
        try:
            if self._step >= _LEAST_STEP:
                self._record(frame)
        except PedhogError as error:  # counting goes on
            _log.warning(f"{self._clip.camera}: it cannot learn until the next start: {error}")
            self._begins_at = math.inf
            with suppress(PedhogError):
                self._video.__exit__(type(error), error, None)

    def _has_moved(self, frame: CountedFrame) -> bool:
        assert frame.picture
        small = cv2.resize(frame.picture.luma, _THUMBNAIL, interpolation=cv2.INTER_AREA)
        before, self._thumbnail = self._thumbnail, small
        return before is not None and bool(np.mean(cv2.absdiff(small, before) > _CHANGE) > _MOVING)

    def _record(self, frame: CountedFrame) -> None:
        assert frame.picture
        self._add = self._add or self._video.enter_context(write_video(self._clip.video))
        self._seconds += self._step
        self._add(Moment(self._frames, self._seconds, self._step), frame.picture.rgb)
        self._frames, self._step = self._frames + 1, 0.0
        fullness = min(max(self._tracks, self._motions) / PEOPLE, self._seconds / SECONDS)
        if fullness >= 1 + self._failures or self._seconds > _LONGEST:
            self._video.close()
            self._frames = self._tracks = self._motions = 0
            self._add, self._seconds, self._begins_at = None, 0.0, math.inf
            self._hand_in(self._clip)


class Adapter:
    """Takes one clip at a time, each in a process that yields to the cameras."""

    def __init__(
        self, folder: Path, tell: Callable[[str, str], None], done: Callable[[Clip], None]
    ) -> None:
        self._folder, self._tell, self._done = folder, tell, done
        self._waiting: queue.SimpleQueue[tuple[Camera, Clip] | None] = queue.SimpleQueue()
        self._process: BaseProcess | None = None
        self._is_over = False

    def __enter__(self) -> Self:
        shutil.rmtree(self._folder, ignore_errors=True)  # what a kill has left
        threading.Thread(target=self._take_clips, daemon=True).start()
        return self

    def __exit__(self, *failure: object) -> None:
        self._is_over = True
        self._waiting.put(None)
        if self._process:
            self._process.kill()
            self._process.join()
        shutil.rmtree(self._folder, ignore_errors=True)

    def add(self, camera: Camera, clip: Clip) -> None:
        self._waiting.put((camera, clip))

    def _take_clips(self) -> None:
        shield_children()
        while (waiting := self._waiting.get()) and not self._is_over:
            camera, clip = waiting
            self._say(clip, "It is learning this camera's people, and counts meanwhile.")
            why = self._adapt(camera, clip.video)
            clip.video.unlink(missing_ok=True)
            if why is None:
                self._say(clip, f"It has learned its people, and saved {camera.model}.")
            elif not self._is_over:
                self._say(clip, f"It will try to learn again later. {why}")
            self._done(clip)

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

    def _say(self, clip: Clip, text: str) -> None:
        _log.info(f"{clip.camera}: {text}")
        self._tell(clip.camera, text)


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
