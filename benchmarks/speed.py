"""Detection speed beside OpenCV, dlib and scikit-image, and where our time goes.

    python benchmarks/speed.py DATA [--chart FILE]

One thread each, on the TUD-Stadtmitte frames, from decoded frame to final boxes.
"""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import peers
from common import PRESETS, SETS, low_detect, median_ms, miss_rates, parser, table, validation_set
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from detector import Detector
from detector.features.extractor import Extractor
from detector.plots.saving import save_figure
from detector.scanning import cascade
from detector.scanning.cascade import Cascade
from detector.scanning.correlation import Templates
from detector.scanning.pyramid import Pyramid

BASELINE = "OpenCV `detectMultiScale`"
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


def chart(times: dict[str, float], data: Path, path: Path) -> None:
    rates = {name: miss_rates(low_detect(*ours), data) for name, ours in OURS.items()}
    rates[BASELINE] = miss_rates(peers.opencv_at_its_best, data)
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    speeds = [1000 / times[name] for name in rates]
    for index, (name, marker, colour) in enumerate(
        zip(SETS, "os^", ("#0072B2", "#D55E00", "#009E73"), strict=True)
    ):
        values = [each[index] for each in rates.values()]
        axes.plot(speeds, values, marker, color=colour, markersize=8, label=name)
    for speed, (name, values) in zip(speeds, rates.items(), strict=True):
        label = "OpenCV HOG\nat its best" if name == BASELINE else name.replace("`", "")
        axes.vlines(speed, *values, color="0.7", zorder=1)
        axes.text(speed, max(values) + 1.5, label.replace(", ", "\n"), ha="center")
    ticks = [5, 10, 20, 50, 100, 200, 500]
    axes.set(xscale="log", ylim=(0, 75), ylabel="Log-average miss rate, % (lower is better)")
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(xlim=(min(speeds) / 1.6, max(speeds) * 1.5))
    axes.set_xlabel("Frames a second: 640×480, one thread")
    axes.grid(color="0.9")
    axes.legend(loc="lower left")
    save_figure(figure, path)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--chart", type=Path, help="draw miss rate against speed")
    options = arguments.parse_args()
    frames = [
        image[..., ::-1].copy() for image in validation_set(options.data, "TUD-Stadtmitte")[1]
    ]
    detectors = {
        name: Detector(model, preset=preset, threads=1) for name, (model, preset) in OURS.items()
    }
    contenders: dict[str, Callable[[np.ndarray], object]] = {BASELINE: peers.opencv_baseline}
    contenders |= {name: partial(each.detect, channels="bgr") for name, each in detectors.items()}
    contenders["dlib, step 1.2"] = peers.dlib_scan(options.data / "inria/pos")
    contenders["scikit-image `hog`, one scale, no scan"] = peers.skimage_hog
    with threadpool_limits(1):
        median_ms(contenders, frames[:2])
        times = median_ms(contenders, frames)
        rows = ([name, ms, f"{times[BASELINE] / ms:.1f}×"] for name, ms in times.items())
        table(["Detector", "Median ms", "Against OpenCV"], rows)
        steps = ([name, *time_by_step(each, frames)] for name, each in detectors.items())
        table(["Mean ms", *STEPS, "Rest"], steps)
    if options.chart:
        chart(times, options.data, options.chart)


if __name__ == "__main__":
    main()
