"""What happened in a training run, for its messages, its model file and its report."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from detector.training.evaluation.curve import CROPS_CAUTION, Curve, few_objects_caution


@dataclass(frozen=True)
class Fit:
    """One stage's SVM in one round."""

    new_negatives: int
    positives: int
    negatives: int
    c: float
    support_vectors: int
    passes: int
    gap: float
    """The relative duality gap."""

    def facts(self) -> dict[str, Any]:
        counts = {key: each for key, each in vars(self).items() if key not in ("passes", "gap")}
        return counts | {"duality_gap": float(f"{self.gap:.2g}")}


@dataclass(frozen=True)
class Round:
    name: str
    mined: bool
    fits: list[Fit]
    held_out: Curve | None = None
    on_crops: bool = False

    def __str__(self) -> str:
        found = " + ".join(f"{fit.new_negatives:,}" for fit in self.fits)
        support = " + ".join(f"{fit.support_vectors:,}" for fit in self.fits)
        line = (
            f"{self.name}: {found} {'hard' if self.mined else 'random'} negatives, "
            f"{support} support vectors, "
            f"duality gap {max(fit.gap for fit in self.fits):.1e}"
        )
        if self.held_out is None:
            return line
        where = " on centred crops" if self.on_crops else ""
        return f"{line}, held-out miss rate {self.held_out.log_average_miss_rate:.1%}{where}"


@dataclass(frozen=True, eq=False)
class Example:
    """A box in an image, to show or to list."""

    path: Path
    box: np.ndarray
    score: float | None = None

    def __str__(self) -> str:
        corners = ", ".join(str(round(float(edge))) for edge in self.box)
        score = "" if self.score is None else f", score {self.score:.2f}"
        return f"{self.path}: box {corners}{score}"


@dataclass
class History:
    rounds: list[Round] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    start: Curve | None = None
    """How the model that was fine-tuned did on the held-out images."""
    misshapen: list[Example] = field(default_factory=list)
    """The labels of an odd shape, if there are many."""
    set_aside: list[Example] = field(default_factory=list)
    unlabelled: list[Example] = field(default_factory=list)
    """Sure detections of that model where there is no label."""
    missed: list[Example] = field(default_factory=list)
    false_positives: list[Example] = field(default_factory=list)
    """Both on the held-out images."""
    hardest_negatives: list[Example] = field(default_factory=list)
    suspects: list[Example] | None = None
    """The labels that look like background. None if they could not be judged."""


def cautions(quality: dict[str, Any]) -> list[str]:
    """What to say beside the held-out figures of a training record."""
    on_crops = quality.get("centred_crops") and CROPS_CAUTION
    return list(filter(None, [on_crops, few_objects_caution(quality["objects"])]))
