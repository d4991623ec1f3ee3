"""Write frames with a model's boxes as a labelled set, for a person to correct and train on."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from detector.base.boxes import sizes
from detector.base.errors import OptionError, PedhogError
from detector.base.files.atomic import atomic_folder
from detector.base.runtime.progress import Progress, tracked
from detector.detection.detector import Detector, pipeline_of
from detector.detection.options import SearchOptions
from detector.io.labels.labelled import LabelledImage
from detector.io.labels.writing import WRITERS
from detector.io.media.frames import Selection
from detector.io.media.images import write_image
from detector.io.media.inputs import Kind, Source
from detector.io.media.recordings import stated_length
from detector.io.options import ReadingOptions
from detector.io.pipeline.frame import Frame
from detector.io.records.record import Failure
from detector.training.adapting.options import PrelabelOptions

_DOUBT_WIDTH = 0.4
"""How far from the threshold a score is still doubtful. The SVM's margin is 1."""
_CANDIDATES_PER_FRAME = 4
_SCANS_PER_FRAME, _LEAST_SCANS, _USUAL_RATE = 40, 1000, 25
_THUMBNAIL = (48, 36)


@dataclass(frozen=True)
class PrelabelledSet:
    images: list[LabelledImage]
    scanned: int
    failures: list[str]
    label: str


@dataclass(frozen=True, eq=False)
class _Candidate:
    image: LabelledImage
    doubt: float
    thumbnail: np.ndarray


def prelabel(
    inputs: Sequence[str],
    options: PrelabelOptions,
    search: SearchOptions,
    reading: ReadingOptions,
    progress: Progress | None = None,
) -> PrelabelledSet:
    """Write `frames` of the inputs, or all, into a folder that is new or empty."""
    sources, selection = reading.sources(inputs), reading.selection
    finder = Detector(options=search)
    out, frames, label = options.out, options.frames, options.label or finder.model.label.strip()
    if selection.end == math.inf and any(source.is_unattended for source in sources):
        raise OptionError("a live source needs --end SECONDS")
    if frames and selection.every == 1:
        selection = replace(selection, every=_sampling_step(sources, selection, frames))
    lower = {"model": finder.model, "threshold": finder.threshold - 2 * _DOUBT_WIDTH}
    pipeline = pipeline_of(Detector(options=search.model_copy(update=lower)), reading)
    pipeline = replace(pipeline, selection=selection, keep_images=True)
    image_folder, label_files = WRITERS[options.format]
    with atomic_folder(out) as folder:
        collector = _Collector(folder / image_folder, finder.threshold)
        with pipeline, closing(pipeline.run(sources)) as items:
            scanned = tracked(collector.frames_among(items), "Scanning", None, progress)
            if frames is None:
                images = [collector.save(frame).image for frame in scanned]
            else:
                images = _choose(scanned, frames, collector)
        if not images:
            raise PedhogError("; ".join(collector.failures) or "no frame lies after --start")
        if options.format == "yolo":
            images = _with_validation(images)
        for name, text in label_files(images, label):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8", newline="\n")
    placed = [replace(image, path=out / image.path.relative_to(folder)) for image in images]
    return PrelabelledSet(placed, collector.scanned, collector.failures, label)


