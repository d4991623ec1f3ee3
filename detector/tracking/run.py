"""Track whole videos and streams."""

import math
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial

from detector import defaults
from detector.detector import ModelLike, SourceLike
from detector.errors import check_ranges
from detector.media.frames import Selection
from detector.media.inputs import Kind, Source, resolve_argument
from detector.media.sequences import as_sequences
from detector.pipeline.frame import Frame
from detector.pipeline.pipeline import Pipeline
from detector.tracking.step import TrackingStep
from detector.tracking.tracker import TrackerOptions


def track(
    source: SourceLike,
    *,
    model: ModelLike = defaults.MODEL,
    preset: str = defaults.PRESET,
    threshold: float | None = None,
    min_height: float | None = None,
    max_height: float | None = None,
    threads: int | None = None,
    start: float = 0.0,
    end: float | None = None,
    every: int = 1,
    fps: float | None = None,
    online: bool = False,
    camera: str = defaults.CAMERA,
    reconnect: float = math.inf,
) -> Generator[Frame, None, None]:
    """Each frame of any input of `pedhog track`, with `detections.ids`, in bounded memory.

    The options are the command's. An input that fails raises `PedhogError`, after the frames
    before it.
    """
    check_ranges(reconnect=reconnect)
    options = TrackerOptions(model, preset, threshold, min_height, max_height, threads, camera)
    pipeline = Pipeline(
        step=partial(TrackingStep, options, online=online),
        threads=options.threads,
        selection=Selection(start, math.inf if end is None else end, every),
        reconnect=reconnect,
    )
    return pipeline.frames(as_footage(resolve_argument(source), fps))


def as_footage(sources: Sequence[Source], fps: float | None) -> list[Source]:
    """The sources with each folder as one sequence. A still image fails."""
    advice = "tracking needs a video, or a folder of frames with --fps"
    return [
        replace(each, kind=Kind.FAILED, error=f"{each.name}: it is not a video; {advice}")
        if each.kind is Kind.IMAGE
        else each
        for each in as_sequences(sources, fps)
    ]
