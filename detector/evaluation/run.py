"""Evaluate a model, or another detector's saved results."""

import math
import os
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detector import defaults
from detector.boxes import sizes
from detector.errors import OptionError, check_ranges, check_type, refuse_with
from detector.evaluation.curve import Curve, few_objects_caution
from detector.evaluation.matching import coco_ap50, match
from detector.evaluation.mistakes import Mistakes, find_mistakes, picture_paths, save_mistakes
from detector.evaluation.per_window import WindowCurve, WindowEvaluation, evaluate_windows
from detector.evaluation.saved import saved_detections
from detector.files.atomic import check_writable, protect_inputs
from detector.files.folders import iter_images
from detector.labels.labelled import LabelledImage
from detector.labels.reading import read_labels
from detector.plots.saving import check_figure_path, save_figure
from detector.runtime.progress import Progress, tracked
from detector.runtime.workers import Threads, thread_count

if TYPE_CHECKING:
    from detector.model import Model

CURVE_THRESHOLD = -1.0
"""The scan goes down to the negatives' margin, so that the curves reach far enough."""
_MANY_LABELS = 0.1


@dataclass(frozen=True)
class ImageEvaluation:
    """The figures on labelled images. Rates are fractions from 0 to 1."""

    images: int
    objects: int
    """The labels that count."""
    ignored: int
    log_average_miss_rate: float
    average_precision: float
    coco_ap50: float
    threshold: float | None
    """At which `precision` and `recall` hold. None if every saved detection is accepted."""
    precision: float
    recall: float
    notes: tuple[str, ...]
    """What was left out, and anything else that a reader of the figures should know."""


def evaluate(
    *,
    data: str | Path | None = None,
    label: str | None = None,
    split: str | None = None,
    pos: str | Path | None = None,
    neg: str | Path | None = None,
    object_fill: float | None = None,
    model: "str | Path | Model | None" = None,
    detections: str | Path | None = None,
    preset: str | None = None,
    threshold: float | None = None,
    min_height: float | None = None,
    ignore_below: float | None = None,
    aspect: float | None = None,
    threads: int | None = None,
    plot: str | Path | None = None,
    progress: Progress | None = None,
    draw: str | Path | None = None,
) -> ImageEvaluation | WindowEvaluation:
    """Measure a detector on labelled images (`data`) or window by window (`pos` and `neg`).

    The keywords are the options of `pedhog evaluate`.
    """
    paths = {"data": data, "pos": pos, "neg": neg, "detections": detections}
    names = {"label": label, "split": split, "preset": preset}
    _check_types(paths | {"plot": plot, "draw": draw}, names, progress)
    check_type("threads", threads, Integral | None, "a whole number")
    check_ranges(
        threshold=threshold, object_fill=object_fill, ignore_below=ignore_below, aspect=aspect
    )
    workers = Threads(thread_count(threads))
    name = Path(source).stem if isinstance(source := detections or model, str | Path) else "pedhog"
    if plot is not None:
        check_figure_path(plot)

    if data is None:
        if pos is None or neg is None:
            raise OptionError("give --data, or both --pos and --neg")
        refuse_with("--pos", draw=draw)
        refuse_with("--pos", label=label, split=split, detections=detections, preset=preset)
        refuse_with("--pos", min_height=min_height, ignore_below=ignore_below, aspect=aspect)
        protect_inputs([plot], [model], iter_images(pos), iter_images(neg))
        result, windows = evaluate_windows(
            model, pos, neg, object_fill, threshold, workers, progress
        )
        _plot(plot, name, windows)
        return result

    refuse_with("--data", pos=pos, neg=neg, object_fill=object_fill)
    if detections is not None:
        refuse_with("--detections", model=model, preset=preset, min_height=min_height)
    need_pixels = detections is None or draw is not None
    labels = read_labels(data, label, split, "evaluate", need_pixels=need_pixels)
    images, notes = labels.images, list(labels.skipped)
    pictures = [] if draw is None else picture_paths(images, draw)
    protect_inputs([plot, *pictures], [model, detections], labels.files)
    if pictures:
        check_writable(pictures[0])
    heights = _counting_heights(images, ignore_below or 0)
    if detections is not None:
        found = saved_detections(Path(detections), labels, notes)
    else:
        # Imported here, so that scoring saved results does not wait for Numba.
        from detector.detector import Detector

        usual = Detector(model or defaults.MODEL, threshold=threshold, threads=1)
        threshold, aspect = usual.threshold, aspect or usual.model.object_aspect
        finder = Detector(
            usual.model,
            preset=preset or defaults.PRESET,
            threshold=min(CURVE_THRESHOLD, threshold),
            min_height=min_height,
            threads=1,
        )
        scans = workers.map(finder.detect, [image.path for image in images])
        found = list(tracked(scans, "Detecting", len(images), progress))
        notes += _too_short(heights, finder.min_height)

    curve = match(found, images, aspect=aspect, ignore_below=ignore_below or 0)
    _plot(plot, name, curve)
    lowest = -math.inf if threshold is None else threshold
    if pictures:
        mistakes = [
            find_mistakes(own, image, lowest, aspect=aspect, ignore_below=ignore_below or 0)
            for own, image in zip(found, images, strict=True)
        ]
        _draw(images, mistakes, pictures, workers, progress)
        notes.append(_drawn(mistakes, draw))
    notes += filter(None, [few_objects_caution(curve.objects)])
    return ImageEvaluation(
        images=curve.images,
        objects=curve.objects,
        ignored=curve.ignored,
        log_average_miss_rate=curve.log_average_miss_rate,
        average_precision=curve.average_precision,
        coco_ap50=coco_ap50(found, images),
        threshold=threshold,
        precision=curve.precision_at(lowest),
        recall=curve.recall_at(lowest),
        notes=tuple(notes),
    )


