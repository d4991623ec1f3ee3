"""Evaluate a model, or another detector's saved results."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detector.base import defaults
from detector.base.errors import OptionError, check_ranges, check_type, refuse_with
from detector.base.files.atomic import check_writable, protect_inputs
from detector.base.files.folders import iter_images
from detector.base.runtime.progress import Progress
from detector.base.runtime.workers import Threads, thread_count
from detector.io.labels.locating import folded
from detector.io.labels.reading import read_labels
from detector.pictures.saving import check_figure_path, save_figure
from detector.training.evaluation.per_image import ImageEvaluation, ImageTest
from detector.training.evaluation.per_window import WindowEvaluation, evaluate_windows

if TYPE_CHECKING:
    from detector.detection.detector import Detector
    from detector.detection.model import Model

Evaluation = ImageEvaluation | WindowEvaluation


def evaluate(
    *,
    data: str | Path | None = None,
    label: str | None = None,
    split: str | None = None,
    pos: str | Path | None = None,
    neg: str | Path | None = None,
    object_fill: float | None = None,
    model: "str | Path | Model | Sequence[str | Path | Model] | None" = None,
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
    linear: bool = False,
    images: str | Path | None = None,
) -> Evaluation | dict[str, Evaluation]:
    """Measure a detector on labelled images (`data`) or window by window (`pos` and `neg`).

    The keywords are the options of `pedhog evaluate`. A list of models gives a result for each,
    by its name.
    """
    paths = {"data": data, "pos": pos, "neg": neg, "detections": detections}
    names = {"label": label, "split": split, "preset": preset}
    _check_types(paths | {"plot": plot, "draw": draw, "images": images}, names, progress)
    check_type("threads", threads, Integral | None, "a whole number")
    check_ranges(
        threshold=threshold, object_fill=object_fill, ignore_below=ignore_below, aspect=aspect
    )
    workers = Threads(thread_count(threads))
    models = _named(model)
    if len(models) > 1:
        refuse_with("several models", draw=draw)
    if plot is not None:
        check_figure_path(plot)

    measured: dict[str, Any]
    if data is None:
        if pos is None or neg is None:
            raise OptionError("give --data, or both --pos and --neg")
        refuse_with("--pos", draw=draw, images=images)
        refuse_with("--pos", label=label, split=split, detections=detections, preset=preset)
        refuse_with("--pos", min_height=min_height, ignore_below=ignore_below, aspect=aspect)
        protect_inputs([plot], models.values(), iter_images(pos), iter_images(neg))
        measured = {
            name: evaluate_windows(finder, pos, neg, object_fill, workers, progress)
            for name, finder in _finders(models, threshold, linear).items()
        }
    else:
        refuse_with("--data", pos=pos, neg=neg, object_fill=object_fill)
        if detections is not None:
            refuse_with("--detections", model=model, preset=preset, min_height=min_height)
            refuse_with("--detections", linear=linear or None)
        need_pixels = detections is None or draw is not None
        finders = _finders(models, threshold, linear) if detections is None else {}
        sought = {folded(finder.model.label) for finder in finders.values()}
        labels = read_labels(
            data,
            label,
            split,
            "evaluate",
            need_pixels=need_pixels,
            images=images,
            model_label=sought.pop() if len(sought) == 1 else None,
        )
        test = ImageTest(labels, ignore_below or 0, aspect, draw, workers, progress)
        protect_inputs([plot, *test.pictures], [*models.values(), detections], labels.files)
        if test.pictures:
            check_writable(test.pictures[0])
        if detections is not None:
            measured = {Path(detections).stem: test.of_file(Path(detections), threshold)}
        else:
            measured = {
                name: test.of_model(finder, preset or defaults.PRESET, min_height)
                for name, finder in finders.items()
            }
    if plot is not None:
        from detector.training.evaluation.figures import draw_curves, draw_window_curves

        curves = {name: curve for name, (_, curve) in measured.items()}
        save_figure((draw_window_curves if data is None else draw_curves)(curves), plot)
    results = {name: result for name, (result, _) in measured.items()}
    return results if isinstance(model, list | tuple) else next(iter(results.values()))


def _named(model: Any) -> dict[str, Any]:
    """The models by the shortest names that tell them apart: without their folders if possible."""
    if not isinstance(model, list | tuple):
        return {Path(model).stem if isinstance(model, str | Path) else "pedhog": model}
    if not model:
        raise OptionError("the list of models is empty")
    names = [
        os.fspath(each) if isinstance(each, str | os.PathLike) else f"model {number}"
        for number, each in enumerate(model, 1)
    ]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise OptionError(f"--model {repeated[0]} is given twice")
    stems = [Path(name).stem for name in names]
    return dict(zip(stems if len(set(stems)) == len(names) else names, model, strict=True))


def _finders(
    models: dict[str, Any], threshold: float | None, linear: bool
) -> dict[str, "Detector"]:
    # Imported here, so that scoring saved results does not wait for Numba.
    from detector.detection.detector import Detector, as_model
    from detector.detection.model import without_kernel

    opened = {name: as_model(each or defaults.MODEL) for name, each in models.items()}
    return {
        name: Detector(without_kernel(each) if linear else each, threshold=threshold, threads=1)
        for name, each in opened.items()
    }


def _check_types(
    paths: Mapping[str, object], names: Mapping[str, object], progress: object
) -> None:
    for name, value in paths.items():
        check_type(name, value, str | os.PathLike | None, "a path")
    for name, value in names.items():
        check_type(name, value, str | None, "a string")
    check_type("progress", progress, Callable | None, "a function")