def _with_validation(images: list[LabelledImage]) -> list[LabelledImage]:
    """Move the last fifth to `val`, which Ultralytics needs. CVAT would import a copy twice."""
    kept = max(1, len(images) * 4 // 5)
    folder = images[0].path.parent.with_name("val")
    folder.mkdir()
    moved = [replace(i, path=i.path.rename(folder / i.path.name)) for i in images[kept:]]
    return images[:kept] + moved


class _Collector:
    """Saves frames as images, under names that every labelling tool takes."""

    def __init__(self, folder: Path, threshold: float) -> None:
        self._folder, self._threshold = folder, threshold
        self._names: dict[str, int] = {}
        self.scanned = 0
        self.failures: list[str] = []

    def frames_among(self, items: Iterable[object]) -> Iterator[Frame]:
        for item in items:
            if isinstance(item, Failure):
                self.failures.append(item.error)
            elif isinstance(item, Frame):
                self.scanned += 1
                yield item

    def doubt(self, frame: Frame) -> float:
        """About how many of its detections lie near the threshold, on either side."""
        distances = (frame.detections.scores - self._threshold) / _DOUBT_WIDTH
        return float(np.exp(-(distances**2)).sum())

    def save(self, frame: Frame) -> _Candidate:
        found, (width, height) = frame.detections, frame.size
        boxes = found.boxes[found.scores >= self._threshold].astype(float)
        boxes = boxes.clip(0, [width, height] * 2)
        path = self._folder / f"{self._new_name(frame)}.jpg"
        write_image(path, frame.image)
        image = LabelledImage(path, width, height, boxes[sizes(boxes).min(axis=1) >= 2])
        small = cv2.resize(frame.image, _THUMBNAIL, interpolation=cv2.INTER_AREA).mean(axis=2)
        return _Candidate(image, self.doubt(frame), (small - small.mean()).astype(np.float32))

    def _new_name(self, frame: Frame) -> str:
        stem = f"live{frame.number + 1}" if frame.clock else Path(frame.source).stem
        stem = re.sub(r"[^\w-]+", "_", stem).strip("_")[:60] or "image"
        name = stem if frame.index is None else f"{stem}_{frame.index:06}"
        count = self._names[name.casefold()] = self._names.get(name.casefold(), 0) + 1
        return name if count == 1 else f"{name}.{count}"  # no other name has a dot


def _sampling_step(sources: Sequence[Source], selection: Selection, frames: int) -> int:
    """A long recording need not be scanned whole for a few of its frames."""
    lengths = (stated_length(source) or 0 for source in sources if source.kind is Kind.VIDEO)
    seconds = sum(max(0, min(length, selection.end) - selection.start) for length in lengths)
    return max(1, int(seconds * _USUAL_RATE / max(_LEAST_SCANS, _SCANS_PER_FRAME * frames)))


def _choose(frames: Iterable[Frame], count: int, collector: _Collector) -> list[LabelledImage]:
    """Each next frame is the one that is most doubtful and most unlike those already chosen."""
    candidates = _most_doubtful(frames, _CANDIDATES_PER_FRAME * count, collector)
    thumbnails = np.array([candidate.thumbnail for candidate in candidates])
    # Without any doubt, variety alone decides.
    doubts = np.array([candidate.doubt for candidate in candidates]) + 0.1
    novelty, chosen = np.full(len(candidates), 255.0), np.zeros(len(candidates), bool)
    for _ in range(min(count, len(candidates))):
        best = np.where(chosen, -1, doubts * novelty).argmax()
        chosen[best] = True
        novelty = np.minimum(novelty, np.abs(thumbnails - thumbnails[best]).mean(axis=(1, 2)))
    for index in np.flatnonzero(~chosen):
        candidates[index].image.path.unlink()
    return [candidates[index].image for index in np.flatnonzero(chosen)]


def _most_doubtful(frames: Iterable[Frame], count: int, collector: _Collector) -> list[_Candidate]:
    """One frame from each of `count` to twice as many equal stretches, in one pass.

    The length is not known ahead, so stretches are joined in pairs when there are too many.
    """
    kept: list[_Candidate] = []
    best, stretch = None, 1
    for seen, frame in enumerate(frames, 1):
        best = frame if best is None else max(best, frame, key=collector.doubt)
        if seen % stretch == 0:
            kept.append(collector.save(best))
            best = None
        if len(kept) == 2 * count:
            neighbours = zip(kept[::2], kept[1::2], strict=True)
            pairs = [sorted(pair, key=lambda each: each.doubt) for pair in neighbours]
            for lesser, _ in pairs:
                lesser.image.path.unlink()
            kept, stretch = [greater for _, greater in pairs], 2 * stretch
    return kept if best is None else [*kept, collector.save(best)]
