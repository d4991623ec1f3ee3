"""`pedhog weights`, `explain`, `info` and `export`"""

import json
import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from detector.base import defaults
from detector.base.errors import OptionError, PedhogError
from detector.base.files.atomic import protect_inputs
from detector.cli.console import print_lines, say
from detector.cli.options import Json, with_options
from detector.detection.options import MODEL_HELP, SearchOptions

if TYPE_CHECKING:
    from detector.detection.model import Stage

ModelArgument = Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)]
_IMAGE_HELP = (
    "The test window, or a photo whose best detection is used. Default: the mean positive."
)
_BOX_HELP = "One object, in pixels: say whether it was found, or else why not."


def weights(
    out: Annotated[Path, Option(metavar="FILE", help="The picture: PNG, SVG or PDF.")],
    model: ModelArgument = defaults.MODEL,
    image: Annotated[Path | None, Option(metavar="CROP", help=_IMAGE_HELP)] = None,
) -> None:
    """Draw what the SVM learned: its positive and negative weights."""
    from detector.pictures.panels import check_figure_path, save_figure
    from detector.pictures.weights import plot_weights

    check_figure_path(out)
    protect_inputs([out], [image, model])
    save_figure(plot_weights(model, image), out)


@with_options(without=["threads"])
def explain(
    image: Annotated[Path, Argument(metavar="IMAGE", help="A photo.")],
    out: Annotated[Path, Option(metavar="FILE", help="The picture: PNG, SVG or PDF.")],
    box: Annotated[str | None, Option(metavar="X0,Y0,X1,Y1", help=_BOX_HELP)] = None,
    *,
    search: SearchOptions,
) -> None:
    """Show the evidence for each detection, or why a person was missed."""
    from detector.pictures.explanation.explanation import explanation_of
    from detector.pictures.explanation.figure import draw_explanation
    from detector.pictures.explanation.scan import Scan
    from detector.pictures.panels import check_figure_path, save_figure

    corners = None if box is None else _corners(box)
    check_figure_path(out)
    protect_inputs([out], [image, search.model])
    explanation = explanation_of(Scan(image, search), corners)
    save_figure(draw_explanation(explanation), out)
    print_lines(*explanation.summary)
    for title, evidence in explanation.windows.items():
        terms = {"bias": evidence.stage.bias, "baseline": evidence.baseline} | evidence.sums()
        listed = ", ".join(f"{name} {value:+.2f}" for name, value in terms.items())
        print_lines(f"{title}: score {evidence.score:.2f} = {listed}")


def _corners(text: str) -> list[float]:
    """Also as copied from a JSON record, with brackets and spaces."""
    try:
        x0, y0, x1, y1 = map(float, re.split(r"\s*[,;\s]\s*", text.strip("[]() ")))
    except ValueError:
        raise OptionError(f"--box must be four numbers, X0,Y0,X1,Y1, not {text!r}") from None
    return [x0, y0, x1, y1]


def info(model: ModelArgument = defaults.MODEL, as_json: Json = False) -> None:
    """Print a model's geometry, and how it was trained."""
    from detector.detection.model import load_model

    loaded = load_model(model)
    facts = {
        "label": loaded.label,
        "threshold": loaded.threshold,
        "object_height": loaded.object_height,
        "object_aspect": loaded.object_aspect,
        "stages": [_stage_facts(stage) for stage in loaded.stages],
        **({"geometry": loaded.geometry.facts()} if loaded.geometry else {}),
        "training": {key: value for key, value in loaded.training.items() if key != "fingerprints"},
    }
    print_lines(*([json.dumps(facts)] if as_json else _lines(facts)))


def _stage_facts(stage: "Stage") -> dict[str, Any]:
    window = stage.window
    facts: dict[str, Any] = {
        "features": list(window.extractor.names),
        "window": {"width": window.width, "height": window.height},
        "object": {"width": window.object_width, "height": window.object_height},
        "cell": window.extractor.cell,
        "grid": dict(zip(("rows", "columns", "channels"), window.shape, strict=True)),
        "weights": window.length,
        "bias": stage.bias,
        "box_correction": stage.box_weights is not None,
    }
    if stage.gates:
        facts["gates"] = stage.gates
    if stage.kernel:
        facts["kernel_stage"] = stage.kernel.facts()
    return facts


def _lines(facts: dict[Any, Any], indent: str = "") -> Iterator[str]:
    """A line for each fact. The parts of one follow it, indented."""
    for key, value in facts.items():
        name = indent + str(key).replace("_", " ")
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            value = dict(enumerate(value, 1))
        if value and isinstance(value, dict):
            yield from (name, *_lines(value, indent + "  "))
        else:
            yield f"{name:<31} {_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return ", ".join(map(_text, value)) or "none"
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    return f"{value:.6g}" if isinstance(value, float) else str(value)


class Target(StrEnum):
    opencv = "opencv"


def export(
    model: ModelArgument,
    to: Annotated[Target, Option(help="The library that will run it.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="YAML, XML or JSON, by its ending; add .gz to pack it.")
    ],
) -> None:
    """Write a model with `dalal` features for OpenCV's HOGDescriptor.load."""
    from detector.detection.model import load_model
    from detector.detection.model.opencv_file import write_descriptor
    from detector.detection.model.weights import DALAL_FAMILIES

    protect_inputs([out], [model])
    loaded = load_model(model)
    stage = loaded.stages[-1]
    window = stage.window
    features = "+".join(window.extractor.names)
    if len(loaded.stages) > 1 or features not in DALAL_FAMILIES:
        raise PedhogError(
            f"{model}: OpenCV cannot run a model of {features} features. "
            "Train one with `pedhog train --features dalal`, or export dalal-triggs"
        )
    write_descriptor(out, window, stage)
    say(
        f"Wrote {out}. Use hitThreshold {loaded.threshold:g}. OpenCV reports whole windows: the "
        f"object is the middle {window.object_width / window.width:.0%} of their width and "
        f"{window.object_height / window.height:.0%} of their height."
    )
    if stage.box_weights is not None:
        say("The model's box correction is left out: OpenCV has none.")
    if loaded.geometry:
        say("The camera's geometry is left out: OpenCV scans upright, at every size.")
