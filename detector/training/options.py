"""The options of training. Nothing heavy is imported, so that `--help` can show them at once."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from detector.base.defaults import MAX_WINDOW_SIDE
from detector.base.options import ONE_OR_MORE, Options, Scheduler, ThreadCount, option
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
    out: Path | None = option("The model file to write: NAME.npz.", "MODEL")
    pos: Crops = ()
    neg: Negatives = ()
    object_fill: ObjectFill = None
    object_aspect: float | None = option(
        "The object's width over its height. Default: the crops' own.", "A", ge=0.05, le=20
    )
    data: Annotated[list[Path], ONE_OR_MORE] = option(
        "Labelled images. Repeat it for several sets.", "PATH", default=[]
    )
    images: ImageFolder = None
    label: str | None = option("The class to use, of several; for crops, a name.", "NAME")
    split: Split = None
    set_aside: float | None = option(
        "Ignore this share of the worst labels.", "SHARE", ge=0, le=0.9
    )
    init: Any = option("Fine-tune this model, such as pedestrian.", "MODEL")
    window: Annotated[tuple[int, int] | None, BeforeValidator(_parse_window)] = option(
        "The window in pixels. Default: from the objects.", "WxH"
    )
    features: Features = option(
        "rich (HOG, colour and texture), fhog or dalal.", "NAME", default="rich"
    )
    c: Annotated[float | Literal["auto"] | None, BeforeValidator(_parse_c)] = option(
        "The SVM's C, or auto. Default: by the number of objects.", "C"
    )
    rounds: int = option("Rounds of hard-negative mining.", "N", default=2, ge=0)
    mirror: bool = option("Also learn each object's mirror image.", default=True)
    kernel: bool | None = option(
        "Add an RBF SVM as a last stage. Default: if it helps on held-out images."
    )
    threshold: float | None = option(
        "The model's default threshold. Default: from held-out images.", "T"
    )
    seed: int = option("The same seed gives the same model.", "N", default=0, ge=0)
    memory: Annotated[int, BeforeValidator(_parse_memory)] = option(
        "The most for training windows.", "SIZE", default="1G", validate_default=True
    )
    threads: ThreadCount = None
    scheduler: Scheduler = None
    report: Path | None = option("A page on how training went.", "FILE.html")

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
