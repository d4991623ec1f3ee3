"""The options of a training run that shape its model, checked and with their defaults."""

import math
import re
from dataclasses import dataclass, field
from typing import Literal

from detector.base import defaults
from detector.base.defaults import MAX_WINDOW_SIDE
from detector.base.errors import OptionError, check_ranges, refuse

FEATURE_SETS = ("rich", "fhog", "dalal")


@dataclass(frozen=True)
class Settings:
    object_fill: float | None = None
    object_aspect: float | None = None
    window: tuple[int, int] | None = None
    features: str = defaults.FEATURES
    c: float | Literal["auto"] | None = None
    rounds: int = defaults.ROUNDS
    mirror: bool = True
    threshold: float | None = None
    seed: int = 0
    memory: int = field(default_factory=lambda: parse_memory(defaults.MEMORY))
    set_aside: float | None = None
    kernel: bool | None = None

    def __post_init__(self) -> None:
        check_ranges(object_fill=self.object_fill, object_aspect=self.object_aspect)
        check_ranges(rounds=self.rounds, threshold=self.threshold, seed=self.seed)
        check_ranges(set_aside=self.set_aside)
        if self.features not in FEATURE_SETS:
            refuse("features", f"one of {', '.join(FEATURE_SETS)}", self.features)

    def conflict_with_init(self, aspect: float) -> str | None:
        """Why a model whose objects have this shape cannot be fine-tuned with these settings."""
        if self.window:
            return "--window does not go with --init"
        if self.features != defaults.FEATURES:
            return "--features does not go with --init"
        if not math.isclose(self.object_aspect or aspect, aspect, abs_tol=0.01):
            return f"--object-aspect does not go with --init, whose model has {aspect:.2f}"
        return "--c auto does not go with --init; give a number" if self.c == "auto" else None


def parse_c(c: float | str | None) -> float | Literal["auto"] | None:
    if c is None:
        return None
    if str(c).strip().lower() == "auto":
        return "auto"
    try:
        number = float(c)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        refuse("c", "a finite number above 0, or auto", c)
    return number


def parse_window(window: str | tuple[int, int] | None) -> tuple[int, int] | None:
    if window is None:
        return None
    text = window if isinstance(window, str) else "x".join(map(str, window))
    sides = re.fullmatch(r"\s*(\d+)\s*[x×]\s*(\d+)\s*", text, re.IGNORECASE)
    if not sides or not all(16 <= int(side) <= MAX_WINDOW_SIDE for side in sides.groups()):
        raise OptionError(
            f"--window must be like 64x128, with sides from 16 to {MAX_WINDOW_SIDE}, not {text}"
        )
    return int(sides[1]), int(sides[2])


def parse_memory(size: str | int) -> int:
    """Bytes, from a size such as 500M, 1.5 GB or 2GiB. The units are powers of 1024."""
    parts = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?)?b?\s*", str(size).lower())
    if not parts:
        raise OptionError(f"--memory must be a size such as 500M or 2G, not {size}")
    return int(float(parts[1]) * 1024 ** " kmgt".index(parts[2] or " "))
