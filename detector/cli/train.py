"""`pedhog train`"""

from pathlib import Path

from typer import Exit

from detector.cli.console import complain, progress_bar, say
from detector.cli.options import with_options
from detector.training.options import TrainingOptions

EXAMPLE = "pedhog train --data labels.json --label person --out mine.npz --report mine.html"


@with_options(required="out")
def train(options: TrainingOptions) -> None:
    """Train a model on labelled images, on crops and negative images, or on both."""
    from detector.training import run

    out, report = options.out, options.report
    before = _stamp(out)
    try:
        with progress_bar() as progress:
            model = run.train(options=options, progress=progress)
    except KeyboardInterrupt:
        state = "was not written" if _stamp(out) == before else "holds the last finished round"
        complain(f"interrupted; {out} {state}")
        raise Exit(130) from None
    say(f"Wrote {out}" + (f" and {report}" if report else ""))
    if unreadable := model.training["data"]["unreadable_images"]:
        complain(f"the model was trained without {unreadable} of the images, named above")
        raise Exit(1)


def _stamp(path: Path | None) -> int | None:
    try:
        return path.stat().st_mtime_ns if path else None
    except OSError:
        return None
