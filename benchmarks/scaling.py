"""How detection's time and memory grow with the frame, and what threads gain on one frame.

    python benchmarks/scaling.py DATA

The frames are mosaics of TUD-Stadtmitte, with its people at their own size. Needs Linux.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import MIN_HEIGHT, PEDHOG, measured, median_ms, parser, table, validation_set

from detector import Detector, load_model
from detector.detection.scanning.search import default_min_height
from detector.io.media.images import write_image

SIZES = (640, 480), (1280, 720), (1920, 1080), (3840, 2160), (8192, 6144)


def mosaic(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    return np.tile(frame, (height // 480 + 1, width // 640 + 1, 1))[:height, :width].copy()


def rows(frames: list[np.ndarray], scratch: Path) -> Iterator[list[object]]:
    detects = {str(n): Detector(min_height=MIN_HEIGHT, threads=n).detect for n in (1, 2)}
    detects["default"] = Detector(threads=1).detect
    for width, height in SIZES:
        millions = width * height / 1e6
        chosen = frames[:: 2 if millions < 3 else 60]
        mosaics = (mosaic(frame, width, height) for frame in chosen)
        one, two, usual = median_ms(detects, mosaics).values()
        write_image(scratch / "large.jpg", mosaic(frames[0], width, height))
        peak = round(measured([*PEDHOG, "detect", scratch / "large.jpg"])[1])
        lowest = f"{default_min_height(load_model(), (width, height)):g}"
        yield [f"{width}×{height}", one, one / millions, f"{one / two:.2f}×", lowest, usual, peak]


def main() -> None:
    _, frames = validation_set(parser(__doc__).parse_args().data, "TUD-Stadtmitte")
    head = ["Frame", f"ms from {MIN_HEIGHT} px", "ms for a million pixels", "Speed on two threads"]
    head += ["Default height, px", "ms from there", "Peak MB"]
    with tempfile.TemporaryDirectory() as scratch:
        table(head, rows(frames, Path(scratch)))


if __name__ == "__main__":
    main()
