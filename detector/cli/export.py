"""`pedhog export`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from detector.base.errors import PedhogError
from detector.cli import options
from detector.cli.console import say

EXAMPLE = "pedhog export dalal-triggs --to opencv --out people.yml"


class Target(StrEnum):
    opencv = "opencv"


def export(
    model: options.ModelArgument,
    to: Annotated[Target, Option(help="The library that will run it.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="YAML, XML or JSON, by its ending; add .gz to pack it.")
    ],
) -> None:
    """Write a model with `dalal` features for OpenCV's HOGDescriptor.load."""
    from detector.base.files.atomic import protect_inputs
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
