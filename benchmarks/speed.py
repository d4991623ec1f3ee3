"""Detection speed beside OpenCV, and where our time goes.

    python benchmarks/speed.py DATA --opencv PYTHON [--every N]

One thread each, on the TUD-Stadtmitte frames, from decoded frame to final boxes.
"""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from subprocess import PIPE, Popen
from typing import Any
from unittest.mock import patch

import numpy as np
import peers
from common import PRESETS, median_ms, parser, table, validation_set
from threadpoolctl import threadpool_limits

from detector import Detector
from detector.features.extractor import Extractor
from detector.scanning import cascade
from detector.scanning.cascade import Cascade
from detector.scanning.correlation import Templates
from detector.scanning.pyramid import Pyramid

BASELINE = "OpenCV in a process of its own"
_OPENCV = """
import sys, time, cv2
cv2.setNumThreads(1)
hog = cv2.HOGDescriptor()
hog.setSVMDetector(hog.getDefaultPeopleDetector())
for path in sys.stdin:
    frame, start = cv2.imread(path.strip()), time.perf_counter()
    hog.detectMultiScale(frame, winStride=(8, 8), scale=1.05)
    print(1e3 * (time.perf_counter() - start))
"""
OURS = {"`dalal-triggs`, step 1.05": ("dalal-triggs", "balanced")} | {
    f"`pedestrian`, {preset}": ("pedestrian", preset) for preset in PRESETS[::-1]
}
STEPS = {
    "Resize": [(Pyramid, "__init__"), (Pyramid, "cut")],
    "Features": [(Extractor, "__call__")],
    "Scores": [(Templates, "everywhere"), (Templates, "at")],
    "Second stage": [(Cascade, "follow")],
    "Merge": [(cascade, "merge")],
}


def time_by_step(detector: Detector, frames: list[np.ndarray]) -> list[str]:
    """Mean milliseconds. A step's time includes the steps that it calls."""
    spent: Counter[str] = Counter()
    running: list[str] = []

    def timed(step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any, **options: Any) -> Any:
            running.append(step)
            start = time.perf_counter_ns()
            result = function(*args, **options)
            running.pop()
            spent[step] += 0 if running else time.perf_counter_ns() - start
            return result

        return run

    with ExitStack() as patches:
        for step, places in STEPS.items():
            for owner, name in places:
                patches.enter_context(patch.object(owner, name, timed(step, getattr(owner, name))))
        start = time.perf_counter_ns()
        for frame in frames:
            detector.detect(frame, channels="bgr")
        rest = time.perf_counter_ns() - start - spent.total()
    return [f"{ns / len(frames) / 1e6:.2f}" for ns in (*(spent[step] for step in STEPS), rest)]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--every", type=int, default=1, help="time every Nth frame")
    arguments.add_argument("--opencv", required=True, help="a Python that has OpenCV 4")
    options = arguments.parse_args()
    labels, images = (
        part[:: options.every] for part in validation_set(options.data, "TUD-Stadtmitte")
    )
    frames = [image[..., ::-1].copy() for image in images]
    detectors = {
        name: Detector(model, preset=preset, threads=1) for name, (model, preset) in OURS.items()
    }
    command = [options.opencv, "-u", "-c", _OPENCV]
    with (
        threadpool_limits(1),
        Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as peer,
    ):
        assert peer.stdin and peer.stdout
        contenders = {
            name: partial(each.detect, channels="bgr") for name, each in detectors.items()
        }
        contenders["OpenCV in our process"] = peers.opencv_baseline
        median_ms(contenders, frames[:2])
        turns = []
        for label, frame in zip(labels, frames, strict=True):
            print(label.path, file=peer.stdin)
            turns.append({BASELINE: float(peer.stdout.readline())} | median_ms(contenders, [frame]))
        times = {name: float(np.median([turn[name] for turn in turns])) for name in turns[0]}
        rows = ([name, ms, f"{times[BASELINE] / ms:.1f}×"] for name, ms in times.items())
        table(["Detector", "Median ms", "Against OpenCV"], rows)
        steps = ([name, *time_by_step(each, frames)] for name, each in detectors.items())
        table(["Mean ms", *STEPS, "Rest"], steps)


if __name__ == "__main__":
    main()
