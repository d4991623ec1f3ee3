"""`pedhog demo`"""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Option

from detector.base.errors import OptionError, PedhogError
from detector.base.files.atomic import atomic_path
from detector.cli import counting, models
from detector.cli.console import print_lines, say
from detector.cli.detect import detect

_SAMPLE = files("detector._sample")
LINE = "path=205,170,205,330"
SITE = (_SAMPLE / "site.toml").read_text("utf-8")


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("pedhog-demo"),
    training_set: Annotated[
        bool, Option("--training-set", help="Instead, write labelled road signs to train on.")
    ] = False,
    serve: Annotated[
        bool, Option("--serve", help="Instead, count the clip as a camera, with a web page.")
    ] = False,
) -> None:
    """Track the people in a bundled clip, find those in a photo, and draw the model's weights."""
    if serve and training_set:
        raise OptionError("--training-set does not go with --serve")
    if serve:
        _serve(out)
    elif training_set:
        _write_signs(out)
    else:
        _find_people(out)


def _serve(out: Path) -> None:
    site = out / "site.toml"
    _copy_sample("street.mp4", out)
    if not site.exists():  # lines that were drawn on the page stay
        _write(site, SITE.encode())
    say(f"This is `{shlex.join(['pedhog', 'serve', str(site)])}`. Copy that file for your cameras.")
    counting.serve(site)


def _write_signs(out: Path) -> None:
    from detector.io.labels.signs import sign_files

    folder, model = out / "signs", str(out / "signs.npz")
    for name, content in sign_files():
        _write(folder / name, content)
    data = ["--data", str(folder)]
    print_lines(
        f"Drawn road signs with COCO labels:  {folder}",
        "",
        "Train a detector of the triangular ones, and measure it on the validation images:",
        f"  {shlex.join(['pedhog', 'train', *data, '--out', model])}",
        f"  {shlex.join(['pedhog', 'evaluate', *data, '--model', model])}",
    )


def _find_people(out: Path) -> None:
    photo, clip = (_copy_sample(name, out) for name in ("street.jpg", "street.mp4"))
    drawn, records, weights = out / "drawn", out / "detections.jsonl", out / "weights.png"
    tracks, report = out / "tracks.jsonl", out / "report.html"
    counting.track([str(clip)], line=[LINE], draw=drawn, out=tracks, report=report)
    detect([str(photo)], draw=drawn, out=records)
    detect([str(photo), str(clip)], out=records)  # not drawn, which would replace the tracks' clip
    models.weights(weights)
    outputs = ["--draw", str(drawn), "--out", str(tracks), "--report", str(report)]
    both = [str(photo), str(clip), "--out", str(records)]
    print_lines(
        "",
        f"Clip with tracks:   {drawn / clip.name}",
        f"Paths and counts:   {report}",
        f"Tracks:             {tracks}",
        f"Photo with boxes:   {drawn / photo.name}",
        f"Boxes and scores:   {records}",
        f"The SVM's weights:  {weights}",
        "",
        "These give the same tracks and boxes, and take your own files too:",
        f"  {shlex.join(['pedhog', 'track', str(clip), '--line', LINE, *outputs])}",
        f"  {shlex.join(['pedhog', 'detect', *both])}",
    )


def _copy_sample(name: str, folder: Path) -> Path:
    _write(folder / name, (_SAMPLE / name).read_bytes())
    return folder / name


def _write(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        if path.exists() and path.read_bytes() != content:
            raise PedhogError(f"{path}: the demo would overwrite this file; choose another --out")
        scratch.write_bytes(content)
