"""What happened in a training run, for its messages, its model file and its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from detector.evaluation.curve import Curve


@dataclass(frozen=True)
class Fit:
    """One stage's SVM in one round."""

    new_negatives: int
    positives: int
    negatives: int
    c: float
    support_vectors: int
    gaps: tuple[tuple[int, float], ...]
    """The passes made and the relative duality gap, at each of the solver's checks."""

    def facts(self) -> dict[str, Any]:
        counts = {name: value for name, value in vars(self).items() if name != "gaps"}
        return counts | {"duality_gap": float(f"{self.gaps[-1][1]:.2g}")}


@dataclass(frozen=True)
class Round:
    name: str
    mined: bool
    fits: list[Fit]
    held_out: Curve | None = None

    def __str__(self) -> str:
        found = " + ".join(f"{fit.new_negatives:,}" for fit in self.fits)
        support = " + ".join(f"{fit.support_vectors:,}" for fit in self.fits)
        line = (
            f"{self.name}: {found} {'hard' if self.mined else 'random'} negatives, "
            f"{support} support vectors, "
            f"duality gap {max(fit.gaps[-1][1] for fit in self.fits):.1e}"
        )
        if self.held_out is None:
            return line
        return f"{line}, held-out miss rate {self.held_out.log_average_miss_rate:.1%}"


@dataclass(frozen=True, eq=False)
class Example:
    """A window that the last stage still gets wrong, or nearly so."""

    path: Path
    box: np.ndarray
    slack: float
