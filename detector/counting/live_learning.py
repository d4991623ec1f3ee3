"""Record a live camera as people pass, and learn it in a process that yields to the counting.

The footage lies in a file without a name, which no kill can leave behind. Run as a program, this
module is that process, and has the file as its stdin.
"""

import logging
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from filelock import FileLock

from detector.base import defaults
from detector.base.errors import PedhogError
from detector.counting.counter import CountedFrame
from detector.counting.doubt import DoubtWatch
from detector.counting.learning import adapt_options, keep
from detector.counting.site import Camera
from detector.detection.model import Model, load_model
from detector.io.media.frames import Frames, Moment, Picture
from detector.tracking.tracker import SourceTracker
from detector.training.adapting.footage import STEP
from detector.training.adapting.options import AdaptOptions

_log = logging.getLogger(__name__)

PEOPLE, SECONDS = 15, 60.0  # It records at least so many of each, and more after a vain try.
_LONGEST = 180.0  # It records at most so many seconds, even in a crowd that never thins.
_REST = 600.0  # After a try it waits for so many seconds, and after the next twice as long.
_AFTERWARDS = 4.0  # So many seconds of the empty scene are kept, in which the background shows.
_LULL = 0.5  # Motion after so many still seconds is taken for another person.
_HEADER = struct.Struct("dI")  # before each frame: its time, and the bytes of its JPEG
_TURN = threading.Lock()


