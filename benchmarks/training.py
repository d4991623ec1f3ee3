"""The time and memory of `pedhog train`, and what it achieves with few labels.

    python benchmarks/training.py DATA [--faces FOLDER] [--tenfold]

FOLDER is dlib's examples/faces. Comparing with dlib needs it installed. Needs Linux.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import PEDHOG, measured, parser, recipe, table

from detector import evaluate
from detector.base.files.folders import find_images

CROPS = ["--object-fill", "0.6", "--object-aspect", "0.41"]


def cost(model: Path, *options: Any) -> list[object]:
    return [round(each) for each in measured([*PEDHOG, "train", *options, "--out", model])]


def inria_rows(data: Path, scratch: Path, tenfold: bool) -> Iterator[list[object]]:
    model, crops = scratch / "inria.npz", ["--pos", data / "inria/pos", *CROPS]
    flags = [
        f"--{name.replace('_', '-')}={each}"
        for name, value in recipe(data).items()
        for each in (value if isinstance(value, list) else [value])
    ]
    for threads in 2, 1:
        name = f"The command of `pedestrian`, --threads {threads}"
        yield [name, *cost(model, *flags, "--threads", threads), ""]
    if tenfold:
        for copy in range(10):
            shutil.copytree(data / "inria/neg", scratch / "neg" / str(copy))
        yield ["INRIA, its negatives ten times", *cost(model, *crops, "--neg", scratch / "neg"), ""]


def penn_to_fudan_row(data: Path, scratch: Path) -> list[object]:
    for prefix in ("PennPed", "FudanPed"):
        other = {"PennPed": "FudanPed*", "FudanPed": "PennPed*"}[prefix]
        shutil.copytree(data / "pennfudan", scratch / prefix, ignore=shutil.ignore_patterns(other))
    model = scratch / "penn.npz"
    spent = cost(model, "--data", scratch / "PennPed")
    result: Any = evaluate(
        data=scratch / "FudanPed", model=model, min_height=96, ignore_below=96, aspect=0.41
    )
    quality = f"miss rate {result.log_average_miss_rate:.1%} on the {result.images} FudanPed photos"
    return [f"{len([*find_images(scratch / 'PennPed')])} PennPed photos", *spent, quality]


def face_rows(faces: Path, scratch: Path) -> Iterator[list[object]]:
    import dlib

    training, testing, model = faces / "training.xml", faces / "testing.xml", scratch / "faces.npz"
    seconds, peak = measured([*PEDHOG, "train", "--data", training, "--threads", 1, "--out", model])
    result: Any = evaluate(data=testing, model=model)
    quality = f"average precision {result.average_precision:.2f}"
    yield ["18 faces, one thread", seconds, round(peak), quality]

    options = dlib.simple_object_detector_training_options()  # as in dlib's own example
    options.add_left_right_image_flips, options.C, options.num_threads = True, 5, 1
    start = time.perf_counter()
    dlib.train_simple_object_detector(str(training), str(scratch / "faces.svm"), options)
    seconds = time.perf_counter() - start
    theirs = dlib.test_simple_object_detector(str(testing), str(scratch / "faces.svm"))
    yield ["The same with dlib", seconds, "", f"average precision {theirs.average_precision:.2f}"]


def rows(options: Any, scratch: Path) -> Iterator[list[object]]:
    cost(scratch / "warm.npz", "--data", options.data / "pennfudan", "--rounds", 1)  # compiles
    if options.faces:
        yield from face_rows(options.faces, scratch)
    yield penn_to_fudan_row(options.data, scratch)
    yield from inria_rows(options.data, scratch, options.tenfold)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--faces", type=Path)
    arguments.add_argument("--tenfold", action="store_true", help="also ten times the negatives")
    with tempfile.TemporaryDirectory() as scratch:
        table(["Data", "Seconds", "Peak MB", "Result"], rows(arguments.parse_args(), Path(scratch)))


if __name__ == "__main__":
    main()
