"""How detection's time and memory grow with the frame, and what threads gain on one frame.

    python benchmarks/scaling.py DATA

The frames are mosaics of TUD-Stadtmitte, with its people at their own size. Needs Linux.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import PEDHOG, measured, median_ms, parser, table, validation_set

from detector import Detector
from detector.io.media.images import write_image

SIZES = (640, 480), (1280, 720), (1920, 1080), (3840, 2160), (8192, 6144)


def mosaic(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    return np.tile(frame, (height // 480 + 1, width // 640 + 1, 1))[:height, :width].copy()


def rows(frames: list[np.ndarray], scratch: Path) -> Iterator[list[object]]:
    detects = {str(count): Detector(threads=count).detect for count in (1, 2)}
    for width, height in SIZES:
        millions = width * height / 1e6
        chosen = frames[:: 2 if millions < 3 else 60]
        one, two = median_ms(detects, (mosaic(frame, width, height) for frame in chosen)).values()
        write_image(scratch / "large.jpg", mosaic(frames[0], width, height))
        peak = round(measured([*PEDHOG, "detect", scratch / "large.jpg"])[1])
        yield [f"{width}×{height}", one, one / millions, f"{one / two:.2f}×", peak]


def main() -> None:
    _, frames = validation_set(parser(__doc__).parse_args().data, "TUD-Stadtmitte")
    head = ["Frame", "ms", "ms for a million pixels", "Speed on two threads", "Peak MB"]
    with tempfile.TemporaryDirectory() as scratch:
        table(head, rows(frames, Path(scratch)))


if __name__ == "__main__":
    main()
