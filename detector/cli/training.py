"""`pedhog prelabel`, `train`, `adapt` and `evaluate`"""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from detector.base.wording import counted
from detector.cli.console import complain, progress_bar, say, write_stdout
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
_OF_THE_DATA = ("images", "objects", "ignored", "positives")  # the same for every model
_SHORT_HEADS = {"threshold": "Threshold", "false_positives_per_window": "   FPPW"}


@with_options(required="out", without=(*FOR_VIDEO_ONLY, "reconnect"))
def prelabel(
    inputs: Inputs, *, options: PrelabelOptions, search: SearchOptions, reading: ReadingOptions
) -> None:
    """Write frames with proposed boxes, to correct in a labelling tool and train on."""
    out = options.out
    try:
        from detector.training.adapting import prelabelling

        with progress_bar() as progress:
            written = prelabelling.prelabel(inputs, options, search, reading, progress)
    except KeyboardInterrupt:
        complain(f"interrupted; {out} was not written")
        raise Exit(130) from None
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


@with_options(required="out", without=NOT_FOR_ADAPTING)
def adapt(
    inputs: Annotated[list[str], Argument(metavar="INPUT", help=_INPUT_HELP)],
    *,
    options: AdaptOptions,
    reading: ReadingOptions,
) -> None:
    """Teach a model your own camera, without labels."""
    from detector.training.adapting import run as adapting

    try:
        with progress_bar() as progress:
            adapting.adapt(inputs, options=options, reading=reading, progress=progress)
    except KeyboardInterrupt:
        complain("stopped: no model was written, and the copied frames are deleted")
        raise Exit(130) from None
    out, report = options.out, options.report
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
    if len(figures) == 1:
        (own,) = figures.values()
        print(json.dumps(own) if as_json else _table(own, _ROWS))
    elif as_json:
        print(json.dumps({"models": [{"model": name} | own for name, own in figures.items()]}))
    else:
        write_stdout(_comparison(figures))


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


def _table(figures: dict[str, Any], keys: Iterable[str]) -> str:
    return "\n".join(
        f"{_ROWS[key][0]:<29}{_shown(figures, key):>11}" for key in keys if key in figures
    )


def _comparison(figures: dict[str, dict[str, Any]]) -> str:
    """What the models were measured on, and then a row for each."""
    first, width = next(iter(figures.values())), max(map(len, ["Model", *figures]))
    keys = (key for key in _ROWS if key in first and key not in _OF_THE_DATA)
    heads = {key: _SHORT_HEADS.get(key, _ROWS[key][0].strip()) for key in keys}
    rows = [["Model".ljust(width), *heads.values()]] + [
        [name.ljust(width), *(_shown(own, key).rjust(len(head)) for key, head in heads.items())]
        for name, own in figures.items()
    ]
    return _table(first, _OF_THE_DATA) + "\n\n" + "".join("  ".join(row) + "\n" for row in rows)


def _shown(figures: dict[str, Any], key: str) -> str:
    return "none" if figures[key] is None else _ROWS[key][1].format(figures[key])
