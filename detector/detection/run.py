"""Detect in many inputs, and write a record of each picture: the work of `pedhog detect`."""

import hashlib
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from detector.base.boxes import sizes
from detector.base.defaults import PresetName
from detector.base.errors import OptionError
from detector.base.files.documents import stream_lines
from detector.base.runtime.workers import Threads, open_workers, thread_count
from detector.base.wording import counted
from detector.detection.detector import Detector, for_detecting, pipeline_of
from detector.detection.model import Model
from detector.detection.options import DetectOptions, SearchOptions
from detector.detection.scanning.cascade import Cascade
from detector.detection.scanning.search import Search
from detector.io.media.inputs import Kind, Source
from detector.io.options import ReadingOptions
from detector.io.pipeline.drawn_paths import DrawnPaths, check_results_path
from detector.io.pipeline.pipeline import Run
from detector.io.pipeline.reading import Draw
from detector.io.records.file import ResultFile, Write
from detector.io.records.formats import FORMATS, Coco, Csv
from detector.io.records.resume import Checkpoint, note_settings, recover

_log = logging.getLogger(__name__)

_GIVEN_UP = 0.05  # the share of a sample's objects, the shortest, that are taken to be false
_SAFETY = 0.9  # of the sample's shortest height, which is not the shortest of all
_SURE = 0.3  # the score above the threshold that a sample's box needs to count
_MOST_PIXELS = 8_000_000  # of a sample's first level: a large photo is not searched for specks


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
) -> Iterator[tuple[Run, ResultFile, Detector]]:
    """A ready run, its file and its detector. A wrong option fails before any file is touched."""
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
        if choose_height and not earlier:
            from detector.io.media.recordings import sample_pictures

            sample = sample_pictures(sources, reading.selection, drawn.skipped if drawn else None)
            height = choose_min_height(detector.model, sample, threads, detector.max_height)
            _log.info(f"Chose --min-height {height:g} from a sample of the inputs.")
        elif choose_height or (height is None and earlier == detector.model.object_height):
            height = earlier  # what the first run chose, or what older logs note for the default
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
        yield Run(pipeline, sources, [records]), records, detector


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


def choose_min_height(
    model: Model, pictures: Iterable[np.ndarray], threads: int = 1, max_height: float | None = None
) -> float:
    """Scan a sample of RGB pictures for small objects too, and reach just below what is there.

    The result is never above the model's own height, which is also what an empty sample gives.
    """
    usual = min(model.object_height, max_height or math.inf)
    first, heights = model.stages[0].window.object_height, [np.empty(0)]
    # Below the first stage's own size, enlarging shows it nothing new.
    least = min(math.ceil(min(first, model.object_height / 2)), usual)
    for pixels in pictures:
        affordable = math.sqrt(pixels.shape[0] * pixels.shape[1] / _MOST_PIXELS)
        lowest = min(max(least, affordable * first), usual)
        cascade = Cascade.of(model, PresetName.fast, lowest, max_height, Threads(threads))
        found = Search(cascade).find(pixels, model.threshold + _SURE)
        heights.append(sizes(found.clipped(*pixels.shape[1::-1]).boxes)[:, 1])
    if not len(every := np.concatenate(heights)):
        return usual
    return min(max(math.floor(_SAFETY * np.quantile(every, _GIVEN_UP)), least), usual)
