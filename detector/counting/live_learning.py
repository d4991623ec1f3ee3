"""Record a live camera as people pass, and learn it in a process that yields to the counting.

The footage lies in a file without a name, which no kill can leave behind. Run as a program, this
module is that process, and has the file as its stdin.
"""

import logging
import math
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

from detector.base.errors import PedhogError
from detector.counting.counter import CountedFrame
from detector.counting.learning import adapt_options, keep
from detector.counting.site import Camera
from detector.detection.model import Model, load_model
from detector.io.media.frames import Frames, Moment, Picture
from detector.tracking.model_check import ModelCheck
from detector.training.adapting.footage import STEP
from detector.training.adapting.options import AdaptOptions

_log = logging.getLogger(__name__)

PEOPLE, SECONDS = 15, 60.0  # It records at least so many of each, and more after a vain try.
_LONGEST = 180.0  # It records at most so many seconds, even in a crowd that never thins.
_REST = 600.0  # After a vain try it waits for so many seconds, and after the next twice as long.
_AFTERWARDS = 4.0  # So many seconds of the empty scene are kept, in which the background shows.
_LULL = 0.5  # Motion after so many still seconds is taken for another person.
_HEADER = struct.Struct("dI")  # before each frame: its time, and the bytes of its JPEG
_TURN = threading.Lock()


class LiveLearner:
    """Show it each frame with `watch`, and take up its `model` once there is one."""

    def __init__(self, camera: Camera, name: str, out: Path | None, folder: Path | None = None):
        """The model is saved as `out`. Learners that share a `folder` take turns."""
        self.camera, self._name, self._out, self._folder = camera, name, out, folder
        self.model: Model | None = None
        self.status = ""
        """What it is doing, for the camera's owner."""
        self._footage: IO[bytes] | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None
        self._is_closed, self._resumes, self._tries = False, 0.0, 0
        self._tracks = self._motions = 0
        self._seconds, self._step, self._still = 0.0, 0.0, _AFTERWARDS

    def watch(self, frame: CountedFrame, check: ModelCheck) -> None:
        is_wanted = self.camera.from_motion or check.suits is False
        if time.monotonic() < self._resumes or not (self._footage or is_wanted):
            return
        try:
            self._record(frame, check.is_moving or frame.present[None] > 0)
        except OSError as error:
            self._rest(f"Its footage cannot be kept: {error.strerror}.")
            return
        fullness = min(max(self._tracks, self._motions) / PEOPLE, self._seconds / SECONDS)
        if fullness < 1 + self._tries and self._seconds < _LONGEST:
            return
        if check.suits and not is_wanted:  # the first few people have misled it
            self._drop_footage()
            self.status = ""
        else:
            self._resumes = math.inf
            self._thread = threading.Thread(target=self._learn, daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._is_closed = True
        if self._thread and (process := self._process):
            process.kill()
            self._thread.join()
        self._drop_footage()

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

    def _learn(self) -> None:
        try:
            with FileLock(self._folder / "turn") if self._folder else _TURN:
                model = self._learned()
        except Exception as error:  # no failure of learning may cost the counts
            self._rest(str(error))
            return
        if not model.geometry:
            self._rest(model.training["adapted"]["reason"])
            return
        self._drop_footage()
        if self._out:
            keep(model, self._out, self._name)
        self.model = model
        self._say("It has learned this view.")

    def _learned(self) -> Model:
        assert self._footage
        self._footage.seek(0)
        self._say("It is learning this view, and counts meanwhile.")
        options = adapt_options(self.camera).model_dump_json(include={"from_motion", "ignore"})
        with tempfile.TemporaryDirectory(prefix="pedhog-", dir=self._folder) as folder:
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
        self._drop_footage()
        self._say(f"It will try to learn again later. {why}")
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
    try:
        learn_camera(footage, given, None).save(Path(folder, "model.npz"))
    except PedhogError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
