"""How detection scales: with threads, with pixels, over time, and how quickly it starts.

    python benchmarks/scaling.py DATA

The 1080p frames are mosaics of TUD-Stadtmitte, with its people at their own size. Needs Linux.
"""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import PEDHOG, PRESETS, measured, median_ms, parser, resident_mb, table, validation_set
from PIL import Image

from detector import Detector
from detector.media.images import write_image

FULL_HD = (1920, 1080)


def mosaic(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    return np.tile(frame, (height // 480 + 1, width // 640 + 1, 1))[:height, :width].copy()


def thread_rows(frames: list[np.ndarray]) -> Iterator[list[object]]:
    kinds = {
        "enlarged": [np.asarray(Image.fromarray(frame).resize(FULL_HD)) for frame in frames[::4]],
        "mosaic": [mosaic(frame, *FULL_HD) for frame in frames[::4]],
    }
    for kind, large in kinds.items():
        for preset in PRESETS:
            detects = {str(n): Detector(preset=preset, threads=n).detect for n in (1, 2)}
            one, two = median_ms(detects, large).values()
            yield [f"1080p {kind}, {preset}", one, two, f"{one / two:.2f}×", round(1000 / two)]


def folder_row(folder: Path) -> list[object]:
    """Of the whole command, less its start."""
    count, times = 6 * len(list(folder.iterdir())), []
    for threads in ("1", "2"):
        command = [*PEDHOG, "detect", "--threads", threads]
        start = min(measured([*command, min(folder.iterdir())])[0] for _ in range(3))
        whole = min(measured([*command, *[folder] * 6])[0] for _ in range(2))
        times.append(1000 * (whole - start) / count)
    one, two = times
    return ["Folder of 640×480 JPEGs, balanced", one, two, f"{one / two:.2f}×", round(1000 / two)]


def pixel_rows(frame: np.ndarray, scratch: Path) -> Iterator[list[object]]:
    detect = Detector(threads=1).detect
    for width, height in ((2048, 1536), (4096, 3072), (8192, 6144)):
        image, millions = mosaic(frame, width, height), width * height / 1e6
        write_image(scratch / "large.jpg", image)
        ms = median_ms({"": detect}, [image] * 3)[""]
        yield [
            millions,
            ms / millions,
            round(measured([*PEDHOG, "detect", scratch / "large.jpg"])[1]),
        ]


def start_rows(photo: Path, scratch: Path) -> Iterator[list[object]]:
    for name, arguments in {"`--help`": ["--help"], "One photo": ["detect", photo]}.items():
        seconds = statistics.median(measured([*PEDHOG, *arguments])[0] for _ in range(5))
        yield [name, f"{seconds:.2f}"]
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "cache")}
    yield ["One photo, compiling first", measured([*PEDHOG, "detect", photo], empty_cache)[0]]


def main() -> None:
    labels, frames = validation_set(parser(__doc__).parse_args().data, "TUD-Stadtmitte")
    detect, memory = Detector().detect, []
    for _ in range(10):
        for frame in frames:
            detect(frame)
        memory.append(resident_mb())
    print(f"Resident MB after each {len(frames)} frames:", *(f"{mb:.0f}" for mb in memory))
    head = ["Input", "ms, 1 thread", "ms, 2 threads", "Gain", "Frames a second"]
    table(head, [*thread_rows(frames), folder_row(labels[0].path.parent)])
    with tempfile.TemporaryDirectory() as scratch:
        head = ["Million pixels", "ms for each, 1 thread", "Peak MB of `pedhog detect`"]
        table(head, pixel_rows(frames[0], Path(scratch)))
        table(["Start-up", "Seconds"], start_rows(labels[0].path, Path(scratch)))


if __name__ == "__main__":
    main()
