"""Speed beside an earlier release, which takes turns with this checkout.

    pip install --no-deps --target OLD git+URL@COMMIT
    python benchmarks/release.py DATA OLD [--only PART...]

The parts are frame, busy, own, slow, empty, photo and first. Both releases detect people from
96 px, and track them from their default height. Needs Linux.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from common import MIN_HEIGHT, PEDHOG, PRESETS, parser, table
from video import repeat

from detector.io.media.frames import Moment
from detector.io.media.images import read_image
from detector.io.media.video_writer import write_video

TURNS = 3
_BUSY = "video/tud-stadtmitte", "video/mot20-01", "cameras/plaza", "cameras/hall"
_DETECT = [*PEDHOG, "detect", "--min-height", MIN_HEIGHT]
_SCAN = f"""
import sys, time, detector
from detector.io.media.images import read_image
finders = dict()
for line in sys.stdin:
    preset, path = line.strip().split(" ", 1)
    if preset not in finders:
        finders[preset] = detector.Detector(preset=preset, min_height={MIN_HEIGHT}, threads=1)
    image, began = read_image(path), time.perf_counter()
    finders[preset].detect(image)
    print(1e3 * (time.perf_counter() - began))
"""
Row = tuple[str, float, float]


class Comparison:
    """Each part yields its name, and the times of the reference and of this checkout."""

    def __init__(self, data: Path, old: Path, scratch: Path) -> None:
        self.data, self.scratch = data.absolute(), scratch
        self.old, self.new = os.environ | {"PYTHONPATH": str(old.absolute())}, dict(os.environ)
        self.photos = sorted((self.data / "tud-stadtmitte/img1").iterdir())

    def frame(self) -> Iterator[Row]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with ExitStack() as stack:
            command = [sys.executable, "-Pu", "-c", _SCAN]
            both = [
                stack.enter_context(subprocess.Popen(command, env=env, **pipes))
                for env in (self.old, self.new)
            ]
            for preset in PRESETS:
                times: list[list[float]] = [[], []]
                for photo in self.photos:
                    for process, taken in zip(both, times, strict=True):
                        print(preset, photo, file=process.stdin)
                        taken.append(float(process.stdout.readline()))
                yield (
                    f"A TUD frame, `{preset}` from {MIN_HEIGHT} px, ms",
                    *map(statistics.median, times),
                )

    def busy(self) -> Iterator[Row]:
        times = np.sum([self._tracking(video) for video in _BUSY], axis=0)
        yield "`track --online` on four busy videos, CPU s", *times

    def own(self) -> Iterator[Row]:
        times = np.sum([self._tracking(video, adapted=True) for video in _BUSY], axis=0)
        yield "The same with each camera's own model", *times

    def slow(self) -> Iterator[Row]:
        yield "The same on PETS, at 7 frames a second", *self._tracking("video/pets09-s2l1")

    def _tracking(self, folder: str, adapted: bool = False) -> list[float]:
        video, runs = self.data / folder / "video.mp4", []
        for number, env in enumerate((self.old, self.new)):
            command = [*PEDHOG, "track", video, "--online", "--threads", 1]
            model = self.scratch / f"{video.parent.name}-{number}.npz"
            if adapted:
                with suppress(subprocess.CalledProcessError):  # 1.1.0 cannot learn a dense crowd
                    _seconds([*PEDHOG, "adapt", video, "--out", model], env)
                    command += ["--model", model]
            runs.append((command, env))
        return self._medians(_cpu_seconds, runs, warm_up=["--end", 2])

    def empty(self) -> Iterator[Row]:
        """A minute of a still scene with a sensor's noise."""
        scene = np.tile(read_image(self.photos[0])[:120], (9, 3, 1)).astype(np.int16)
        dice, clip, video = np.random.default_rng(0), *(self.scratch / f"{n}.mp4" for n in "ab")
        with write_video(clip, 2) as add:
            for index in range(50):
                noisy = scene + dice.integers(-4, 5, (1080, 1920, 1), np.int16)
                add(Moment(index, index / 25, 1 / 25), noisy.clip(0, 255).astype(np.uint8))
        repeat(clip, video, 1500)
        command = [*PEDHOG, "track", video, "--online", "--threads", 1]
        runs = [(command, env) for env in (self.old, self.new)]
        yield "The same on an empty 1080p scene", *self._medians(_cpu_seconds, runs)

    def photo(self) -> Iterator[Row]:
        runs = [([*_DETECT, self.photos[0]], env) for env in (self.old, self.new)]
        yield (
            f"One photo from the shell, from {MIN_HEIGHT} px, s",
            *self._medians(_seconds, runs, 9),
        )

    def first(self) -> Iterator[Row]:
        def cold(command: list[object], env: dict[str, str]) -> float:
            return _seconds(command, env | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=self.scratch)})

        runs = [([*_DETECT, self.photos[0]], env) for env in (self.old, self.new)]
        yield "The first run, which compiles, s", *self._medians(cold, runs, 1)

    def _medians(
        self, measure: Callable[..., float], runs: list, turns: int = TURNS, warm_up: list = ()
    ) -> list[float]:
        for command, env in runs if warm_up else ():
            measure([*command, *warm_up], env)
        return np.median([[measure(*run) for run in runs] for _ in range(turns)], axis=0).tolist()


def _seconds(command: list[object], env: dict[str, str]) -> float:
    began = time.perf_counter()
    # Elsewhere than in the checkout, whose code would come before the release's.
    subprocess.run(list(map(str, command)), env=env, cwd="/", capture_output=True, check=True)
    return time.perf_counter() - began


def _cpu_seconds(command: list[object], env: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _seconds(command, env)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def main() -> None:
    parts = ["frame", "photo", "first", "busy", "own", "slow", "empty"]
    arguments = parser(__doc__)
    arguments.add_argument("old", type=Path, help="a folder that the release is installed in")
    arguments.add_argument("--only", nargs="+", choices=parts)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(options.data, options.old, Path(scratch))
        rows = (row for part in options.only or parts for row in getattr(comparison, part)())
        cells = ([name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}×"] for name, a, b in rows)
        table(["Work", "The earlier release", "This one", "Speed"], cells)


if __name__ == "__main__":
    main()
