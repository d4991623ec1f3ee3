"""Evaluate a model, or another detector's saved results."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detector import defaults
from detector.boxes import sizes
from detector.errors import OptionError, PedhogError, check_ranges, refuse_with
from detector.evaluation.curve import Curve
from detector.evaluation.matching import coco_ap50, match
from detector.evaluation.per_window import WindowCurve, window_curve
from detector.evaluation.results import ImageEvaluation, WindowEvaluation
from detector.evaluation.saved import saved_detections
from detector.files.atomic import protect_inputs
from detector.files.folders import find_images, iter_images
from detector.labels.labelled import LabelledImage
from detector.labels.reading import read_labels
from detector.media.images import read_image
from detector.plots.saving import check_figure_path, save_figure
from detector.runtime.progress import Progress, tracked
from detector.runtime.workers import Threads, thread_count

if TYPE_CHECKING:
    from detector.model import Model

CURVE_THRESHOLD = -1.0
"""The scan goes down to the negatives' margin, so that the curves reach far enough."""
_REFERENCE_FPPW = 1e-4
_MANY_LABELS = 0.1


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
) -> ImageEvaluation | WindowEvaluation:
    """Measure a detector on labelled images (`data`) or window by window (`pos` and `neg`).

    The keywords are the options of `pedhog evaluate`.
    """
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
        refuse_with("--pos", label=label, split=split, detections=detections, preset=preset)
        refuse_with("--pos", min_height=min_height, ignore_below=ignore_below, aspect=aspect)
        protect_inputs([plot], [model], iter_images(pos), iter_images(neg))
        result, windows = _per_window(model, pos, neg, object_fill, threshold, workers, progress)
        _plot(plot, name, windows)
        return result

    refuse_with("--data", pos=pos, neg=neg, object_fill=object_fill)
    if detections is not None:
        refuse_with("--detections", model=model, preset=preset, min_height=min_height)
    labels = read_labels(data, label, split, "evaluate", need_pixels=detections is None)
    protect_inputs([plot], [model, detections], labels.files)
    images, notes = labels.images, list(labels.skipped)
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


def _per_window(
    source: "str | Path | Model | None",
    pos: str | Path,
    neg: str | Path,
    object_fill: float | None,
    threshold: float | None,
    workers: Threads,
    progress: Progress | None,
) -> tuple[WindowEvaluation, WindowCurve]:
    from detector.detector import Detector
    from detector.scanning.window_scores import centred_window_score, every_window_score

    crops, photos = find_images(pos), find_images(neg)
    finder = Detector(source or defaults.MODEL, threshold=threshold, threads=1)
    model, fill = finder.model, object_fill or 1.0
    positives = workers.map(lambda path: centred_window_score(model, read_image(path), fill), crops)
    negatives = workers.map(lambda path: every_window_score(model, read_image(path)), photos)
    curve = window_curve(
        np.array(list(tracked(positives, "Scoring crops", len(crops), progress))),
        tracked(negatives, "Scoring negatives", len(photos), progress),
        finder.threshold,
    )
    if curve.negative_windows == 0:
        raise PedhogError(f"{neg}: every image is smaller than the model's window")
    miss_rate, false_positives = curve.rates_at(finder.threshold)
    notes = []
    if curve.negative_windows * _REFERENCE_FPPW < 1:
        notes.append(f"{neg}: too few windows to measure one false positive in 10,000")
    if object_fill is None and miss_rate > 0.5:
        notes.append("most crops were missed; if they have a margin, give --object-fill")
    return WindowEvaluation(
        positives=curve.positives,
        negative_windows=curve.negative_windows,
        miss_rate_at_1e_4_fppw=curve.miss_rate_at(_REFERENCE_FPPW),
        threshold=finder.threshold,
        miss_rate=miss_rate,
        false_positives_per_window=false_positives,
        notes=tuple(notes),
    ), curve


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
