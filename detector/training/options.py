"""The options of training. Nothing heavy is imported, so that `--help` can show them at once."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from detector.base.defaults import MAX_WINDOW_SIDE
from detector.base.options import ONE_OR_MORE, Options, Scheduler, ThreadCount
from detector.training.evaluation.options import Crops, ImageFolder, Negatives, ObjectFill, Split

Features = Annotated[Literal["rich", "fhog", "dalal"], BeforeValidator(lambda x: str(x).lower())]


def _parse_c(c: Any) -> float | str:
    if str(c).strip().lower() == "auto":
        return "auto"
    with suppress(ValueError, TypeError):
        if 0 < float(c) < math.inf:
            return float(c)
    raise ValueError("must be a finite number above 0, or auto")


def _parse_window(window: Any) -> tuple[int, int]:
    text = "x".join(map(str, window)) if isinstance(window, tuple | list) else str(window)
    sides = re.fullmatch(r"\s*(\d+)\s*[x×]\s*(\d+)\s*", text, re.IGNORECASE)
    if not sides or not all(16 <= int(side) <= MAX_WINDOW_SIDE for side in sides.groups()):
        raise ValueError(f"must be like 64x128, with sides from 16 to {MAX_WINDOW_SIDE}")
    return int(sides[1]), int(sides[2])


def _parse_memory(size: Any) -> int:
    """Bytes, from a size such as 500M, 1.5 GB or 2GiB. The units are powers of 1024."""
    parts = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?)?b?\s*", str(size).lower())
    if not parts:
        raise ValueError("must be a size such as 500M or 2G")
    return int(float(parts[1]) * 1024 ** " kmgt".index(parts[2] or " "))


class TrainingOptions(Options):
    out: Path | None = Field(None, title="MODEL", description="The model file to write: NAME.npz.")
    pos: Crops = ()
    neg: Negatives = ()
    object_fill: ObjectFill = None
    object_aspect: float | None = Field(
        None,
        ge=0.05,
        le=20,
        title="A",
        description="The object's width over its height. Default: the crops' own.",
    )
    data: Annotated[list[Path], ONE_OR_MORE] = Field(
        [], title="PATH", description="Labelled images. Repeat it for several sets."
    )
    images: ImageFolder = None
    label: str | None = Field(
        None, title="NAME", description="The class to use, of several; for crops, a name."
    )
    split: Split = None
    set_aside: float | None = Field(
        None, ge=0, le=0.9, title="SHARE", description="Ignore this share of the worst labels."
    )
    init: Any = Field(None, title="MODEL", description="Fine-tune this model, such as pedestrian.")
    window: Annotated[tuple[int, int] | None, BeforeValidator(_parse_window)] = Field(
        None, title="WxH", description="The window in pixels. Default: from the objects."
    )
    features: Features = Field(
        "rich", title="NAME", description="rich (HOG, colour and texture), fhog or dalal."
    )
    c: Annotated[float | Literal["auto"] | None, BeforeValidator(_parse_c)] = Field(
        None, title="C", description="The SVM's C, or auto. Default: by the number of objects."
    )
    rounds: int = Field(2, ge=0, title="N", description="Rounds of hard-negative mining.")
    mirror: bool = Field(True, description="Also learn each object's mirror image.")
    kernel: bool | None = Field(
        None, description="Add an RBF SVM as a last stage. Default: if it helps on held-out images."
    )
    threshold: float | None = Field(
        None, title="T", description="The model's default threshold. Default: from held-out images."
    )
    seed: int = Field(0, ge=0, title="N", description="The same seed gives the same model.")
    memory: Annotated[int, BeforeValidator(_parse_memory)] = Field(
        "1G", validate_default=True, title="SIZE", description="The most for training windows."
    )
    threads: ThreadCount = None
    scheduler: Scheduler = None
    report: Path | None = Field(None, title="FILE.html", description="A page on how training went.")

    def conflict_with_init(self, aspect: float) -> str | None:
        """Why a model whose objects have this shape cannot be fine-tuned with these options."""
        if self.window:
            return "--window does not go with --init"
        if self.features != "rich":
            return "--features does not go with --init"
        if not math.isclose(self.object_aspect or aspect, aspect, abs_tol=0.01):
            return f"--object-aspect does not go with --init, whose model has {aspect:.2f}"
        return "--c auto does not go with --init; give a number" if self.c == "auto" else None

    def recorded(self) -> dict[str, Any]:
        """Those that shape the model, for its training record."""
        names = "object_fill object_aspect window features c rounds mirror threshold memory"
        values = self.model_dump(mode="json", exclude={"init"})
        return {name: values[name] for name in [*names.split(), "set_aside", "kernel"]}
