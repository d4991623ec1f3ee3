"""The options of `pedhog evaluate`, and those on data that `train` has too."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from detector.base.options import ONE_OR_MORE, REPEATS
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
    model: Annotated[Any, REPEATS] = Field(
        None,
        title="M",
        description="A file or bundled name. Repeat it to compare. Default: pedestrian.",
    )
    data: Path | None = Field(
        None, title="PATH", description="Labelled images: COCO, VOC, YOLO, CVAT, MOT and more."
    )
    images: ImageFolder = None
    label: str | None = Field(None, title="NAME", description="The class to use, of several.")
    split: Split = None
    pos: Crops = ()
    neg: Negatives = ()
    object_fill: ObjectFill = None
    detections: Path | None = Field(
        None, title="FILE", description="Score these JSON lines or COCO results instead of a model."
    )
    ignore_below: float = Field(
        0.0, ge=0, title="PX", description="Ignore labels shorter than this."
    )
    aspect: float | None = Field(
        None,
        gt=0,
        title="A",
        description="The width over height to give every box. Default: the model's.",
    )
    plot: Path | None = Field(None, title="FILE", description="Draw the curves as PNG, SVG or PDF.")
    draw: Path | None = Field(
        None, title="DIR", description="Save the images with misses or false positives, marked."
    )
