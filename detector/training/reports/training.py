"""A web page on how training went."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from detector.base.wording import printable
from detector.detection.model import Model
from detector.pictures.weights import plot_weights
from detector.training.evaluation.figures import draw_curves
from detector.training.reports.gallery import figure_address, write_model_page
from detector.training.reports.history import History, cautions


def write_report(path: str | Path, model: Model, skipped: Sequence[str], history: History) -> None:
    curves = {round.name: round.held_out for round in history.rounds if round.held_out is not None}
    curves = {"Starting model": history.start} | curves if history.start else curves
    quality = model.training["held_out"]
    write_model_page(
        path,
        "training/reports/training.html",
        model,
        options=_options(model.training),
        skipped=skipped,
        history=history,
        cautions=cautions(quality) if quality else [],
        curves=figure_address(draw_curves(curves)) if curves else None,
        weights=figure_address(plot_weights(replace(model, label=printable(model.label)))),
    )


def _options(training: dict[str, Any]) -> list[str]:
    """The settings, as they are typed on the command line."""
    settings = training["settings"] | {"seed": training["seed"]}
    settings["memory"] = f"{settings['memory'] / 2**20:.0f}M"
    settings["window"] = settings["window"] and "x".join(map(str, settings["window"]))
    flags = [] if settings.pop("mirror") else ["--no-mirror"]
    flags += {None: [], True: ["--kernel"], False: ["--no-kernel"]}[settings.pop("kernel", None)]
    given = {name.replace("_", "-"): value for name, value in settings.items() if value is not None}
    flags += ["--init MODEL"] if training.get("fine_tuned") else []
    return [f"--{name} {value}" for name, value in given.items()] + flags
