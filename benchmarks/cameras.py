"""How well `pedhog track VIDEO` does on each labelled camera, with no other option.

python benchmarks/cameras.py DATA --tracks COMMAND --people COMMAND [--only NAME...] [OPTION...]

The first COMMAND takes a sequence's folder and MOT tracks, and the second a camera's people.json
and JSON Lines tracks. Each prints its figures as JSON. OPTIONs go to `pedhog track`. Needs Linux.
"""

import json
import resource
import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from common import PEDHOG, parser, table

FOLDERS = (
    *("cameras/hall", "cameras/plaza", "cameras/mall"),
    *("video/caviar-corridor", "video/caviar-shop", "video/mot20-01"),
    *("video/pets09-s2l1", "video/tud-stadtmitte", "video/mot16-11"),
)
FIGURES = "f1", "recall", "precision", "hota", "count_error", "grid_error"


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tracks", required=True, metavar="COMMAND")
    arguments.add_argument("--people", required=True, metavar="COMMAND")
    arguments.add_argument("--only", nargs="+", metavar="NAME")
    given, options = arguments.parse_known_args()

    def row(folder: Path, scratch: Path) -> list[object]:
        scorer, truth, out = given.tracks, folder, scratch / "tracks.txt"
        if (folder / "people.json").exists():
            scorer, truth, out = given.people, folder / "people.json", scratch / "tracks.jsonl"
        command, began = [*PEDHOG, "track", folder / "video.mp4", "--out", out], cpu_seconds()
        subprocess.run([*command, *options], check=True, capture_output=True)
        seconds = cpu_seconds() - began
        figures = json.loads(subprocess.check_output([*shlex.split(scorer), truth, out]))
        return [folder.name, *(figures.get(name, "") for name in FIGURES), seconds]

    folders = [given.data / name for name in FOLDERS]
    folders = [folder for folder in folders if not given.only or folder.name in given.only]
    with TemporaryDirectory() as scratch:
        table(["", *FIGURES, "CPU seconds"], (row(folder, Path(scratch)) for folder in folders))


if __name__ == "__main__":
    main()
