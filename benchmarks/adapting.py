"""What `adapt` and `train --init` gain on a camera, and what they cost elsewhere.

    python benchmarks/adapting.py DATA [--peers PYTHON] [--only NAME...]

Both learn from a video's first half. The miss rate is that of its last 45%, and the tracks are
those of the whole video. PYTHON is as for tracking.py. Needs Linux.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import PEDHOG, measured, parser, table
from tracking import sequence_figures

from detector import Detector
from detector.base.runtime.workers import Threads, thread_count
from detector.io.labels.labelled import LabelledImage
from detector.io.media.frames import Selection
from detector.io.media.images import write_image
from detector.io.media.video import read_video
from detector.training.evaluation.matching import match

SHORTEST = {"pets09-s2l1": 50, "tud-stadtmitte": 96, "mot16-11": 60}
LABELLED_FRAMES, TEST_FRAMES = 20, 120
_LIKE_PEOPLE = (1, 2, 7, 8, 12)


def labels_of(
    folder: Path, index: int, size: tuple[int, int], tables: list[np.ndarray]
) -> LabelledImage:
    """Riders, reflections, people who are mostly hidden, and unlabelled ones are ignored."""
    rows, *unlabelled = (each[each[:, 0] == index + 1] for each in tables)
    counts = rows[:, 6] > 0
    if rows.shape[1] == 9:
        rows = rows[np.isin(rows[:, 7], _LIKE_PEOPLE)]
        counts = (rows[:, 6] > 0) & (rows[:, 7] == 1) & (rows[:, 8] >= 0.5)
    people, *others = (
        np.c_[each[:, 2:4] - 1, each[:, 2:4] - 1 + each[:, 4:6]].clip(0, size * 2)
        for each in (rows[counts], rows[~counts], *unlabelled)
    )
    return LabelledImage(folder, *size, people, np.vstack(others))


class Footage:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.video, self.labels = folder, folder / "video.mp4", scratch / "labels.json"
        times = [moment.time for moment, _ in read_video(self.video, Selection())]
        self.half = times[len(times) // 2]
        paths = [
            path for path in (folder / "gt/gt.txt", folder / "unlabelled.txt") if path.exists()
        ]
        tables = [np.loadtxt(path, delimiter=",") for path in paths]
        labelled = set(np.linspace(0, len(times) // 2 - 1, LABELLED_FRAMES).astype(int))
        tested = set(np.linspace(0.55 * len(times) + 1, len(times) - 1, TEST_FRAMES).astype(int))
        self.tests, images, boxes = [], [], []
        for moment, picture in read_video(self.video, Selection()):
            index = moment.index
            if index in tested:
                self.tests.append((picture.rgb, labels_of(folder, index, picture.size, tables)))
            if index in labelled:  # as a user has them: without the list of unlabelled people
                write_image(scratch / f"{index}.png", picture.rgb)
                images.append({"id": index, "file_name": f"{index}.png"})
                labels = labels_of(folder, index, picture.size, tables[:1])
                for crowd, group in enumerate((labels.boxes, labels.ignored)):
                    boxes += [
                        {"image_id": index, "category_id": 1, "bbox": box, "iscrowd": crowd}
                        for box in np.c_[group[:, :2], group[:, 2:] - group[:, :2]].tolist()
                    ]
        categories = [{"id": 1, "name": "person"}]
        self.labels.write_text(
            json.dumps({"images": images, "annotations": boxes, "categories": categories})
        )

    def miss_rate(self, model: str | Path) -> float:
        shortest = SHORTEST[self.folder.name]
        finder = Detector(model, threshold=-1, min_height=shortest, threads=1)
        images, labels = zip(*self.tests, strict=True)
        found = list(Threads(thread_count(None)).map(finder.detect, images))
        return 100 * match(found, labels, aspect=0.41, ignore_below=shortest).log_average_miss_rate

    def tracking(self, model: str | Path, python: str) -> list[float]:
        tracks = self.labels.with_name("tracks.txt")
        measured([*PEDHOG, "track", self.video, "--model", model, "--out", tracks])
        figures = sequence_figures(self.folder, tracks, python)
        return [figures["hota"], figures["count_error"]]


def rows(data: Path, name: str, python: str) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as scratch:
        footage, out = Footage(data / "video" / name, Path(scratch)), Path(scratch, "model.npz")
        commands = {
            "bundled": None,
            "`adapt`": ["adapt", footage.video, "--end", footage.half],
            "`--init`": ["train", "--init", "pedestrian", "--data", footage.labels],
        }
        for how, command in commands.items():
            cost = map(round, measured([*PEDHOG, *command, "--out", out])) if command else ("", "")
            model = out if command else "pedestrian"
            yield [name, how, footage.miss_rate(model), *footage.tracking(model, python), *cost]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    arguments.add_argument("--only", nargs="+", choices=SHORTEST, default=SHORTEST)
    options = arguments.parse_args()
    head = ["Video", "Model", "Miss rate, %", "HOTA", "Count error, %", "Seconds", "Peak MB"]
    table(head, (row for name in options.only for row in rows(options.data, name, options.peers)))


if __name__ == "__main__":
    main()
