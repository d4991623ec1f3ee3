"""Evaluate a model, or another detector's saved results."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from detector.base.errors import OptionError, check_type
from detector.base.files.atomic import check_writable, protect_inputs
from detector.base.options import with_keywords
from detector.base.runtime.progress import Progress
from detector.base.runtime.workers import Threads, thread_count
from detector.detection.detector import Detector
from detector.io.labels.locating import folded
from detector.io.labels.reading import read_labels
from detector.io.media.inputs import image_files
from detector.training.dataset import Runner
from detector.training.evaluation.options import EvaluationOptions
from detector.training.evaluation.per_image import ImageEvaluation, ImageTest
from detector.training.evaluation.per_window import WindowEvaluation, evaluate_windows

Evaluation = ImageEvaluation | WindowEvaluation


@with_keywords()
def evaluate(
    *, options: EvaluationOptions, progress: Progress | None = None
) -> Evaluation | dict[str, Evaluation]:
    """Measure a detector on labelled images (`data`) or window by window (`pos` and `neg`).

    The keywords are the options of `pedhog evaluate`. A list of models gives a result for each,
    by its name.
    """
    check_type("progress", progress, Callable | None, "a function")
    models = _named(options.model)
    if len(models) > 1:
        options.refuse_with("several models", "draw")
    if options.plot:
        from detector.pictures import panels  # only now, since Matplotlib is slow to import

        panels.check_figure_path(options.plot)
    measure = _on_images if options.data else _on_windows
    measured = measure(options, models, Runner(Threads(thread_count(options.threads)), progress))
    if options.plot:
        from detector.training.evaluation.figures import draw_curves, draw_window_curves

        curves = {name: curve for name, (_, curve) in measured.items()}
        draw = draw_curves if options.data else draw_window_curves
        panels.save_figure(draw(curves), options.plot)
    results = {name: result for name, (result, _) in measured.items()}
    return results if isinstance(options.model, list | tuple) else next(iter(results.values()))


def _on_windows(
    options: EvaluationOptions, models: dict[str, Any], runner: Runner
) -> dict[str, Any]:
    if not (options.pos and options.neg):
        raise OptionError("give --data, or both --pos and --neg")
    options.refuse_with("--pos", "draw", "images", "label", "split", "detections", "preset")
    options.refuse_with("--pos", "min_height", "max_height", "ignore_below", "aspect")
    pos, neg = image_files(options.pos), image_files(options.neg)
    protect_inputs([options.plot], models.values(), pos, neg)
    return {
        name: evaluate_windows(detector, pos, neg, options.object_fill, runner)
        for name, detector in _detectors(models, options).items()
    }


def _on_images(
    options: EvaluationOptions, models: dict[str, Any], runner: Runner
) -> dict[str, Any]:
    assert options.data
    options.refuse_with("--data", "pos", "neg", "object_fill")
    if saved := options.detections:
        options.refuse_with("--detections", "model", "preset", "min_height", "max_height", "linear")
    detectors = {} if saved else _detectors(models, options)
    sought = {folded(detector.model.label) for detector in detectors.values()}
    labels = read_labels(
        options.data,
        options.label,
        options.split,
        "evaluate",
        need_pixels=not saved or options.draw is not None,
        images=options.images,
        model_label=sought.pop() if len(sought) == 1 else None,
    )
    test = ImageTest(labels, options, runner)
    protect_inputs([options.plot, *test.pictures], [*models.values(), saved], labels.files)
    if test.pictures:
        check_writable(test.pictures[0])
    if saved:
        return {saved.stem: test.of_file(saved)}
    return {name: test.of_model(detector) for name, detector in detectors.items()}


def _named(model: Any) -> dict[str, Any]:
    """The models by the shortest names that tell them apart: without their folders if possible."""
    if not (models := model if isinstance(model, list | tuple) else [model]):
        raise OptionError("the list of models is empty")
    names = [
        os.fspath(each) if isinstance(each, str | os.PathLike) else f"model {number}"
        for number, each in enumerate(models, 1)
    ]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise OptionError(f"--model {repeated[0]} is given twice")
    stems = [Path(name).stem for name in names]
    return dict(zip(stems if len(set(stems)) == len(names) else names, models, strict=True))


def _detectors(models: dict[str, Any], options: EvaluationOptions) -> dict[str, Detector]:
    return {
        name: Detector(model=each, threshold=options.threshold, linear=options.linear, threads=1)
        for name, each in models.items()
    }
