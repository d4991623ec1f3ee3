"""`pedhog detect`"""

import hashlib
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Exit, Option

from detector.base import defaults
from detector.base.errors import OptionError, check_ranges
from detector.cli import options
from detector.cli.console import counted, say, write_stdout

if TYPE_CHECKING:
    from detector.cli.running import Terminal
    from detector.detection.detector import Detector
    from detector.detection.scanning.heights import HeightTally
    from detector.io.media.frames import Selection
    from detector.io.media.inputs import Source
    from detector.io.pipeline.drawn_paths import DrawnPaths
    from detector.io.records.file import ResultFile

EXAMPLE = "pedhog detect photos/ clip.mp4 --draw drawn/ --out people.jsonl"


class FormatName(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    coco = "coco"
    mot = "mot"


_FORMAT_HELP = "Default: by the ending of --out, else a table on a terminal and jsonl in a pipe."
_AUTO = "auto"


def _pixels_or_auto(text: str) -> float | str:
    try:
        return _AUTO if text.strip().lower() == _AUTO else float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is neither a number of pixels nor '{_AUTO}'") from None


_MinHeight = Annotated[
    Any,
    Option(
        metavar="PX|auto",
        parser=_pixels_or_auto,
        help="Shortest object to look for; auto chooses it from a sample of the inputs. "
        "Default: the model's object height.",
    ),
]


def detect(
    inputs: options.Inputs,
    model: options.ModelOption = defaults.MODEL,
    preset: options.Preset = options.DEFAULT_PRESET,
    linear: options.Linear = False,
    threshold: options.Threshold = None,
    min_height: _MinHeight = None,
    max_height: options.MaxHeight = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    format_name: Annotated[FormatName | None, Option("--format", help=_FORMAT_HELP)] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the results here.")] = None,
    ids: Annotated[
        Path | None, Option(metavar="LABELS.json", help="COCO labels that give the images' ids.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the JSON lines in --out.")] = False,
    draw: options.Draw = None,
    show: options.Show = False,
    start: options.Start = 0.0,
    end: options.End = None,
    every: options.Every = 1,
    rotate: options.Rotate = None,
    frame_aspect: options.FrameAspect = None,
    reconnect: options.Reconnect = None,
    append: Annotated[bool, Option("--append", help="Add to what --out already holds.")] = False,
) -> None:
    """Find people in images, video and live streams."""
    from detector.base.runtime.cluster import open_workers
    from detector.base.runtime.workers import thread_count
    from detector.cli.running import Terminal
    from detector.detection.detector import Detector, as_model, for_detecting
    from detector.detection.model import without_kernel
    from detector.detection.scanning.heights import HeightTally
    from detector.io.media.correction import Correction
    from detector.io.media.frames import Selection
    from detector.io.media.inputs import resolve
    from detector.io.pipeline.drawn_paths import DrawnPaths, check_results_path
    from detector.io.pipeline.pipeline import Pipeline
    from detector.io.pipeline.run import Run
    from detector.io.records.output import Records
    from detector.io.records.resume import Checkpoint, note_settings, recover

    check_ranges(reconnect=reconnect)
    selection = Selection(start, math.inf if end is None else end, every)
    sources = for_detecting(resolve(inputs, Correction(rotate, frame_aspect)), end, reconnect)
    name = _format_name(format_name, out)
    _check_output(sources, name, out, ids, resume, append)
    check_results_path(out, sources, model, ids)
    is_unattended = append or reconnect is not None
    # A camera's log cannot be made again, so it is never replaced.
    append = append or (name != "coco" and any(source.is_unattended for source in sources))
    results = _results(sources, name, out, ids, resume or append, is_unattended)
    threads = thread_count(threads)
    scan = partial(Detector, preset=preset.value, threshold=threshold, max_height=max_height)
    # A wrong option fails here, before any file is touched.
    loaded = without_kernel(as_model(model)) if linear else model
    finder = scan(loaded, min_height=1 if min_height == _AUTO else min_height)
    drawn = DrawnPaths(draw, sources, model, ids, out) if draw else None
    with open_workers(threads, scheduler) as workers, Records(results) as records:
        resumed = recover(out) if resume and out else Checkpoint()
        if min_height == _AUTO:
            min_height = (resumed.settings or {}).get("min_height") or _chosen_height(
                finder, sources, selection, drawn, threads
            )
        finder = scan(finder.model, min_height=min_height, threads=threads)
        if out and name == "jsonl" and not append:
            settings = _settings(finder, preset=preset.value, start=start, end=end, every=every)
            settings |= {"rotate": rotate or None, "frame_aspect": frame_aspect}
            resumed.check(out, settings)
            if not resumed.records and (out.is_file() or not out.exists()):
                results.on_first_line = partial(note_settings, out, settings)
        if resumed.records:
            say(f"Resuming after {counted(resumed.records, 'record')}.")
        pipeline = Pipeline(
            detect=scan(finder.model, min_height=min_height, threads=1).detect,
            detect_alone=finder.detect,
            threads=threads,
            workers=workers,
            selection=selection,
            reconnect=math.inf if reconnect is None else reconnect,
            drawn=drawn,
            keep_drawings=show,
            resumed=resumed,
        )
        records.name_of = resumed.name_of
        heights = HeightTally(finder.model, finder.min_height)
        run = Run(pipeline, sources, [records, _Heights(heights)])
        terminal = Terminal(run)
        terminal.follow()
    terminal.failures += records.refused
    if not run.outputs.reader_left:
        say(_summary(terminal, finder, heights.suggestion))
        terminal.wait_for_window()
    if terminal.status:
        raise Exit(terminal.status)


@dataclass
class _Heights:
    tally: "HeightTally"

    def write(self, item: object) -> None:
        if found := getattr(item, "detections", None):
            self.tally.add(found.boxes)


def _chosen_height(
    finder: "Detector",
    sources: Sequence["Source"],
    selection: "Selection",
    drawn: "DrawnPaths | None",
    threads: int,
) -> float:
    from detector.detection.scanning.heights import choose_min_height
    from detector.io.media.sample import sample_pictures

    pictures = sample_pictures(sources, selection, drawn.skipped if drawn else None)
    height = choose_min_height(finder.model, pictures, threads, finder.max_height)
    say(f"Chose --min-height {height:g} from a sample of the inputs.")
    return height


def _format_name(name: str | None, out: Path | None) -> str:
    from detector.io.records.formats import format_by_ending

    return name or (format_by_ending(out) if out else "table" if sys.stdout.isatty() else "jsonl")


def _check_output(
    sources: Sequence["Source"],
    name: str,
    out: Path | None,
    ids: Path | None,
    resume: bool,
    append: bool,
) -> None:
    from detector.io.media.inputs import Kind

    kinds = [source.kind for source in sources if source.kind is not Kind.FAILED]
    if resume and (name != "jsonl" or out is None):
        raise OptionError("--resume continues JSON lines, so it needs --out FILE.jsonl")
    if resume and Kind.LIVE in kinds:
        raise OptionError("--resume cannot continue a live source; --append adds to its file")
    if append and resume:
        raise OptionError("--append does not go with --resume")
    if append and (name == "coco" or out is None):
        raise OptionError("--append adds lines to a file, so it needs --out, and no COCO format")
    if name == "mot" and len(kinds) > 1 and set(kinds) != {Kind.IMAGE}:
        raise OptionError("MOT output holds one sequence: give one video, one folder, or images")
    if ids and (name != "coco" or {Kind.VIDEO, Kind.LIVE} & set(kinds)):
        raise OptionError("--ids is for still images with --format coco")


def _results(
    sources: Sequence["Source"],
    name: str,
    out: Path | None,
    ids: Path | None,
    append: bool,
    is_unattended: bool,
) -> "ResultFile":
    from detector.io.media.inputs import Kind
    from detector.io.records.file import ResultFile
    from detector.io.records.formats import FORMATS, Coco, Csv

    is_live = any(source.kind is Kind.LIVE for source in sources)
    # Programs count CSV's columns, so the clock is added only beside an option that is as new.
    form = Csv(live=is_live and is_unattended) if name == "csv" else FORMATS[name]()
    if ids:
        from detector.io.labels.coco import read_image_ids

        form = Coco(read_image_ids(ids))
    return ResultFile(form, out or write_stdout, growing=name == "jsonl" or is_live, append=append)


def _settings(finder: "Detector", **others: object) -> dict[str, Any]:
    """All that decides a run's records."""
    weights = b"".join(array.tobytes() for stage in finder.model.stages for array in stage.heads)
    return {
        "model": hashlib.sha256(weights).hexdigest(),
        "threshold": finder.threshold,
        "min_height": finder.min_height,
        "max_height": finder.max_height,
        "linear": finder.model.stages[-1].kernel is None,
        **others,
    }


def _summary(run: "Terminal", finder: "Detector", lower_height: int | None) -> str:
    noun = defaults.nouns(finder.model.label)
    counts, seconds = {"image": run.images, "frame": run.frames}, run.seconds
    scanned = " and ".join(counted(n, what) for what, n in counts.items() if n) or "0 images"
    tallest = "up" if finder.max_height is None else f"to {finder.max_height:g} px"
    sentences = [
        *(["Interrupted."] if run.was_interrupted else []),
        f"Found {counted(run.found, *noun)} in {scanned}; {seconds:.1f} s, "
        f"{sum(counts.values()) / seconds:.1f} a second.",
        f"Scanned heights from {finder.min_height:g} px {tallest}.",
        *run.troubles(),
    ]
    if sum(counts.values()) and not run.found:
        sentences.append(f"For smaller {noun[1]}, lower --min-height.")
    elif lower_height:
        sentences.append(f"Many boxes are at the lower limit; try --min-height {lower_height}.")
    return " ".join(sentences)
