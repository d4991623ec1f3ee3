"""How well `pedhog track` does on each labelled video, beside ByteTrack on our detections.

python benchmarks/tracking.py DATA [--peers PYTHON] [--videos NAME...] [--ways WAY...]

It needs `pip install trackeval trackers`. Those bring OpenCV's other wheel, so they are best kept
in an environment of their own, whose interpreter is given as --peers.
"""

import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from common import parser, table

import detector
from detector.base.boxes import centres, ious, sizes
from detector.base.shapes import Shapes
from detector.counting.counter import SourceCounter
from detector.detection.model.geometry import GIRTH
from detector.io.records.reading import stream_records
from detector.tracking import glances
from detector.tracking.assignment import best_pairs

VIDEOS = {
    "pets09-s2l1": 50,
    "tud-stadtmitte": 96,
    "mot16-11": 72,
    "mot20-01": 48,
    "caviar-corridor": 36,
    "caviar-shop": 24,
}
"""Each with the --min-height at which ByteTrack gets its detections."""
CAMERAS = ("hall", "plaza", "mall")
"""Only some of their frames are labelled, and without ids."""
WAYS = {
    "file": "`track`",
    "bundled": "`--no-learn`",
    "online": "`--online`",
    "always": "`--online`, looking at every frame",
    "bytetrack": "ByteTrack",
}
_OVERLAP = 0.3  # From this IoU, a box shows a labelled person.
_HEAD = 0.08, 0.25  # A head lies so many heights below a box's top, give or take so many.
_PEER = Path(__file__).with_name("tracking_peers.py")


def peer(python: str, *arguments: Any) -> Any:
    done = subprocess.run([python, _PEER, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def crossings(tracks: Path, width: int) -> np.ndarray:
    """In and out, at nine upright lines."""
    lines = [f"{n}={n * width / 10},-9999,{n * width / 10},9999" for n in range(1, 10)]
    counter = SourceCounter(str(tracks), Shapes.parse(lines, ()))
    for record in stream_records(tracks):
        counter.add(record)
    return np.array([list(line.values()) for line in counter.summary()["lines"].values()])


def sequence_figures(folder: Path, tracks: Path, python: str) -> dict[str, Any]:
    truth = tracks.with_name("truth.txt")
    figures = peer(python, "score", folder / "gt/gt.txt", tracks, truth)
    true, counted = (crossings(each, int(facts(folder)["imWidth"])) for each in (truth, tracks))
    return figures | {"count_error": 100 * np.abs(counted - true).sum() / true.sum()}


def facts(folder: Path) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in (folder / "seqinfo.ini").read_text().split())


def camera_f1(folder: Path, frames: list[np.ndarray]) -> float:
    """A box on somebody of whom the labels are unsure counts neither way."""
    hits = total = 0
    for frame, labels in json.loads((folder / "people.json").read_text()).items():
        boxes = frames[int(frame)]
        people, unsure = (np.reshape(labels.get(key, []), (-1, 4)) for key in ("people", "unsure"))
        fits = ious(boxes, people) >= _OVERLAP
        if "heads" in labels:
            heights = sizes(boxes)[:, 1:]
            tops = centres(boxes) - heights * (0, 0.5 - _HEAD[0])
            fits = np.linalg.norm(tops[:, None] - labels["heads"], axis=2) < _HEAD[1] * heights
        rows, _ = best_pairs(1.0 - fits, 0.5)
        excused = (ious(np.delete(boxes, rows, axis=0), unsure) >= _OVERLAP).any(axis=1)
        hits, total = hits + len(rows), total + sum(fits.shape) - excused.sum()
    return 200 * hits / total


def bytetrack(folder: Path, tracks: Path, python: str) -> None:
    finder = detector.Detector(min_height=VIDEOS[folder.name], threshold=-1)
    found = [
        [*box, score - finder.model.threshold, frame.index + 1]
        for frame in finder.stream(folder / "video.mp4")
        for box, score in zip(frame.detections.boxes, frame.detections.scores, strict=True)
    ]
    np.save(saved := tracks.with_name("found.npy"), found)
    narrowing = GIRTH / finder.model.object_aspect
    peer(python, "bytetrack", saved, facts(folder)["frameRate"], narrowing, tracks)


def measure(way: str, data: Path, name: str, python: str, scratch: Path) -> dict[str, Any]:
    folder, tracks = data / ("video" if name in VIDEOS else "cameras") / name, scratch / "out.txt"
    if way == "bytetrack":
        if name in CAMERAS:
            return {}
        bytetrack(folder, tracks, python)
        return sequence_figures(folder, tracks, python)
    options = {"file": {}, "bundled": {"learn": False}}.get(way, {"online": True})
    with patch.object(glances, "pause", lambda *_: 0) if way == "always" else nullcontext():
        tracked = detector.track(folder / "video.mp4", out=tracks, **options)
        frames = [frame.detections.boxes for frame in tracked]
    if name in CAMERAS:
        return {"f1": camera_f1(folder, frames)}
    return sequence_figures(folder, tracks, python)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    arguments.add_argument("--videos", nargs="+", default=[*VIDEOS, *CAMERAS])
    arguments.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    given, f1, hota = arguments.parse_args(), [], []
    with TemporaryDirectory() as scratch:
        for name in given.videos:
            row = [measure(way, given.data, name, given.peers, Path(scratch)) for way in given.ways]
            f1.append([name, *(each.get("f1", "") for each in row)])
            if name in VIDEOS:
                hota.append([name, *("{hota:.1f} ({count_error:.1f})".format(**x) for x in row)])
    ways = [WAYS[way] for way in given.ways]
    table(["F1", *ways], f1)
    table(["HOTA (count error, %)", *ways], hota)


if __name__ == "__main__":
    main()
