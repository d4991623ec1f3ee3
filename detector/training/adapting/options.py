"""The options of `pedhog adapt` and `pedhog prelabel`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from detector.base.defaults import MODEL, is_plain_text
from detector.base.errors import OptionError
from detector.base.options import Choice, Options, ThreadCount, option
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
    out: Path | None = option("The model file to write, as NAME.npz.", "MODEL")
    model: ModelChoice = MODEL
    report: Path | None = option("Write a page on what was learned.", "FILE.html")
    from_motion: bool = option("Learn whatever moves, people or not.", default=False)
    label: _Label | None = option("What --from-motion learns, if it is not people.", "NAME")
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
    out: Path = option("A new or empty folder for the set.", "DIR", default=...)
    format: LabelFormat = option("The labels' format.", default=LabelFormat.coco)
    frames: int | None = option(
        "Pick this many varied frames on which the model is least sure. Default: all.", "N", ge=1
    )
    label: _Label | None = option(
        "What the boxes are called in the set. Default: the model's own name for them.", "NAME"
    )
