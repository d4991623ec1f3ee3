"""One self-contained web page on how a training run went."""

import base64
import io
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from detector.errors import PedhogError
from detector.evaluation.figures import draw_curves
from detector.files.atomic import atomic_path
from detector.media.images import read_image
from detector.model import Model
from detector.plots.thumbnails import draw_thumbnail
from detector.plots.weights import draw_weights
from detector.training.convergence import draw_convergence
from detector.training.history import Example, Round


def write_report(
    path: str | Path,
    model: Model,
    skipped: Sequence[str],
    rounds: Sequence[Round],
    hardest_negatives: Sequence[Example],
    worst_positives: Sequence[Example],
) -> None:
    curves = {round.name: round.held_out for round in rounds if round.held_out is not None}
    model = replace(model, label=_printable(model.label))
    page = _template().render(
        model=model,
        window=model.stages[-1].window,
        training=model.training,
        options=_options(model.training),
        skipped=skipped,
        rounds=rounds,
        curves=_png(draw_curves(curves)) if curves else None,
        convergence=_png(draw_convergence(rounds)),
        weights=_png(draw_weights(model)),
        negatives=_cards(hardest_negatives, -1, model.object_aspect),
        positives=_cards(worst_positives, +1, model.object_aspect),
    )
    with atomic_path(path) as scratch:
        scratch.write_text(_printable(page), encoding="utf-8")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(number="{:,}".format, percent="{:.1%}".format)
    return environment.from_string((files(__package__) / "report.html").read_text("utf-8"))


def _options(training: dict[str, Any]) -> list[str]:
    """The settings, as they are typed on the command line."""
    settings = training["settings"] | {"seed": training["seed"]}
    settings["memory"] = f"{settings['memory'] / 2**20:.0f}M"
    settings["window"] = settings["window"] and "x".join(map(str, settings["window"]))
    flags = [] if settings.pop("mirror") else ["--no-mirror"]
    given = {name.replace("_", "-"): value for name, value in settings.items() if value is not None}
    return [f"--{name} {value}" for name, value in given.items()] + flags


def _cards(examples: Sequence[Example], y: int, aspect: float) -> list[dict[str, Any]]:
    if not examples:
        return []
    # Files in different folders may share a name, so as much of the path stays as differs.
    folder = os.path.commonpath([example.path.absolute().parent for example in examples])
    return [
        {
            "path": example.path,
            "name": example.path.absolute().relative_to(folder),
            "box": ", ".join(str(round(float(edge))) for edge in example.box),
            "score": y * (1 - example.slack),
            "slack": example.slack,
            "picture": _thumbnail(example, aspect),
        }
        for example in examples
    ]


def _thumbnail(example: Example, aspect: float) -> str | None:
    try:
        pixels = read_image(example.path)
    except PedhogError:  # one file that has gone since training must not cost the whole page
        return None
    encoded = io.BytesIO()
    draw_thumbnail(pixels, example.box, aspect).save(encoded, "JPEG", quality=85, subsampling=0)
    return _address("jpeg", encoded)


def _png(figure: Figure) -> str:
    encoded = io.BytesIO()
    with warnings.catch_warnings():
        # The font may lack a label's letters, which the page's own heading shows anyway.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(encoded, format="png", dpi=1600 / figure.get_figwidth())
    return _address("png", encoded)


def _address(kind: str, encoded: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _printable(text: str) -> str:
    """Spell out the bytes of a name that are not UTF-8, which Python holds as surrogates."""
    text = re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", text)
    return text.encode(errors="backslashreplace").decode()
