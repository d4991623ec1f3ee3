"""`pedhog evaluate`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from detector.cli import options
from detector.cli.console import complain, progress_bar

EXAMPLE = "pedhog evaluate --data PennFudanPed --ignore-below 96 --plot curves.png"

_NOTES_SHOWN = 10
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


def evaluate(
    data: options.Data = None,
    label: options.Label = None,
    split: options.Split = None,
    pos: options.Positives = None,
    neg: options.Negatives = None,
    object_fill: options.ObjectFill = None,
    model: Annotated[
        str | None, Option(metavar="M", help="A model file or bundled name. Default: pedestrian.")
    ] = None,
    detections: Annotated[
        Path | None,
        Option(metavar="FILE", help="Score these JSON lines or COCO results instead of a model."),
    ] = None,
    preset: Annotated[
        options.PresetName | None,
        Option(help="The balance of speed and accuracy. Default: balanced."),
    ] = None,
    threshold: options.Threshold = None,
    min_height: options.MinHeight = None,
    ignore_below: Annotated[
        float | None, Option(metavar="PX", help="Ignore labels shorter than this. Default: none.")
    ] = None,
    aspect: Annotated[
        float | None,
        Option(metavar="A", help="Width over height to give every box. Default: the model's."),
    ] = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the curves as PNG, SVG or PDF.")
    ] = None,
    draw: Annotated[
        Path | None,
        Option(metavar="DIR", help="Save the images with misses or false positives, marked."),
    ] = None,
) -> None:
    """Measure miss rate, precision and recall on labelled images, or on crops."""
    from detector.evaluation import run

    with progress_bar() as progress:
        result = run.evaluate(
            data=data,
            label=label,
            split=split,
            pos=pos,
            neg=neg,
            object_fill=object_fill,
            model=model,
            detections=detections,
            preset=preset.value if preset else None,
            threshold=threshold,
            min_height=min_height,
            ignore_below=ignore_below,
            aspect=aspect,
            threads=threads,
            plot=plot,
            progress=progress,
            draw=draw,
        )
    # The notes on the whole run come last, after those on single labels.
    if (hidden := len(result.notes) - _NOTES_SHOWN) > 0:
        complain(f"{hidden} notes come before these; --json lists them all")
    for note in result.notes[-_NOTES_SHOWN:]:
        complain(note)
    figures = {key.replace("1e_4", "1e-4"): value for key, value in asdict(result).items()}
    print(json.dumps(figures) if as_json else _table(figures))


def _table(figures: dict[str, Any]) -> str:
    return "\n".join(
        f"{title:<29}{'none' if figures[key] is None else form.format(figures[key]):>11}"
        for key, (title, form) in _ROWS.items()
        if key in figures
    )
