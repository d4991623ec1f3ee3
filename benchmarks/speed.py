"""Detection speed beside OpenCV, and a chart of miss rate against time.

    python benchmarks/speed.py DATA [--opencv PYTHON] [--every N] [--chart FILE.png]

One thread each, on the TUD-Stadtmitte frames, from decoded frame to final boxes.
All look for people from 96 px, where OpenCV starts. scaling.py times the default heights.
--chart needs OpenCV 4 in this environment too.
"""

import sys
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
import peers
from common import (
    MIN_HEIGHT,
    PRESETS,
    SETS,
    curve,
    low_detect,
    median_ms,
    parser,
    table,
    validation_set,
)
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from detector import Detector
from detector.pictures.panels import save_figure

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
OURS = {preset: ("pedestrian", preset) for preset in PRESETS}
OURS["dalal-triggs"] = ("dalal-triggs", "balanced")
# Measured on another machine, as docs/benchmarks.md says: the share of OpenCV's time there, and
# the miss rates.
NEURAL = {
    "FastestDet": (14.5 / 395, [10.2, 30.2, 39.0]),
    "YOLOX-Nano": (42.5 / 395, [0.6, 18.3, 24.3]),
}
BESIDE = {"fast": (-16, 0), "accurate": (28, 0)}


def median_times(data: Path, opencv: str, every: int) -> dict[str, float]:
    labels, images = (part[::every] for part in validation_set(data, "TUD-Stadtmitte"))
    frames = [image[..., ::-1].copy() for image in images]
    finder = partial(Detector, min_height=MIN_HEIGHT, threads=1)
    contenders = {
        name: partial(finder(model, preset=preset).detect, channels="bgr")
        for name, (model, preset) in OURS.items()
    }
    command, turns = [opencv, "-u", "-c", _OPENCV], []
    with (
        threadpool_limits(1),
        Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as peer,
    ):
        assert peer.stdin and peer.stdout
        median_ms(contenders, frames[:2])
        for label, frame in zip(labels, frames, strict=True):
            print(label.path, file=peer.stdin)
            turns.append({"OpenCV": float(peer.stdout.readline())} | median_ms(contenders, [frame]))
    return {name: float(np.median([turn[name] for turn in turns])) for name in turns[0]}


def chart(data: Path, times: dict[str, float]) -> Figure:
    detects = {name: low_detect(*choice) for name, choice in OURS.items()}
    detects["OpenCV"] = peers.opencv_at_its_best
    figure = Figure((12, 4.2), layout="constrained")
    unit = f"ms for a 640×480 frame, from {MIN_HEIGHT} px, on one thread"
    for column, axes in enumerate(figure.subplots(1, len(SETS), sharey=True)):
        name = list(SETS)[column]
        points = {
            label: (times[label], 100 * curve(detect, data, name).log_average_miss_rate)
            for label, detect in detects.items()
        }
        axes.plot(*np.transpose([points[each] for each in PRESETS]), "o-", label="pedestrian")
        others = np.transpose([points["dalal-triggs"], points["OpenCV"]])
        axes.plot(*others, "s", color="grey", label="Plain HOG")
        neural = {k: (share * times["OpenCV"], at[column]) for k, (share, at) in NEURAL.items()}
        legend = "Neural, with its time scaled from another machine"
        axes.plot(*np.transpose(list(neural.values())), "D", fillstyle="none", label=legend)
        for label, point in (points | neural).items():
            # Other detectors' names keep away from the presets' line.
            shift = BESIDE.get(label, (0, 11 if point[1] > points["balanced"][1] else -11))
            axes.annotate(label, point, shift, textcoords="offset points", ha="center", va="center")
        axes.set(title=name, xscale="log", xlabel=unit)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.15, 0.08)
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="Log-average miss rate, %", ylim=(-6, None))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--every", type=int, default=1, help="time every Nth frame")
    arguments.add_argument("--opencv", default=sys.executable, help="a Python that has OpenCV 4")
    arguments.add_argument("--chart", type=Path)
    options = arguments.parse_args()
    times = median_times(options.data, options.opencv, options.every)
    rows = ([name, ms, f"{times['OpenCV'] / ms:.1f}×"] for name, ms in times.items())
    table(["Detector", f"Median ms, from {MIN_HEIGHT} px", "Against OpenCV"], rows)
    if options.chart:
        save_figure(chart(options.data, times), options.chart)


if __name__ == "__main__":
    main()
