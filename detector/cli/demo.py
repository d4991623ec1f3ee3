"""`pedhog demo`"""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Option

from detector.cli.detect import detect
from detector.errors import PedhogError
from detector.io.atomic import atomic_path

EXAMPLE = "pedhog demo --out first-look"
MIN_HEIGHT = 60
"""The farthest people of the sample are a little taller."""


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("pedhog-demo"),
) -> None:
    """Find the people in a bundled photo and clip, and draw the model's weights."""
    from detector.io.model_file import load_model
    from detector.plots.saving import save_figure
    from detector.plots.weights import plot_weights

    photo, clip = (_copy_sample(name, out) for name in ("street.jpg", "street.mp4"))
    drawn, records, weights = out / "drawn", out / "detections.jsonl", out / "weights.png"
    inputs = [str(photo), str(clip)]
    detect(inputs, min_height=MIN_HEIGHT, draw=drawn, out=records)
    save_figure(plot_weights(load_model("pedestrian")), weights)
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
    content, copy = (files("detector._sample") / name).read_bytes(), folder / name
    with atomic_path(copy) as scratch:
        if copy.exists() and copy.read_bytes() != content:
            raise PedhogError(f"{copy}: the demo would overwrite this file; choose another --out")
        scratch.write_bytes(content)
    return copy