class LiveLearner:
    """Let it `see` each frame, and take up its `model` once there is one."""

    def __init__(
        self,
        camera: Camera,
        name: str,
        watch: DoubtWatch,
        out: Path | None,
        folder: Path | None = None,
    ) -> None:
        """The model is saved as `out`. Learners that share a `folder` take turns."""
        self.camera, self._name, self._out, self._folder = camera, name, out, folder
        self.model: Model | None = None
        self.status = ""
        """What it is doing, for the camera's owner."""
        self.is_stuck = False
        """Whether its last try has confirmed no people."""
        self._watch, self._moves, self._from_motion = watch, watch.moves, False
        self._was_missing = False
        self._footage: IO[bytes] | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None
        self._is_closed, self._resumes, self._tries = False, 0.0, 0
        self._tracks = self._motions = 0
        self._seconds, self._step, self._still = 0.0, 0.0, _AFTERWARDS

    def see(self, frame: CountedFrame, tracker: SourceTracker) -> None:
        model, watch = tracker.setup.model, self._watch
        # Somebody's own model of another kind is never replaced.
        is_ours = defaults.is_people(model.label) and (model.geometry or self.camera.has_to_learn)
        if not is_ours or self._is_busy(model) or watch.doubt == "fogged":
            return
        may_help = not model.geometry and (self._from_motion or tracker.check.suits is False)
        is_wanted = may_help or watch.memory.is_missing
        if not (self._footage or is_wanted or watch.needs_model):
            self._tries, self.status, self.is_stuck = 0, "", False
            return
        if not self._is_full:
            try:
                self._record(frame, tracker.check.is_moving or frame.present[None] > 0)
            except OSError as error:
                self._rest(f"Its footage cannot be kept: {error.strerror}.")
        elif is_wanted or (model.geometry and watch.needs_model):
            self._thread = threading.Thread(target=self._learn, args=[model], daemon=True)
            self._thread.start()
        else:  # the model suits after all
            self._drop_footage()
            watch.memory.is_stale = False

    def close(self) -> None:
        self._is_closed = True
        if self._thread and (process := self._process):
            process.kill()
            self._thread.join()
        self._drop_footage()

    def _is_busy(self, model: Model) -> bool:
        """Whether it learns or rests. A move of the camera, or its owner's yes, ends a rest,
        and a new doubt shortens it.
        """
        if self._thread and self._thread.is_alive():
            return True
        was_moved, self._moves = self._watch.moves != self._moves, self._watch.moves
        was_from_motion = model.training.get("adapted", {}).get("outcome") == "new"
        from_motion = self.camera.from_motion or self._watch.memory.are_people or was_from_motion
        if was_moved or (from_motion and not self._from_motion):
            self._resumes, self._tries, self.is_stuck = 0.0, 0, False
        if self._watch.memory.is_missing and not self._was_missing:
            self._resumes, self._tries = min(self._resumes, time.monotonic() + _REST), 0
        self._was_missing = self._watch.memory.is_missing
        self._from_motion, is_resting = bool(from_motion), time.monotonic() < self._resumes
        # A vain try's footage waits for the owner's answer, but no longer than the rest.
        if was_moved or (self._resumes and not (is_resting and self._watch.is_unanswered)):
            self._drop_footage()
        self._resumes *= is_resting
        return is_resting

    @property
    def _wanted(self) -> tuple[int, float]:
        """How many people it waits for, and for how many seconds of them."""
        return PEOPLE * (1 + self._tries), min(SECONDS * (1 + self._tries), _LONGEST)

    @property
    def _is_full(self) -> bool:
        people, seconds = self._wanted
        has_people = max(self._tracks, self._motions) >= people
        return self._seconds >= (seconds if has_people else _LONGEST)

    def _record(self, frame: CountedFrame, is_busy: bool) -> None:
        if not self._footage:
            if self._folder:
                self._folder.mkdir(0o700, exist_ok=True)
            self._footage = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            self._say("It will learn this view once enough people have passed.")
        # From above, the model may see nobody. Each new motion then stands for a person.
        self._motions += is_busy and self._still > _LULL
        self._still = 0.0 if is_busy else self._still + frame.observed
        if self._still >= _AFTERWARDS or not frame.picture or frame.record.blind:
            return
        self._tracks, self._step = self._tracks + frame.newcomers, self._step + frame.observed
        if self._step > STEP:
            self._seconds, self._step = self._seconds + self._step, 0.0
            jpeg = cv2.imencode(".jpg", cv2.cvtColor(frame.picture.rgb, cv2.COLOR_RGB2BGR))[1]
            self._footage.write(_HEADER.pack(self._seconds, len(jpeg)) + jpeg.tobytes())
            people, seconds = self._wanted
            self.status = (
                "It will learn this view once enough people have passed. It has seen "
                f"{min(max(self._tracks, self._motions), people)} of {people}, "
                f"in {min(self._seconds, seconds):.0f} of {seconds:.0f} s of motion."
            )

    def _learn(self, old: Model) -> None:
        watch = self._watch
        # A model that still fits its view is the one to better.
        goes_on = old.geometry and not (watch.needs_model or self._from_motion)
        try:
            with FileLock(self._folder / "turn") if self._folder else _TURN:
                model = self._learned(old if goes_on else None)
        except Exception as error:  # no failure of learning may cost the counts
            self._rest(str(error))
            return
        facts = model.training["adapted"]
        if watch.moves != self._moves:
            return
        if model.geometry and facts["outcome"] != "kept":
            self._take(model, "It has learned this view.")
        elif old.geometry and watch.needs_model and facts["boxes"]:
            self._take(load_model(), "The bundled model suits this view.")
        else:
            watch.memory.is_stale &= bool(old.geometry)
            self.is_stuck = True
            self._rest("" if facts["boxes"] else "Too few people could be confirmed in clear view.")

    def _take(self, model: Model, status: str) -> None:
        self._drop_footage()
        if self._out:
            with suppress(OSError):
                self._out.replace(self._out.with_name(f"{self._out.name}.old"))
            if model.geometry:
                keep(model, self._out, self._name)
        self.model, self.is_stuck = model, False
        self._pause(status)

    def _learned(self, start: Model | None) -> Model:
        assert self._footage
        self._footage.seek(0)
        self._say("It is learning this view, and counts meanwhile.")
        asked = adapt_options(self.camera).model_copy(update={"from_motion": self._from_motion})
        options = asked.model_dump_json(include={"from_motion", "ignore"})
        with tempfile.TemporaryDirectory(prefix="pedhog-", dir=self._folder) as folder:
            if start:
                start.save(Path(folder, "start.npz"))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, folder, options],
                stdin=self._footage,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for this process, which then ends that one
            )
            why = self._process.communicate()[1].decode(errors="replace").splitlines()[-1:]
            if self._process.returncode:
                raise PedhogError(why[0] if why else "It was cut short; it needs up to 2 GB.")
            return load_model(Path(folder, "model.npz"))

    def _rest(self, why: str) -> None:
        if not (self.is_stuck and self._watch.is_unanswered):
            self._drop_footage()
        self._pause(f"It will try to learn again later. {why}".strip())

    def _pause(self, status: str) -> None:
        self._say(status)
        self._resumes, self._tries = time.monotonic() + _REST * 2**self._tries, self._tries + 1

    def _drop_footage(self) -> None:
        footage, self._footage, self._process = self._footage, None, None
        self._tracks, self._motions, self._seconds = 0, 0, 0.0
        if footage:
            with suppress(OSError):  # a full disk fails once more
                footage.close()

    def _say(self, status: str) -> None:
        self.status = status
        if not self._is_closed:
            _log.info(f"{self._name}: {status}")


def _recorded_frames(footage: IO[bytes]) -> Frames:
    while header := footage.read(_HEADER.size):
        seconds, size = _HEADER.unpack(header)
        pixels = cv2.imdecode(np.frombuffer(footage.read(size), np.uint8), cv2.IMREAD_COLOR)
        assert pixels is not None
        yield Moment(0, seconds, STEP), Picture(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))


def _follow_parent(folder: str) -> None:
    """Once nobody reads stdout, the parent has been killed, and cannot remove the frames."""
    with suppress(OSError):
        while os.write(1, b"."):
            time.sleep(0.2)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _main(folder: str, options: str) -> None:
    threading.Thread(target=_follow_parent, args=[folder], daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(19)
    with suppress(OSError):  # short of memory, Linux then ends this process and no other
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.umask(0o077)
    tempfile.tempdir = folder
    from detector.training.adapting.run import learn_camera

    footage = [("its footage", _recorded_frames(sys.stdin.buffer))]
    given = AdaptOptions.model_validate_json(options).model_copy(update={"threads": 1})
    if (start := Path(folder, "start.npz")).exists():
        given = given.model_copy(update={"model": start})
    try:
        learn_camera(footage, given, None).save(Path(folder, "model.npz"))
    except PedhogError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
