"""`pedhog train`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from detector.base import defaults
from detector.cli.console import complain, progress_bar, say

EXAMPLE = "pedhog train --data labels.json --label person --out mine.npz --report mine.html"


def train(
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write, as NAME.npz.")],
    pos: Path | None = None,
    neg: Path | None = None,
    object_fill: float | None = None,
    object_aspect: Annotated[
        float | None,
        Option(metavar="A", help="The object's width over its height. Default: the crops' own."),
    ] = None,
    data: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Labelled images. Repeat it for several sets."),
    ] = None,
    set_aside: Annotated[
        float | None,
        Option(metavar="SHARE", help="Ignore this share of the labels: those that fit worst."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="NAME", help="The class to use, of several; for crops, a name.")
    ] = None,
    split: str | None = None,
    init: Annotated[
        str | None, Option(metavar="MODEL", help="Fine-tune this model, such as pedestrian.")
    ] = None,
    window: Annotated[
        str | None, Option(metavar="WxH", help="The window in pixels. Default: from the objects.")
    ] = None,
    features: Annotated[
        str, Option(metavar="NAME", help="rich (HOG, colour and texture), fhog, or dalal.")
    ] = defaults.FEATURES,
    c: Annotated[
        str | None,
        Option("--c", metavar="C", help="The SVM's C, or auto. Default: by the number of objects."),
    ] = None,
    rounds: Annotated[
        int, Option(metavar="N", help="Rounds of hard-negative mining.")
    ] = defaults.ROUNDS,
    mirror: Annotated[bool, Option(help="Also learn each object's mirror image.")] = True,
    kernel: Annotated[
        bool | None,
        Option(
            "--kernel/--no-kernel",
            help="Add an RBF SVM as a last look. Default: if it helps on held-out images.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="T", help="The model's default threshold. Default: from held-out images."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same model.")] = 0,
    memory: Annotated[
        str, Option(metavar="SIZE", help="The most for training windows.")
    ] = defaults.MEMORY,
    threads: int | None = None,
    scheduler: str | None = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page on how training went.")
    ] = None,
    images: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder of the images of --data, if they are not found."),
    ] = None,
) -> None:
    """Train a model on labelled images, on crops and negative images, or on both."""
    from detector.training import run

    before = _stamp(out)
    try:
        with progress_bar() as progress:
            model = run.train(
                pos=pos,
                neg=neg,
                object_fill=object_fill,
                object_aspect=object_aspect,
                data=data,
                label=label,
                split=split,
                out=out,
                window=window,
                features=features,
                c=c,
                rounds=rounds,
                mirror=mirror,
                threshold=threshold,
                seed=seed,
                memory=memory,
                threads=threads,
                scheduler=scheduler,
                report=report,
                progress=progress,
                init=init,
                kernel=kernel,
                set_aside=set_aside,
                images=images,
            )
    except KeyboardInterrupt:
        state = "was not written" if _stamp(out) == before else "holds the last finished round"
        complain(f"interrupted; {out} {state}")
        raise Exit(130) from None
    say(f"Wrote {out}" + (f" and {report}" if report else ""))
    if unreadable := model.training["data"]["unreadable_images"]:
        complain(f"the model was trained without {unreadable} of the images, named above")
        raise Exit(1)


def _stamp(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None
