"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from detector.base.defaults import PRESET, PresetName

DEFAULT_PRESET = PresetName(PRESET)

_MODEL_HELP = "A model file, an OpenCV detector file, or a bundled name: pedestrian, dalal-triggs."


def _seconds_or_forever(text: str) -> float:
    try:
        return math.inf if str(text).strip().lower() == "forever" else float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is neither a number of seconds nor 'forever'") from None


Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT",
        help="Images, folders, globs, videos, stream URLs, camera:N, or - for stdin.",
    ),
]
Draw = Annotated[
    Path | None, Option(metavar="DIR", help="Write images and videos with their boxes here.")
]
Show = Annotated[bool, Option("--show", help="Preview in a window.")]
Start = Annotated[float, Option(metavar="SECONDS", help="Where each video starts.")]
End = Annotated[float | None, Option(metavar="SECONDS", help="Where it ends.")]
Every = Annotated[int, Option(metavar="N", min=1, help="Scan every Nth frame.")]
Rotate = Annotated[
    int | None, Option(metavar="90|180|270", help="Turn the picture clockwise first.")
]
FrameAspect = Annotated[
    str | None,
    Option(metavar="W:H", help="The upright picture's true shape, if the file does not say."),
]
Reconnect = Annotated[
    float | None,
    Option(
        metavar="SECONDS|forever",
        parser=_seconds_or_forever,
        help="How long to keep trying a live source that is down. Default: forever.",
    ),
]
ModelArgument = Annotated[str, Argument(metavar="MODEL", help=_MODEL_HELP)]
ModelOption = Annotated[str, Option("--model", metavar="M", help=_MODEL_HELP)]
Preset = Annotated[PresetName, Option(help="The balance of speed and accuracy.")]
Linear = Annotated[bool, Option("--linear", help="Leave out the model's kernel stage.")]
Threshold = Annotated[
    float | None, Option(metavar="T", help="Lowest SVM score to accept. Default: the model's own.")
]
MinHeight = Annotated[
    float | None,
    Option(metavar="PX", help="Shortest object to look for. Default: the model's object height."),
]
MaxHeight = Annotated[float | None, Option(metavar="PX", help="Tallest object to look for.")]
Threads = Annotated[int | None, Option(metavar="N", min=1, help="Default: every core.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
Data = Annotated[
    Path | None,
    Option(metavar="PATH", help="Labelled images: COCO, VOC, YOLO, CVAT, MOT and more."),
]
Label = Annotated[str | None, Option(metavar="NAME", help="The class to use, of several.")]
Split = Annotated[str | None, Option(metavar="NAME", help="The part of the data set to read.")]
Positives = Annotated[
    Path | None, Option("--pos", metavar="DIR", help="Crops with one centred object each.")
]
Negatives = Annotated[
    Path | None, Option("--neg", metavar="DIR", help="Photos or crops without the object.")
]
ObjectFill = Annotated[
    float | None,
    Option(
        metavar="F", help="Share of a crop's height that the object takes up. Default: estimated."
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
