"""The options of `pedhog evaluate`, and those on data that `train` has too."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from detector.base.options import ONE_OR_MORE, REPEATS, option
from detector.detection.options import SearchOptions

Split = Annotated[str | None, Field(title="NAME", description="The part of the data set to read.")]
ImageFolder = Annotated[
    Path | None,
    Field(title="DIR", description="The folder of the images of --data, if they are not found."),
]
_Images = Annotated[tuple[Path, ...], ONE_OR_MORE, REPEATS, Field(title="PATH")]
Crops = Annotated[_Images, Field(description="Crops of one object: a folder, a file or a pattern.")]
Negatives = Annotated[_Images, Field(description="Photos or crops without it, given the same way.")]
ObjectFill = Annotated[
    float | None,
    Field(
        gt=0,
        le=1,
        title="F",
        description="The share of a crop's height that the object takes up. Default: estimated.",
    ),
]


class EvaluationOptions(SearchOptions):
    model: Annotated[Any, REPEATS] = option(
        "A file or bundled name. Repeat it to compare. Default: pedestrian.", "M"
    )
    data: Path | None = option("Labelled images: COCO, VOC, YOLO, CVAT, MOT and more.", "PATH")
    images: ImageFolder = None
    label: str | None = option("The class to use, of several.", "NAME")
    split: Split = None
    pos: Crops = ()
    neg: Negatives = ()
    object_fill: ObjectFill = None
    detections: Path | None = option(
        "Score these JSON lines or COCO results instead of a model.", "FILE"
    )
    ignore_below: float = option("Ignore labels shorter than this.", "PX", default=0.0, ge=0)
    aspect: float | None = option(
        "The width over height to give every box. Default: the model's.", "A", gt=0
    )
    plot: Path | None = option("Draw the curves as PNG, SVG or PDF.", "FILE")
    draw: Path | None = option("Save the images with misses or false positives, marked.", "DIR")
