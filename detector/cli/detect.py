"""`pedhog detect`"""

import math
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from detector import defaults
from detector.cli import options

EXAMPLE = "pedhog detect photos/ clip.mp4 --draw drawn/ --out people.jsonl"


class FormatName(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    coco = "coco"
    mot = "mot"


_INPUT_HELP = "Images, folders, globs, video files, stream URLs, or camera:N."
_FORMAT_HELP = "Default: by the ending of --out, else a table on a terminal and jsonl in a pipe."


def detect(
    inputs: Annotated[list[str], Argument(metavar="INPUT", help=_INPUT_HELP)],
    model: options.ModelOption = defaults.MODEL,
    preset: options.Preset = options.DEFAULT_PRESET,
    threshold: options.Threshold = None,
    min_height: options.MinHeight = None,
    max_height: options.MaxHeight = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    format_name: Annotated[FormatName | None, Option("--format", help=_FORMAT_HELP)] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the results here.")] = None,
    ids: Annotated[
        Path | None, Option(metavar="LABELS.json", help="COCO labels that give the images' ids.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the JSON lines in --out.")] = False,
    draw: Annotated[
        Path | None, Option(metavar="DIR", help="Write images and videos with their boxes here.")
    ] = None,
    show: Annotated[bool, Option("--show", help="Preview in a window.")] = False,
    start: Annotated[float, Option(metavar="SECONDS", help="Where each video starts.")] = 0.0,
    end: Annotated[float | None, Option(metavar="SECONDS", help="Where it ends.")] = None,
    every: Annotated[int, Option(metavar="N", min=1, help="Scan every Nth frame.")] = 1,
) -> None:
    """Find people in images, video and live streams."""
    from detector.cli.console import complain
    from detector.cli.detect_output import choose_output
    from detector.cli.detect_run import Run
    from detector.detector import Detector
    from detector.media.frames import Selection
    from detector.media.inputs import resolve
    from detector.pipeline.drawn_paths import DrawnPaths
    from detector.pipeline.pipeline import Pipeline
    from detector.runtime.cluster import open_workers
    from detector.runtime.workers import thread_count

    selection = Selection(start, math.inf if end is None else end, every)
    sources = resolve(inputs)
    output = choose_output(sources, format_name, out, ids, resume, model)
    scan = partial(
        Detector,
        preset=preset.value,
        threshold=threshold,
        min_height=min_height,
        max_height=max_height,
    )
    threads = thread_count(threads)
    shared = scan(model, threads=threads)
    with open_workers(threads, scheduler) as workers:
        pipeline = Pipeline(
            shared=shared,
            single=scan(shared.model, threads=1),
            workers=workers,
            threads=threads,
            selection=selection,
            drawn=DrawnPaths(draw, sources) if draw else None,
            for_preview=show,
            notify=complain,
        )
        status = Run(pipeline, sources, output).finish()
    if status:
        raise Exit(status)
