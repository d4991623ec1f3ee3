"""Speed beside an earlier release, which takes turns with this checkout.

    pip install --no-deps --target OLD git+URL@COMMIT
    python benchmarks/release.py DATA OLD [--only PART]... [--model ADAPTED.npz]

The parts are frame, track, empty, video, photo and first. Both releases detect people from 96 px,
and track them from their default height. Needs Linux.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from common import MIN_HEIGHT, PEDHOG, PRESETS, parser, table
from video import encode, repeat, run_command

from detector.io.media.frames import Moment
from detector.io.media.images import read_image
from detector.io.media.video_writer import write_video

TURNS = 3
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
_DECODE = """
import sys, av
with av.open(sys.argv[1]) as video:
    video.streams.video[0].thread_count = 1
    for frame in video.decode(video=0): pass
"""
Row = tuple[str, float, float]


class Comparison:
    """Each part yields its name, and the times of the reference and of this checkout."""

    def __init__(self, data: Path, old: Path, model: Path | None, scratch: Path) -> None:
        self.data, self.model, self.scratch = data.absolute(), model and model.absolute(), scratch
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

    def track(self) -> Iterator[Row]:
        video = next((self.data / "video/pets09-s2l1").glob("*.mp4"))
        command = [*PEDHOG, "track", video, "--online", "--threads", 1]
        runs = [(command, self.old), (command, self.new)]
        runs += [([*command, "--model", self.model], self.new)] if self.model else []
        old, new, *adapted = self._medians(_cpu_seconds, runs, warm_up=["--end", 3])
        yield "`track --online` on PETS, CPU s", old, new
        yield from (("The same with an adapted model", old, each) for each in adapted)

    def empty(self) -> Iterator[Row]:
        """Two minutes of a still scene with a sensor's noise, against decoding it."""
        scene = np.tile(read_image(self.photos[0])[:120], (9, 3, 1)).astype(np.int16)
        dice, clip, video = np.random.default_rng(0), *(self.scratch / f"{n}.mp4" for n in "ab")
        with write_video(clip, 2) as add:
            for index in range(50):
                noisy = scene + dice.integers(-4, 5, (1080, 1920, 1), np.int16)
                add(Moment(index, index / 25, 1 / 25), noisy.clip(0, 255).astype(np.uint8))
        repeat(clip, video, 3000)
        commands = [sys.executable, "-c", _DECODE, video], [*PEDHOG, "track", video, "--threads", 1]
        runs = [(command, self.new) for command in commands]
        yield "An empty 1080p scene against decoding, CPU s", *self._medians(_cpu_seconds, runs, 1)

    def video(self) -> Iterator[Row]:
        clip, video = self.scratch / "clip.mp4", self.scratch / "video.mp4"
        encode(self.photos[0].parent, clip)
        repeat(clip, video, 700)
        rates = [[run_command(video, "--threads", n)[0] for n in "12"] for _ in range(TURNS)]
        yield "A video on two cores against one, ms a frame", *(1000 / np.median(rates, axis=0))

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
        yield "The first run, which compiles, s", *self._medians(cold, runs, 2)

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
    parts = ["frame", "track", "empty", "video", "photo", "first"]
    arguments = parser(__doc__)
    arguments.add_argument("old", type=Path, help="a folder that the release is installed in")
    arguments.add_argument("--only", action="append", choices=parts)
    arguments.add_argument("--model", type=Path, help="adapted to PETS")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        comparison = Comparison(options.data, options.old, options.model, Path(scratch))
        rows = (row for part in options.only or parts for row in getattr(comparison, part)())
        cells = ([name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}×"] for name, a, b in rows)
        table(["Work", "Reference", "This checkout", "Speed"], cells)


if __name__ == "__main__":
    main()
