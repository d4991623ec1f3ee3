"""`pedhog prelabel`"""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from detector.base import defaults
from detector.cli import options
from detector.cli.console import complain, counted, progress_bar, say

EXAMPLE = "pedhog prelabel door.mp4 --frames 20 --out door-labels"


class LabelFormat(StrEnum):
    coco = "coco"
    yolo = "yolo"
    voc = "voc"


_FRAMES_HELP = "Pick this many varied frames on which the model is least sure. Default: all."
_LABEL_HELP = "What the boxes are called in the set. Default: the model's own name for them."


def prelabel(
    inputs: options.Inputs,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder for the set.")],
    format_name: Annotated[
        LabelFormat, Option("--format", case_sensitive=False, help="The labels' format.")
    ] = LabelFormat.coco,
    frames: Annotated[int | None, Option(metavar="N", help=_FRAMES_HELP)] = None,
    model: options.ModelOption = defaults.MODEL,
    preset: options.Preset = options.DEFAULT_PRESET,
    threshold: options.Threshold = None,
    min_height: options.MinHeight = None,
    max_height: options.MaxHeight = None,
    threads: options.Threads = None,
    start: options.Start = 0.0,
    end: options.End = None,
    every: options.Every = 1,
    rotate: options.Rotate = None,
    frame_aspect: options.FrameAspect = None,
    label: Annotated[str | None, Option(metavar="NAME", help=_LABEL_HELP)] = None,
) -> None:
    """Write frames with proposed boxes, to correct in a labelling tool and train on."""
    try:
        from detector.io.media.correction import Correction
        from detector.io.media.frames import Selection
        from detector.io.media.inputs import resolve
        from detector.training.adapting import prelabelling

        with progress_bar() as progress:
            written = prelabelling.prelabel(
                resolve(inputs, Correction(rotate, frame_aspect)),
                out,
                format_name=format_name.value,
                frames=frames,
                selection=Selection(start, math.inf if end is None else end, every),
                model=model,
                preset=preset.value,
                threshold=threshold,
                min_height=min_height,
                max_height=max_height,
                threads=threads,
                progress=progress,
                label=label,
            )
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
