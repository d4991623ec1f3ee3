"""Teach a model one camera, without labels: the function behind `pedhog adapt`."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from detector.base.errors import OptionError, PedhogError
from detector.base.options import with_keywords
from detector.base.runtime.progress import Progress, logging_to, tracked
from detector.base.runtime.workers import Threads, thread_count
from detector.base.shapes import Shapes
from detector.detection.detector import SourceLike, as_model
from detector.detection.model import Model
from detector.io.media.frames import Frames, Selection
from detector.io.media.inputs import Kind, Source
from detector.io.media.recordings import stretches_in_turn
from detector.io.options import ReadingOptions
from detector.io.pipeline.pipeline import Pipeline
from detector.training.adapting.adaptation import Adaptation, kept
from detector.training.adapting.footage import MOST_SHOTS, Recorder, find_foreground, shots_of
from detector.training.adapting.options import NOT_FOR_ADAPTING, AdaptOptions
from detector.training.dataset import Runner
from detector.training.fixed_camera import for_scanning
from detector.training.run import check_outputs

_log = logging.getLogger(__name__)

_MAIN_VIEW = 0.4  # A camera is fixed if this share of its footage shows one view.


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
    sources = reading.videos(source)
    for each in sources:
        if each.kind is Kind.FAILED:
            raise PedhogError(each.error)
        if each.is_unattended and reading.selection.end == math.inf:
            raise OptionError(f"{each.name}: say how long to watch it, as with --end 600")
    check_outputs(options.out, options.report, [options.model, *(s.address for s in sources)])
    with logging_to(log):
        model = learn_camera(recordings(sources, reading.selection, progress), options, progress)
        facts = model.training["adapted"]
        if facts["outcome"] != "kept" and model.geometry:
            _log.info(
                "Learned from {boxes:,} boxes of {tracks} tracks in {frames} frames. They are "
                "{heights[0]:g} to {heights[1]:g} px tall.".format(**facts)
            )
            _log.info(model.geometry.description())
        _log.log(logging.INFO if facts["boxes"] else logging.WARNING, facts["reason"])
    return model


def recordings(
    sources: Sequence[Source], selection: Selection, progress: Progress | None
) -> Iterator[tuple[str, Frames]]:
    """Each live source to its end, and then stretches of the files, with their names."""
    for source in (source for source in sources if source.kind is Kind.LIVE):
        with closing(Pipeline(selection=selection).frames([source])) as frames:
            footage = ((frame.moment, frame.picture) for frame in frames if frame.moment)
            yield source.name, tracked(footage, "Watching", None, progress)
    files = [source for source in sources if source.kind is not Kind.LIVE]
    for name, stretch in stretches_in_turn(files, selection):
        yield name, tracked(stretch, "Reading", None, progress)


def learn_camera(
    footage: Iterable[tuple[str, Frames]], options: AdaptOptions, progress: Progress | None
) -> Model:
    """Take as much of the footage as is needed, and write the files that the options ask for."""
    start, shapes = as_model(options.model), Shapes.parse((), (), options.ignore)
    workers, name = Threads(thread_count(options.threads)), ""
    with TemporaryDirectory(prefix="pedhog-") as folder:
        recorder = Recorder(Path(folder), shapes)
        for name, frames in footage:
            recorder.record(name, frames)
            if len(shots_of(recorder.takes)) >= MOST_SHOTS:
                break
        if not recorder.takes:
            raise PedhogError(f"{name}: it has no frame between --start and --end")
        takes = recorder.main_view()
        shot = takes[0].shots[0]
        size = shot.size[0] * shot.zoom, shot.size[1] * shot.zoom
        shapes.check_within((shot.source, size))
        if len(shots_of(takes)) < _MAIN_VIEW * len(shots_of(recorder.takes)):
            result = kept(start, "the camera moves, so its view cannot be learned.")
        else:
            find_foreground(takes, workers)
            work = Adaptation(start, takes, Path(folder), Runner(workers, progress))
            label = options.label or start.label
            result = work.from_motion(label) if options.from_motion else work.from_people()

        model, is_kept = result.model, result.outcome == "kept"
        if not is_kept and model.geometry:
            model = for_scanning(model, model.geometry.at(size) or model.geometry)
        threshold = start.training.get("adapted", {}).get("starting_threshold", start.threshold)
        record = {
            "adapted": result.facts() | {"starting_threshold": threshold},
            "held_out": model.training.get("held_out") if is_kept else None,
        }
        model = replace(model, training=model.training | record)
        if options.out:
            model.save(options.out)
        if options.report:
            from detector.training.reports.adapting import write_report

            given = "the one given" if isinstance(options.model, Model) else options.model
            result = replace(result, model=model)
            write_report(options.report, start, Path(given).name, result, shots_of(takes))
    return model
