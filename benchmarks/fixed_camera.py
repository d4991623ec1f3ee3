"""What tracking costs beside the scan, on one thread, and its memory.

python benchmarks/fixed_camera.py DATA overhead   what tracking adds to a frame's scan
python benchmarks/fixed_camera.py DATA memory     an hour of people coming and going
"""

import statistics
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from common import parser, resident_mb, table

from detector.base import defaults
from detector.base.shapes import Shapes
from detector.counting.counter import SourceCounter
from detector.counting.report.page import ReportFile
from detector.detection.detector import as_model
from detector.detection.scanning.search import Search
from detector.io.media.frames import Selection
from detector.io.media.video import read_video
from detector.io.records.record import Record
from detector.tracking.association import Association
from detector.tracking.lookahead import LookAhead
from detector.tracking.observations import Observations, View
from detector.tracking.tracker import SourceTracker, TrackerSetup

PETS = "video/pets09-s2l1/video.mp4"


def overhead(video: Path) -> None:
    """Everything but the scan, on the frames of PETS with the most people."""
    spent = Counter[str]()

    def timed(name: str, method: Any) -> Any:
        def call(*arguments: Any) -> Any:
            began = time.thread_time()
            found = method(*arguments)
            spent[name] += time.thread_time() - began
            return found

        return call

    Search.candidates = timed("scan", Search.candidates)
    LookAhead.add = timed("ahead", LookAhead.add)
    rows = []
    for camera in "fixed", "auto", "moving":
        setup = TrackerSetup(as_model(defaults.MODEL), threads=1, camera=camera)
        tracker, taken = SourceTracker(setup, looks_ahead=True), []
        for moment, picture in islice(read_video(video, Selection(start=15)), 200):
            _ = picture.rgb
            spent.clear()
            began = time.thread_time()
            tracker.update(picture, moment.time)
            rest = time.thread_time() - began - spent.total()
            people = np.count_nonzero(tracker.association.tracks["id"])
            taken.append((people, 1e3 * spent["scan"], 1e3 * rest, 1e3 * spent["ahead"]))
        rows.append(
            [camera, *(f"{statistics.mean(each):.2f}" for each in zip(*taken[10:], strict=True))]
        )
    table(["--camera", "People", "Scan, ms", "Tracking, ms", "Looking ahead, ms"], rows)


def memory() -> None:
    """Made-up boxes at ten frames a second: ten people in view, and a new one every second."""
    size, random = (1280, 720), np.random.default_rng(0)
    association, ahead = Association(0.35), LookAhead(0.35)
    shapes = Shapes.parse("door=640,0,640,720", "till=100,100,500,100,500,700,100,700")
    counter, report = SourceCounter("hour", shapes), ReportFile(Path("never-written.html"))
    wardrobe = random.dirichlet(np.full(375, 0.05), 97).astype(np.float32) ** 0.5
    rows, spent = [], 0.0
    for index in range(36_001):
        now = index / 10
        who = np.arange(10) + int(now)
        positions = np.column_stack([128 * (now - who + 9), 100 + who % 7 * 80, np.full(10, 150)])
        positions += random.normal(0, 3, positions.shape)
        scores = random.normal(0.8, 0.4, 10)
        seen = Observations(
            View(now, size, np.zeros(3)), positions, scores, scores, 0 * scores, wardrobe[who % 97]
        )
        began = time.thread_time()
        association.advance(now)
        final = ahead.add(*association.update(seen))
        spent += time.thread_time() - began
        for found in final:
            for item in counter.add(
                Record("hour", counter.frames, counter.frames / 10, *size, found)
            ):
                report.write(item)
        if index % 6000 == 0:
            if index:
                rows.append(
                    [index // 600, counter.totals.people, resident_mb(), f"{spent / 6:.2f}"]
                )
            spent = 0.0
    table(["Minutes", "People so far", "Resident MB", "Matching and looking ahead, ms"], rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=["overhead", "memory"])
    given = arguments.parse_args()
    if given.part == "overhead":
        overhead(given.data / PETS)
    else:
        memory()


if __name__ == "__main__":
    main()
