"""Train a model: the function behind `pedhog train`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from detector.base import defaults
from detector.base.errors import OptionError, check_type, refuse_with
from detector.base.files.atomic import check_writable, protect_inputs
from detector.base.files.folders import iter_images
from detector.base.runtime.cluster import open_workers
from detector.base.runtime.progress import Progress, logging_to
from detector.detection.detector import ModelLike, as_model
from detector.detection.model import Model
from detector.detection.model.archive import check_model_path
from detector.io.labels.labelled import LabelSet
from detector.io.labels.locating import folded
from detector.io.labels.reading import read_labels
from detector.training.loading import DatasetLoader
from detector.training.options import Settings, parse_c, parse_memory, parse_window
from detector.training.validated import ValidatedRun


def train(
    *,
    pos: str | Path | None = None,
    neg: str | Path | None = None,
    object_fill: float | None = None,
    object_aspect: float | None = None,
    data: str | Path | Sequence[str | Path] | None = None,
    label: str | None = None,
    split: str | None = None,
    out: str | Path | None = None,
    window: str | tuple[int, int] | None = None,
    features: str = defaults.FEATURES,
    c: float | str | None = None,
    rounds: int = defaults.ROUNDS,
    mirror: bool = True,
    threshold: float | None = None,
    seed: int = 0,
    memory: str | int = defaults.MEMORY,
    threads: int | None = None,
    scheduler: str | None = None,
    report: str | Path | None = None,
    progress: Progress | None = None,
    log: Callable[[str], None] | None = None,
    set_aside: float | None = None,
    init: ModelLike | None = None,
    images: str | Path | None = None,
    kernel: bool | None = None,
) -> Model:
    """Train on crops (`pos`), on one or several sets of labelled images (`data`), or on both.

    The keywords are the options of `pedhog train`. `log` is called with each line that the command
    would print. `out`, if given, is rewritten after every round.
    """
    paths = {"pos": pos, "neg": neg, "out": out, "report": report, "images": images}
    for keyword, path in paths.items():
        check_type(keyword, path, str | os.PathLike | None, "a path")
    check_type("features", features, str, "a name")
    check_type("kernel", kernel, bool | None, "True, False or None")
    settings = Settings(
        object_fill,
        object_aspect,
        parse_window(window),
        features.lower(),
        parse_c(c),
        rounds,
        mirror,
        threshold,
        seed,
        parse_memory(memory),
        set_aside,
        kernel,
    )
    label_paths = _label_paths(data)
    if pos is None and label_paths:
        refuse_with("--data alone", object_fill=object_fill, object_aspect=object_aspect)
    elif not label_paths:
        if pos is None or neg is None:
            raise OptionError("give --data, or both --pos and --neg")
        refuse_with("--pos alone", split=split, set_aside=set_aside, images=images)
    start = None if init is None else as_model(init)
    if start:
        if conflict := settings.conflict_with_init(start.object_aspect):
            raise OptionError(conflict)
        object_aspect = start.object_aspect
    check_outputs(out, report, [*label_paths, init])
    protect_inputs([out, report], *(iter_images(folder) for folder in (pos, neg) if folder))
    label_sets = [read_labels(path, label, split, "train", images=images) for path in label_paths]
    protect_inputs([out, report], *(labels.files for labels in label_sets))
    name = _one_class(label_paths, label_sets) or label or (start.label if start else "object")

    with (
        logging_to(log),
        open_workers(threads, scheduler) as workers,
        TemporaryDirectory(prefix="pedhog-") as scratch,
    ):
        loader = DatasetLoader(workers, progress)
        if pos is not None:
            loader.add_crops(Path(pos), object_fill, object_aspect, may_cut=start is not None)
        for labels in label_sets:
            loader.add_labels(labels)
        if neg is not None:
            loader.add_backgrounds(Path(neg))
        found = loader.dataset(name)
        target = None if out is None else Path(out)
        run = ValidatedRun(found, settings, target, workers, progress, start, Path(scratch))
        model = run.run()
        if report is not None:
            from detector.training.reports.training import write_report

            write_report(report, model, found.skipped, run.history)
    return model


def _label_paths(data: str | Path | Sequence[str | Path] | None) -> list[Path]:
    given: Sequence[Any] = (
        data if isinstance(data, list | tuple) else [] if data is None else [data]
    )
    for path in given:
        check_type("data", path, str | os.PathLike, "a path or a list of paths")
    return [Path(path) for path in given]


def _one_class(paths: list[Path], label_sets: list[LabelSet]) -> str | None:
    for path, labels in zip(paths, label_sets, strict=True):
        if folded(labels.label) != folded(first := label_sets[0].label):
            raise OptionError(
                f"{path} labels '{labels.label}', but {paths[0]} labels '{first}': "
                "a model learns one class, so give it one name"
            )
    return label_sets[0].label if label_sets else None


def check_outputs(out: str | Path | None, report: str | Path | None, inputs: list[Any]) -> None:
    """Fail now, rather than after long work, if the model or the report cannot be written."""
    if out is not None and report is not None and os.path.realpath(out) == os.path.realpath(report):
        raise OptionError("--out and --report must be different files")
    protect_inputs([out, report], inputs)
    if out is not None:
        check_model_path(out)
    if report is not None:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise OptionError(f"{report}: a report's name must end in .html")
        check_writable(report)
