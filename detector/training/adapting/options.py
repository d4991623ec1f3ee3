"""The options of `pedhog adapt` and `pedhog prelabel`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from detector.base.defaults import MODEL, is_plain_text
from detector.base.errors import OptionError
from detector.base.options import Choice, Options, ThreadCount
from detector.detection.options import ModelChoice
from detector.io.options import IgnoredAreas

NOT_FOR_ADAPTING = ("every", "join", "reconnect")
"""Of the options of reading."""


def _class_name(label: str) -> str:
    if not (label.strip() and is_plain_text(label) and ":" not in label):
        raise ValueError("must be a name on one line, without a colon")
    return label.strip()


_Label = Annotated[str, AfterValidator(_class_name)]


class AdaptOptions(Options):
    out: Path | None = Field(
        None, title="MODEL", description="The model file to write, as NAME.npz."
    )
    model: ModelChoice = MODEL
    report: Path | None = Field(
        None, title="FILE.html", description="Write a page on what was learned."
    )
    from_motion: bool = Field(False, description="Learn whatever moves, people or not.")
    label: _Label | None = Field(
        None, title="NAME", description="What --from-motion learns, if it is not people."
    )
    ignore: IgnoredAreas = []
    threads: ThreadCount = None

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.label and not self.from_motion:
            raise OptionError("--label names what --from-motion learns: give both, and a name")
        return self


class LabelFormat(Choice):
    coco = "coco"
    yolo = "yolo"
    voc = "voc"


class PrelabelOptions(Options):
    out: Path = Field(title="DIR", description="A new or empty folder for the set.")
    format: LabelFormat = Field(LabelFormat.coco, description="The labels' format.")
    frames: int | None = Field(
        None,
        ge=1,
        title="N",
        description="Pick this many varied frames on which the model is least sure. Default: all.",
    )
    label: _Label | None = Field(
        None,
        title="NAME",
        description="What the boxes are called in the set. Default: the model's own name for them.",
    )
