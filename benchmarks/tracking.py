"""Tracking quality on three labelled videos, with no options, beside ByteTrack on our detections.

python benchmarks/tracking.py DATA [--peers PYTHON] [--videos NAME...] [--rows ROW...]

It needs `pip install trackeval trackers`. Those bring OpenCV's other wheel, so they are best kept
in an environment of their own, whose interpreter is given as --peers.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from common import parser, table

import detector
from detector.base.shapes import Shapes
from detector.counting.counter import SourceCounter
from detector.detection.model.geometry import GIRTH
from detector.io.records.reading import stream_records

VIDEOS = {"pets09-s2l1": 50, "tud-stadtmitte": 96, "mot16-11": 72}
"""Each with the --min-height at which ByteTrack gets its detections."""
ROWS = {
    "file": "pedhog track",
    "online": "pedhog track --online",
    "moving": "pedhog track --online --camera moving",
    "sparse": "pedhog track, about 5 frames a second",
    "bytetrack": "pedhog detect, ByteTrack",
}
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


def measure(row: str, folder: Path, python: str, scratch: Path) -> dict[str, Any]:
    video, tracks, truth = folder / "video.mp4", scratch / "tracks.txt", scratch / "truth.txt"
    settings = dict(
        line.partition("=")[::2] for line in (folder / "seqinfo.ini").read_text().split()
    )
    rate, width = float(settings["frameRate"]), int(settings["imWidth"])
    every = max(round(rate / 5), 1) if row == "sparse" else 1
    if row == "bytetrack":
        finder = detector.Detector(min_height=VIDEOS[folder.name], threshold=-1)
        found = [
            [*box, score - finder.model.threshold, frame.index + 1]
            for frame in finder.stream(video)
            for box, score in zip(frame.detections.boxes, frame.detections.scores, strict=True)
        ]
        np.save(scratch / "found.npy", found)
        narrowing = GIRTH / finder.model.object_aspect
        peer(python, "bytetrack", scratch / "found.npy", rate, narrowing, tracks)
    else:
        camera = "moving" if row == "moving" else "auto"
        online = row in ("online", "moving")
        for _ in detector.track(video, out=tracks, online=online, camera=camera, every=every):
            pass
    figures = peer(python, "score", folder / "gt/gt.txt", tracks, every, truth)
    true, counted = crossings(truth, width), crossings(tracks, width)
    return figures | {"count_error": 100 * np.abs(counted - true).sum() / true.sum()}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    arguments.add_argument("--videos", nargs="+", choices=VIDEOS, default=list(VIDEOS))
    arguments.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    given = arguments.parse_args()

    def cells(row: str, scratch: Path) -> list[object]:
        folders = (given.data / "video" / name for name in given.videos)
        figures = [measure(row, folder, given.peers, scratch) for folder in folders]
        form = "{hota:.1f}; {count_error:.1f}; {tracks} of {people}"
        mean = float(np.mean([each["hota"] for each in figures]))
        return [ROWS[row], *(form.format(**each) for each in figures), mean]

    print("Each cell has HOTA; the count error in percent; tracks, of the labelled people.")
    with TemporaryDirectory() as scratch:
        table(["", *given.videos, "Mean HOTA"], (cells(row, Path(scratch)) for row in given.rows))


if __name__ == "__main__":
    main()
