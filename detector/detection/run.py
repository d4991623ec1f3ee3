"""Detect in many inputs, and write a record of each picture: the work of `pedhog detect`."""

import hashlib
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from detector.base.errors import OptionError
from detector.base.files.documents import stream_lines
from detector.base.runtime.workers import open_workers, thread_count
from detector.base.wording import counted
from detector.detection.detector import Detector, for_detecting, pipeline_of, search_of
from detector.detection.options import DetectOptions, SearchOptions
from detector.detection.scanning.heights import choose_min_height
from detector.io.media.inputs import Kind, Source
from detector.io.options import ReadingOptions
from detector.io.pipeline.drawn_paths import DrawnPaths, check_results_path
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.pipeline import Run
from detector.io.pipeline.reading import Draw
from detector.io.records.file import ResultFile, Write
from detector.io.records.formats import FORMATS, Coco, Csv
from detector.io.records.resume import Checkpoint, note_settings, recover

_log = logging.getLogger(__name__)


@dataclass
class ScannedHeights:
    """The least and the greatest height that the scans of a run's pictures have started from."""

    detector: Detector
    least: float = math.inf
    greatest: float = 0

    def write(self, item: object) -> None:
        if isinstance(item, Frame):
            height = search_of(self.detector, item.size).cascade.min_height
            self.least, self.greatest = min(self.least, height), max(self.greatest, height)


@contextmanager
def detection_run(
    inputs: Sequence[str],
    search: SearchOptions,
    reading: ReadingOptions,
    options: DetectOptions,
    stdout: Write,
    draw: Draw,
    *,
    show: bool = False,
    choose_height: bool = False,
) -> Iterator[tuple[Run, ResultFile, ScannedHeights]]:
    """A run that is ready, and its outputs. A wrong option fails before any file is touched."""
    sources, out = for_detecting(inputs, reading), options.out
    _check_output(sources, options)
    check_results_path(out, sources, search.model, options.ids)
    # A camera's log cannot be made again, so it is never replaced.
    is_log = any(source.is_unattended for source in sources)
    if is_log and options.format == "coco" and out and out.is_file():
        why = "a COCO file cannot be added to, and a camera's log is never replaced"
        raise OptionError(f"{out}: {why}; remove it, or write a .jsonl file")
    append = options.append or (is_log and options.format != "coco")
    records = _result_file(sources, options, stdout, append or options.resume)
    provisional = search.model_copy(update={"min_height": 1}) if choose_height else search
    detector = Detector(options=provisional)
    others = search.model, options.ids, out
    drawn = DrawnPaths(options.draw, sources, *others) if options.draw else None
    threads = thread_count(search.threads)
    with open_workers(threads, options.scheduler) as workers, records:
        resumed = recover(out) if options.resume and out else Checkpoint()
        height, earlier = search.min_height, (resumed.settings or {}).get("min_height")
        if choose_height:
            height = earlier or _chosen_height(detector, sources, reading, drawn, threads)
        elif height is None and earlier == detector.model.object_height:
            height = earlier  # what older logs note for the default
        if height != search.min_height and (choose_height or not detector.model.geometry):
            detector = Detector(options=search.model_copy(update={"min_height": height}))
        if out and options.format == "jsonl" and not append:
            settings = _settings(detector, search, reading) | {"min_height": height}
            resumed.check(out, settings)
            if not resumed.records and (out.is_file() or not out.exists()):
                records.on_first_line = partial(note_settings, out, settings)
        if resumed.records:
            _log.info(f"Resuming after {counted(resumed.records, 'record')}.")
        pipeline = replace(
            pipeline_of(detector, reading),
            workers=workers,
            draw=draw,
            drawn=drawn,
            keep_drawings=show,
            resumed=resumed,
        )
        records.name_of = resumed.name_of
        heights = ScannedHeights(detector)
        yield Run(pipeline, sources, [records, heights]), records, heights


def _chosen_height(
    detector: Detector,
    sources: Sequence[Source],
    reading: ReadingOptions,
    drawn: DrawnPaths | None,
    threads: int,
) -> float:
    from detector.io.media.sample import sample_pictures

    pictures = sample_pictures(sources, reading.selection, drawn.skipped if drawn else None)
    height = choose_min_height(detector.model, pictures, threads, detector.max_height)
    _log.info(f"Chose --min-height {height:g} from a sample of the inputs.")
    return height


def _check_output(sources: Sequence[Source], options: DetectOptions) -> None:
    kinds = [source.kind for source in sources if source.kind is not Kind.FAILED]
    if options.resume and (options.format != "jsonl" or options.out is None):
        raise OptionError("--resume continues JSON lines, so it needs --out FILE.jsonl")
    if options.resume and Kind.LIVE in kinds:
        raise OptionError("--resume cannot continue a live source; --append adds to its file")
    if options.append and options.resume:
        raise OptionError("--append does not go with --resume")
    if options.append and (options.format == "coco" or options.out is None):
        raise OptionError("--append adds lines to a file, so it needs --out, and no COCO format")
    if options.format == "mot" and len(kinds) > 1 and set(kinds) != {Kind.IMAGE}:
        raise OptionError("MOT output holds one sequence: give one video, one folder, or images")
    if options.ids and (options.format != "coco" or {Kind.VIDEO, Kind.LIVE} & set(kinds)):
        raise OptionError("--ids is for still images with --format coco")


def _result_file(
    sources: Sequence[Source], options: DetectOptions, stdout: Write, append: bool
) -> ResultFile:
    is_live, name = any(source.kind is Kind.LIVE for source in sources), str(options.format)
    has_clock = any(source.is_unattended for source in sources)
    if append and name == "csv" and options.out and options.out.is_file():  # it keeps its columns
        headers = (line for _, line in stream_lines(options.out, math.inf) if "score" in line)
        has_clock = next(("clock" in header for header in headers), has_clock)
    form = Csv(live=has_clock) if name == "csv" else FORMATS[name]()
    if options.ids:
        from detector.io.labels.json_formats import read_image_ids

        form = Coco(read_image_ids(options.ids))
    growing = name == "jsonl" or is_live
    return ResultFile(form, options.out or stdout, growing=growing, append=append)


def _settings(detector: Detector, search: SearchOptions, reading: ReadingOptions) -> dict[str, Any]:
    """With the minimum height, all that decides a run's records."""
    weights = b"".join(array.tobytes() for stage in detector.model.stages for array in stage.heads)
    return {
        "model": hashlib.sha256(weights).hexdigest(),
        "threshold": detector.threshold,
        "max_height": detector.max_height,
        "linear": detector.model.stages[-1].kernel is None,
        "preset": search.preset,
        **reading.model_dump(include={"start", "end", "every", "rotate", "frame_aspect"}),
    }
