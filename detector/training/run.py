"""Train a model: the function behind `pedhog train`."""

import os
from collections.abc import Callable
from pathlib import Path

from detector import defaults
from detector.errors import OptionError, refuse_with
from detector.files.atomic import check_writable, protect_inputs
from detector.files.folders import iter_images
from detector.labels.reading import read_labels
from detector.model import Model
from detector.model.archive import check_model_path
from detector.runtime.cluster import open_workers
from detector.runtime.progress import Progress
from detector.training.loading import DatasetLoader
from detector.training.schedule import Schedule
from detector.training.settings import Settings, parse_c, parse_memory, parse_window


def train(
    *,
    pos: str | Path | None = None,
    neg: str | Path | None = None,
    object_fill: float | None = None,
    object_aspect: float | None = None,
    data: str | Path | None = None,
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
) -> Model:
    """Train on crops (`pos` and `neg`) or on labelled images (`data`).

    The keywords are the options of `pedhog train`. `log` is called with each line that the command
    would print. `out`, if given, is rewritten after every round.
    """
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
    )
    if data is not None:
        refuse_with("--data", pos=pos, object_fill=object_fill, object_aspect=object_aspect)
    elif pos is None or neg is None:
        raise OptionError("give --data, or both --pos and --neg")
    else:
        refuse_with("--pos", split=split)
    _check_outputs(out, report, data)
    protect_inputs([out, report], *(iter_images(folder) for folder in (pos, neg) if folder))

    with open_workers(threads, scheduler) as workers:
        loader, negatives = DatasetLoader(workers, progress), None if neg is None else Path(neg)
        if data is not None:
            labels = read_labels(data, label, split, "train")
            protect_inputs([out, report], labels.files)
            found = loader.of_labels(labels, negatives)
        else:
            assert pos is not None and negatives is not None
            fill = object_fill or 1.0
            found = loader.of_crops(Path(pos), negatives, fill, object_aspect, label or "object")
        target = None if out is None else Path(out)
        schedule = Schedule(found, settings, target, workers, progress, log or (lambda line: None))
        model = schedule.run()
    if report is not None:
        from detector.training.report import write_report

        write_report(
            report,
            model,
            found.skipped,
            schedule.rounds,
            schedule.hardest_negatives,
            schedule.worst_positives,
        )
    return model


def _check_outputs(
    out: str | Path | None, report: str | Path | None, data: str | Path | None
) -> None:
    paths = [os.path.realpath(path) for path in (out, report, data) if path is not None]
    if len(set(paths)) < len(paths):
        raise OptionError("--out, --report and --data must be different files")
    if out is not None:
        check_model_path(out)
    if report is not None:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise OptionError(f"{report}: a report's name must end in .html")
        check_writable(report)
