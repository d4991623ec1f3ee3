"""`pedhog prelabel`, `train`, `adapt` and `evaluate`"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from detector.base.runtime.progress import Progress
from detector.base.wording import counted
from detector.cli.console import complain, print_lines, progress_bar, say
from detector.cli.options import Inputs, Json, with_options
from detector.detection.options import SearchOptions
from detector.io.options import FOR_VIDEO_ONLY, ReadingOptions
from detector.training.adapting.options import NOT_FOR_ADAPTING, AdaptOptions, PrelabelOptions
from detector.training.evaluation.options import EvaluationOptions
from detector.training.options import TrainingOptions

_INPUT_HELP = "Videos or folders of frames from one camera, or its live stream with --end."

_NOTES_SHOWN = 10  # so many of the last notes are printed
_ROWS = {
    "images": ("Images", "{:,}"),
    "objects": ("Objects", "{:,}"),
    "ignored": ("Ignored regions", "{:,}"),
    "log_average_miss_rate": ("Log-average miss rate", "{:.1%}"),
    "average_precision": ("Average precision", "{:.1%}"),
    "coco_ap50": ("COCO AP50", "{:.1%}"),
    "positives": ("Positives", "{:,}"),
    "negative_windows": ("Negative windows", "{:,}"),
    "miss_rate_at_1e-4_fppw": ("Miss rate at 1e-4 FPPW", "{:.1%}"),
    "threshold": ("At the threshold", "{:.3g}"),
    "precision": ("  Precision", "{:.1%}"),
    "recall": ("  Recall", "{:.1%}"),
    "miss_rate": ("  Miss rate", "{:.1%}"),
    "false_positives_per_window": ("  False positives per window", "{:.1e}"),
}


@contextmanager
def _making(out: Path | None) -> Iterator[Progress]:
    """Show a bar for long work, and after Ctrl-C say what became of its result."""

    def stamp() -> int | None:
        with suppress(OSError):
            return out.stat().st_mtime_ns if out and out.is_file() else None
        return None

    before = stamp()
    try:
        with progress_bar() as progress:
            yield progress
    except KeyboardInterrupt:
        state = "was not written" if stamp() == before else "holds the last finished round"
        complain(f"interrupted; {out} {state}")
        raise


@with_options(required="out", without=(*FOR_VIDEO_ONLY, "reconnect"))
def prelabel(
    inputs: Inputs, *, options: PrelabelOptions, search: SearchOptions, reading: ReadingOptions
) -> None:
    """Write frames with proposed boxes, to correct in a labelling tool and train on."""
    with _making(out := options.out) as progress:
        from detector.training.adapting import prelabelling

        written = prelabelling.prelabel(inputs, options, search, reading, progress)
    for failure in written.failures:
        complain(failure)
    boxes = sum(len(image.boxes) for image in written.images)
    advice = "Correct them before training: a missing box is learned as background."
    say(
        f"Wrote {counted(len(written.images), 'image')} of {written.scanned:,} scanned to {out}, "
        f"with {counted(boxes, 'proposed box', 'proposed boxes')} of '{written.label}'. "
        + (advice if boxes else "For smaller objects, lower --min-height.")
    )
    if written.failures:
        raise Exit(1)


@with_options(required="out")
def train(options: TrainingOptions) -> None:
    """Train a model on labelled images, on crops and negative images, or on both."""
    out, report = options.out, options.report
    with _making(out) as progress:
        from detector.training import run

        model = run.train(options=options, progress=progress)
    say(f"Wrote {out}" + (f" and {report}" if report else ""))
    if unreadable := model.training["data"]["unreadable_images"]:
        complain(f"the model was trained without {unreadable} of the images, named above")
        raise Exit(1)


@with_options(required="out", without=NOT_FOR_ADAPTING)
def adapt(
    inputs: Annotated[list[str], Argument(metavar="INPUT", help=_INPUT_HELP)],
    *,
    options: AdaptOptions,
    reading: ReadingOptions,
) -> None:
    """Teach a model your own camera, without labels."""
    out, report = options.out, options.report
    with _making(out) as progress:
        from detector.training.adapting import run

        run.adapt(inputs, options=options, reading=reading, progress=progress)
    say(f"Wrote {out}" + (f" and {report}" if report else "") + f". Use it with --model {out}")


@with_options()
def evaluate(*, options: EvaluationOptions, as_json: Json = False) -> None:
    """Measure miss rate, precision and recall on labelled images, or on crops."""
    from detector.training.evaluation import run

    with progress_bar() as progress:
        result = run.evaluate(options=options, progress=progress)
    results = result if isinstance(result, dict) else {"": result}
    _print_notes({name: each.notes for name, each in results.items()})
    figures = {
        name: {key.replace("1e_4", "1e-4"): value for key, value in asdict(each).items()}
        for name, each in results.items()
    }
    if not as_json:
        print_lines(*_table(figures))
    elif len(figures) == 1:
        print_lines(*map(json.dumps, figures.values()))
    else:
        print_lines(json.dumps({"models": [{"model": name} | figures[name] for name in figures]}))


def _print_notes(notes: dict[str, tuple[str, ...]]) -> None:
    """Each once, with the model's name unless it holds for all."""
    shared = set.intersection(*map(set, notes.values()))
    lines = [note for note in next(iter(notes.values())) if note in shared]
    for name, own in notes.items():
        lines += [f"{name}: {note}" for note in own if note not in shared]
    # The notes on the whole run come last, after those on single labels.
    if (hidden := len(lines) - _NOTES_SHOWN) > 0:
        complain(f"{hidden} notes come before these; --json lists them all")
    for line in lines[-_NOTES_SHOWN:]:
        complain(line)


def _table(figures: dict[str, dict[str, Any]]) -> Iterator[str]:
    """A row for each figure, and a column for each model."""
    if len(figures) > 1:
        yield f"{'Model':<29}" + "".join(f"  {name:>9}" for name in figures)
    for key, (title, form) in _ROWS.items():
        values = {name: own[key] for name, own in figures.items() if key in own}
        cells = (
            ("none" if value is None else form.format(value)).rjust(max(len(name), 9) + 2)
            for name, value in values.items()
        )
        if values:
            yield f"{title:<29}{''.join(cells)}"
