"""Teach a model one camera, without labels: the function behind `pedhog adapt`."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from detector.base.errors import OptionError, PedhogError
from detector.base.options import with_keywords
from detector.base.runtime.progress import Progress, logging_to, tracked
from detector.base.runtime.workers import Threads, thread_count
from detector.base.shapes import Shapes
from detector.detection.detector import SourceLike, as_model
from detector.detection.model import Model
from detector.io.media.frames import Selection
from detector.io.media.inputs import Kind, Source
from detector.io.media.sample import stretches
from detector.io.options import ReadingOptions
from detector.io.pipeline.pipeline import Pipeline
from detector.training.adapting.adaptation import Adaptation, Outcome, kept
from detector.training.adapting.footage import MOST_SHOTS, Recorder, find_foreground, shots_of
from detector.training.adapting.options import NOT_FOR_ADAPTING, AdaptOptions
from detector.training.reports.history import Example
from detector.training.run import check_outputs
from detector.training.upright import for_scanning

_log = logging.getLogger(__name__)

_MAIN_VIEW = 0.4  # of the footage must show one view


@with_keywords(without=NOT_FOR_ADAPTING)
def adapt(
    source: SourceLike,
    *,
    options: AdaptOptions,
    reading: ReadingOptions,
    progress: Progress | None = None,
    log: Callable[[str], None] | None = None,
) -> Model:
    """Learn a fixed camera's geometry, people and background from its footage.

    The keywords are the options of `pedhog adapt`. `log` is called with each line that the command
    would print. The model's `training["adapted"]` says what was learned.
    """
    model, out, report = options.model, options.out, options.report
    sources = _checked(reading.videos(source), reading.selection)
    first, workers = as_model(model), Threads(thread_count(options.threads))
    shapes = Shapes.parse((), (), options.ignore)
    check_outputs(out, report, [model, *(each.address for each in sources)])
    with logging_to(log), TemporaryDirectory(prefix="pedhog-") as folder:
        recorder = Recorder(Path(folder), shapes)
        _record(recorder, sources, reading.selection, workers.count, progress)
        takes, shots = recorder.main_view(), shots_of(recorder.takes)
        shot = takes[0].shots[0]
        size = shot.size[0] * shot.zoom, shot.size[1] * shot.zoom
        shapes.check_within((sources[0].name, size))
        if len(shots_of(takes)) < _MAIN_VIEW * len(shots):
            why = "the camera moves, so neither its geometry nor its background can be learned."
            outcome = kept(first, shots, why, workers)
        else:
            find_foreground(takes, workers)
            work = Adaptation(first, takes, Path(folder), workers, progress)
            label = options.label or first.label
            outcome = work.from_motion(label) if options.from_motion else work.from_people()
        adapted = _concluded(outcome, first, size)
        if out is not None:
            adapted.save(out)
        if report is not None:
            name = "the one given" if isinstance(model, Model) else Path(model).name
            _write_report(report, first, name, replace(outcome, model=adapted))
    return adapted


def _checked(sources: list[Source], selection: Selection) -> list[Source]:
    for source in sources:
        if source.kind is Kind.FAILED:
            raise PedhogError(source.error)
        if source.is_unattended and selection.end == math.inf:
            raise OptionError(f"{source.name}: say how long to watch it, as with --end 600")
    return sources


def _record(
    recorder: Recorder,
    sources: Sequence[Source],
    selection: Selection,
    threads: int,
    progress: Progress | None,
) -> None:
    """Watch live sources to their end, and stretches of each file in turn until it is enough."""
    files = [source for source in sources if source.kind is not Kind.LIVE]
    for source in (source for source in sources if source.kind is Kind.LIVE):
        with closing(Pipeline(threads=threads, selection=selection).frames([source])) as frames:
            footage = ((frame.moment, frame.picture) for frame in frames if frame.moment)
            recorder.record(source.name, tracked(footage, "Watching", None, progress))
    each = ([(source, part) for part in stretches(source, selection)] for source in files)
    for source, part in filter(None, chain.from_iterable(zip_longest(*each))):
        recorder.record(Path(source.name).name, tracked(part, "Reading", None, progress))
        if recorder.shots >= MOST_SHOTS:
            break
    if not recorder.takes:
        raise PedhogError(f"{sources[0].name}: it has no frame between --start and --end")


def _concluded(outcome: Outcome, start: Model, size: tuple[int, int]) -> Model:
    """Say what was learned, and note it in the model."""
    facts, model = outcome.facts(), outcome.model
    if outcome.kind != "kept" and model.geometry and (geometry := model.geometry.at(size)):
        model = for_scanning(model, geometry)
        _log.info(
            "Learned from {boxes:,} boxes of {tracks} tracks in {frames} frames. They are "
            "{heights[0]:g} to {heights[1]:g} px tall.".format(**facts)
        )
        _log.info(geometry.description())
    _log.log(logging.INFO if facts["boxes"] else logging.WARNING, outcome.reason)
    shortest = model.geometry.shortest if model.geometry else model.object_height
    _log.info(f"The model looks for objects from {shortest:.0f} px up.")
    earlier = start.training.get("adapted", {})
    facts["starting_threshold"] = earlier.get("starting_threshold", start.threshold)
    held_out = model.training.get("held_out") if outcome.kind == "kept" else None
    return replace(model, training=model.training | {"adapted": facts, "held_out": held_out})


def _write_report(path: str | Path, start: Model, name: str, outcome: Outcome) -> None:
    from detector.training.reports.adapting import write_adaptation_report

    people, scene = [], None
    for shot, own in outcome.labels.items():
        assert outcome.geometry
        boxes = outcome.geometry.boxes(own.people)
        for box, score in zip(boxes, own.scores.tolist(), strict=True):
            people.append(Example(shot.path, box, None if math.isnan(score) else score))
    if outcome.labels and outcome.model.geometry:
        scene = next(iter(outcome.labels)).empty()
    people.sort(key=lambda example: -math.inf if example.score is None else example.score)
    names = outcome.names | {shot.path: shot.name for shot in outcome.labels}
    write_adaptation_report(path, start, name, outcome.model, people, outcome.history, names, scene)
