"""What the benchmarks share: the validation sets, the training command, and timing."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from detector import Detections, Detector
from detector.base.runtime.workers import Threads, thread_count
from detector.io.labels.labelled import LabelledImage
from detector.io.labels.reading import read_labels
from detector.io.media.images import read_image
from detector.training.evaluation.curve import Curve
from detector.training.evaluation.matching import match

SETS = {"Penn-Fudan": "pennfudan", "TUD-Stadtmitte": "tud-stadtmitte", "ETH": "truth/eth.json"}
PRESETS = ("fast", "balanced", "accurate")
MIN_HEIGHT = 96
"""Scans start at people this tall, in pixels, as those of OpenCV do. Shorter labels are ignored."""
PEDHOG = [sys.executable, "-c", "from detector.cli.main import run; run()"]
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

Detect = Callable[[np.ndarray], Detections]


def parser(doc: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    made.add_argument("data", type=Path, help="laid out as in datasets/README.md")
    return made


def recipe(data: Path) -> dict[str, Any]:
    """The options that `pedestrian` was trained with."""
    crops = {"pos": data / "inria/pos", "object_fill": 0.6, "object_aspect": 0.41}
    photos = {
        "data": [data / "coco-people/labels.json", data / "more-people/labels.json"],
        "set_aside": 0.65,
        "neg": data / "inria/neg",
    }
    return crops | photos | {"label": "person", "c": 0.005, "threshold": 0.2, "memory": "4G"}


@cache
def validation_set(data: Path, name: str) -> tuple[list[LabelledImage], list[np.ndarray]]:
    labels = read_labels(data / SETS[name], None, None, "evaluate", need_pixels=False).images
    if name == "ETH":  # its labels lie apart from its frames
        labels = [replace(each, path=data / "eth" / each.path.name) for each in labels]
    return labels, [read_image(image.path) for image in labels]


def low_detect(model: Any, preset: str = "balanced", **options: Any) -> Detect:
    """Detection down to the score at which the curves end."""
    options = {"min_height": MIN_HEIGHT} | options
    return Detector(model, preset=preset, threshold=-1, threads=1, **options).detect


def curve(detect: Detect, data: Path, name: str) -> Curve:
    labels, images = validation_set(data, name)
    found = list(Threads(thread_count(None)).map(detect, images))
    return match(found, labels, aspect=0.41, ignore_below=MIN_HEIGHT)


def median_ms(
    contenders: Mapping[str, Callable[[Any], object]], items: Iterable[Any]
) -> dict[str, float]:
    """The contenders take turns on each item, so that a change in the machine's speed hits all."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for item in items:
        for name, run in contenders.items():
            start = time.perf_counter()
            run(item)
            times[name].append(1e3 * (time.perf_counter() - start))
    return {name: statistics.median(taken) for name, taken in times.items()}


def table(head: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print Markdown, a row as soon as it is ready."""
    head = list(head)
    print("\n| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|")
    for row in rows:
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)


def measured(
    command: list[Any], environment: Mapping[str, str] | None = None
) -> tuple[float, float]:
    """A command's seconds and peak resident megabytes."""
    # A child's peak starts from its parent's, so a small process goes between.
    result = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, command)],
        env=environment,
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise SystemExit(result.stderr)
    seconds, kilobytes = map(float, result.stdout.split())
    return seconds, kilobytes / 1024


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