def _check_types(
    paths: Mapping[str, object], names: Mapping[str, object], progress: object
) -> None:
    for name, value in paths.items():
        check_type(name, value, str | os.PathLike | None, "a path")
    for name, value in names.items():
        check_type(name, value, str | None, "a string")
    check_type("progress", progress, Callable | None, "a function")


def _draw(
    images: list[LabelledImage],
    mistakes: list[Mistakes],
    paths: list[Path],
    workers: Threads,
    progress: Progress | None,
) -> None:
    saved = workers.map(lambda job: save_mistakes(*job), zip(images, mistakes, paths, strict=True))
    deque(tracked(saved, "Drawing", len(images), progress), maxlen=0)


def _drawn(mistakes: list[Mistakes], folder: object) -> str:
    missed, images = sum(len(each.missed) for each in mistakes), sum(map(bool, mistakes))
    return (
        f"{folder}: drew the misses ({missed}) and false positives "
        f"({sum(map(len, mistakes)) - missed}), which are in {images} of {len(mistakes)} images"
    )


def _counting_heights(images: list[LabelledImage], ignore_below: float) -> np.ndarray:
    heights = np.concatenate([sizes(image.boxes)[:, 1] for image in images])
    if heights.max() < ignore_below:
        raise OptionError(f"--ignore-below leaves no label: the tallest is {heights.max():g} px")
    return heights[heights >= ignore_below]


def _too_short(heights: np.ndarray, min_height: float) -> list[str]:
    short = int((heights.round() < min_height).sum())
    if short <= _MANY_LABELS * len(heights):
        return []
    enough = int(np.quantile(heights, _MANY_LABELS / 2, method="lower"))
    return [
        f"{short} of {len(heights)} labels are shorter than the {min_height:g} px that the scan "
        f"reaches: look for them with --min-height {enough}, "
        f"or leave them out with --ignore-below {min_height:g}"
    ]


def _plot(path: str | Path | None, name: str, curve: Curve | WindowCurve) -> None:
    if path is None:
        return
    from detector.evaluation.figures import draw_curves, draw_window_curves

    if isinstance(curve, Curve):
        save_figure(draw_curves({name: curve}), path)
    else:
        save_figure(draw_window_curves({name: curve}), path)
