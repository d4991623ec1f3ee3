"""One image or frame: the unit of work, on a thread or on a cluster's worker alike."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from detector.detector import Detector
from detector.errors import PedhogError
from detector.media.frames import Moment
from detector.media.images import read_image, write_image
from detector.plots.overlay import draw_detections
from detector.results.record import Failure, Record


@dataclass(frozen=True)
class Job:
    number: int
    """Which source of the run this belongs to."""
    source: str
    image: Path | np.ndarray | None = None
    """An absolute path, or a frame's pixels."""
    moment: Moment | None = None
    drawn_path: Path | None = None
    is_recorded: bool = False
    """By an earlier run. The frame is needed again only for the drawn video."""
    error: str = ""
    """Why the source gives no more; it travels as a job to keep its place in the order."""


@dataclass(frozen=True)
class Outcome:
    job: Job
    record: Record | Failure
    picture: np.ndarray | None = None


def work(finder: Detector, for_preview: bool, job: Job) -> Outcome:
    """Detect, and write an image's drawing. A frame's is returned, to be encoded in order."""
    image, job = job.image, replace(job, image=None)
    if image is None:
        return Outcome(job, Failure(job.source, job.error))
    try:
        pixels = read_image(image) if isinstance(image, Path) else image
    except PedhogError as error:
        return Outcome(job, Failure(job.source, str(error).replace(str(image), job.source, 1)))
    try:
        found = finder.detect(pixels)
    except PedhogError as error:
        return Outcome(job, Failure(job.source, f"{job.source}: {error}"))
    frame, time = (job.moment.index, job.moment.time) if job.moment else (None, None)
    record = Record(job.source, frame, time, pixels.shape[1], pixels.shape[0], found)
    if not (job.drawn_path or for_preview):
        return Outcome(job, record)
    picture = draw_detections(pixels, found)
    if job.drawn_path and not job.moment:
        write_image(job.drawn_path, picture)
    return Outcome(job, record, picture if job.moment or for_preview else None)
