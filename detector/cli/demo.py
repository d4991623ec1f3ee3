"""`pedhog demo`"""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Option

from detector.cli.detect import detect
from detector.errors import PedhogError
from detector.files.atomic import atomic_path

EXAMPLE = "pedhog demo --out first-look"
MIN_HEIGHT = 60
"""The farthest people of the sample are a little taller."""


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("pedhog-demo"),
    training_set: Annotated[
        bool, Option("--training-set", help="Instead, write labelled road signs to train on.")
    ] = False,
) -> None:
    """Find the people in a bundled photo and clip, and draw the model's weights."""
    if training_set:
        _write_signs(out)
    else:
        _find_people(out)


def _write_signs(out: Path) -> None:
    from detector.labels.signs import sign_files

    folder, model = out / "signs", str(out / "signs.npz")
    for name, content in sign_files():
        _write(folder / name, content)
    data = ["--data", str(folder)]
    print(
        f"Drawn road signs with COCO labels:  {folder}",
        "",
        "Train a detector of the triangular ones, and measure it on the validation images:",
        f"  {shlex.join(['pedhog', 'train', *data, '--out', model])}",
        f"  {shlex.join(['pedhog', 'evaluate', *data, '--model', model])}",
        sep="\n",
    )


def _find_people(out: Path) -> None:
    from detector.model.file import load_model
    from detector.plots.saving import save_figure
    from detector.plots.weights import draw_weights

    photo, clip = (_copy_sample(name, out) for name in ("street.jpg", "street.mp4"))
    drawn, records, weights = out / "drawn", out / "detections.jsonl", out / "weights.png"
    inputs = [str(photo), str(clip)]
    detect(inputs, min_height=MIN_HEIGHT, draw=drawn, out=records)
    save_figure(draw_weights(load_model()), weights)
    options = ["--min-height", str(MIN_HEIGHT), "--draw", str(drawn), "--out", str(records)]
    print(
        f"Photo with boxes:   {drawn / photo.name}",
        f"Clip with boxes:    {drawn / clip.name}",
        f"Boxes and scores:   {records}",
        f"The SVM's weights:  {weights}",
        "",
        "This does the same, and takes your own files too:",
        f"  {shlex.join(['pedhog', 'detect', *inputs, *options])}",
        sep="\n",
    )


def _copy_sample(name: str, folder: Path) -> Path:
    _write(folder / name, (files("detector._sample") / name).read_bytes())
    return folder / name


def _write(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        if path.exists() and path.read_bytes() != content:
            raise PedhogError(f"{path}: the demo would overwrite this file; choose another --out")
        scratch.write_bytes(content)
