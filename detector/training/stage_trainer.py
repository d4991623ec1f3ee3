"""One stage in training: its pool, its SVM, its box correction and its gates."""

import itertools
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from detector.base.defaults import PresetName
from detector.base.errors import PedhogError
from detector.base.runtime.progress import Progress, tracked
from detector.detection.model import Stage
from detector.detection.scanning.presets import usual_gates
from detector.training.dataset import TrainingImage
from detector.training.plan import StagePlan
from detector.training.pool import ANCHOR, Pool, Samples
from detector.training.reports.history import Example, Fit
from svmcore import ConvergenceWarning, LinearSVM, cross_validate_c

C_CHOICES, _FOLDS = (0.003, 0.01, 0.03, 0.1, 0.3), 3  # what `--c auto` tries, in so many folds
_MAX_PASSES = 5000  # of the solver over the pool
# The share of the positives that pass the first stage's gate, and that of the kernel stage. They
# include moved, reshaped and cut copies, and a scan has several tries, so more objects than these.
_PASSED = {"fast": (0.78, 0.93), "balanced": (0.825, 0.945), "accurate": (0.89, 0.94)}
_LEEWAY = 0.3  # the most that a gate's score leaves the usual one: bad labels must not slow a scan
_MANY = 1000  # objects from which a gate may rise: an SVM learns fewer by heart


class StageTrainer:
    def __init__(self, plan: StagePlan, rows: int, seed: int) -> None:
        self.window, self.c, self._prior = plan.window, plan.c, plan.prior
        self.pool, self.new_negatives = Pool(rows, plan.window.length), 0
        self._blend, self._fitted = plan.blend, plan.prior
        self.correction: tuple[np.ndarray, np.ndarray] | tuple[None, None] = None, None
        self._options: dict[str, Any] = {"max_iter": _MAX_PASSES, "random_state": seed}
        self._slack = np.empty(0)  # kept in place of the SVM, which would hold on to the pool
        self.positive_scores = np.empty(0)  # in the last fit, up to the margin of 1

    @property
    def stage(self) -> Stage:
        """As last fitted. Fine-tuning has one from the start."""
        assert self._fitted
        if self._prior:
            return self._fitted
        return replace(self._fitted, box_weights=self.correction[0], box_bias=self.correction[1])

    @property
    def rejects_most_positives(self) -> bool:
        return bool(np.median(self.positive_scores) < 0)

    def add_negatives(self, samples: Samples, image: TrainingImage) -> None:
        self.pool.add(samples, -1, image)
        self.new_negatives += len(samples)

    def fit(self) -> Fit:
        if self.pool.about["y"].min(initial=1) > 0:
            raise PedhogError("the objects fill their images, so there are no negatives: add --neg")
        if self._prior and not (self.pool.about["image"] == ANCHOR).any():
            self._add_anchor(self._prior)
        X, about, svm = self.pool.X, self.pool.about, LinearSVM(self.c, **self._options)
        svm.fit(X, about["y"], alpha=about["alpha"], **self._tuning())
        self._slack = svm.slack_
        self.positive_scores = 1 - svm.slack_[about["y"] > 0]
        self.pool.remember(svm.alpha_, svm.decision_function(X))
        self._fitted = self._as_stage(svm.coef_.reshape(self.window.shape), svm.intercept_[0])
        positives = int(((about["y"] > 0) & (about["image"] != ANCHOR)).sum())
        negatives, support = int((about["y"] < 0).sum()), len(svm.support_)
        new, self.new_negatives = self.new_negatives, 0
        return Fit(new, positives, negatives, self.c, support, svm.n_iter_, svm.duality_gap_)

    def _as_stage(self, weights: np.ndarray, bias: float) -> Stage:
        if prior := self._prior:
            weights = prior.weights + self._blend * (weights - prior.weights)
            bias = prior.bias + self._blend * (bias - prior.bias)
            return replace(
                prior, weights=weights.astype(np.float32), bias=float(bias), unadapted=None
            )
        is_positive = self.pool.about["y"][:, None] > 0
        mean = self.pool.X.mean(axis=0, where=is_positive).reshape(self.window.shape)
        return Stage(self.window, weights.astype(np.float32), float(bias), mean_features=mean)

    def _add_anchor(self, prior: Stage) -> None:
        """One positive stands for all that the prior was trained on, and may not lose its score.

        Without it the free bias would follow the few new windows, and every other scene would
        pay. It is the mean positive, moved along the weights until it lies on the margin.
        """
        w = prior.weights.ravel()
        mean = (
            self.pool.X.mean(axis=0) if prior.mean_features is None else prior.mean_features.ravel()
        )
        self.pool.add_anchor(mean + (1 - prior.bias - (mean * w).sum()) / ((w * w).sum() or 1) * w)

    def _tuning(self) -> dict[str, Any]:
        if self._prior is None:
            return {}
        is_anchor = self.pool.about["image"] == ANCHOR
        weights = np.where(is_anchor, len(is_anchor), 1.0)
        return {"sample_weight": weights, "prior": self._prior.weights.ravel()}

    def choose_c(self, progress: Progress | None) -> str:
        """Cross-validate C, with each image's windows in one fold. Says how it was chosen."""
        y, groups = self.pool.about["y"], self.pool.about["group"]
        if any(len(np.unique(groups[y == side])) < _FOLDS for side in (-1, 1)):
            return "since there are too few images to choose it"
        fits = tracked(itertools.count(), "Choosing C", _FOLDS * len(C_CHOICES), progress)
        options: dict[str, Any] = {"tol": 1e-2, "folds": _FOLDS, "on_fit": lambda: next(fits)}
        options |= self._options
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.c = cross_validate_c(self.pool.X, y, C_CHOICES, groups=groups, **options).best_C
        return "by cross-validation"

    def hardest_negatives(self, images: list[TrainingImage], count: int) -> list[Example]:
        """At most one from an image."""
        rows = np.flatnonzero((self.pool.about["y"] < 0) & (self._slack > 0))
        rows = rows[np.argsort(-self._slack[rows], kind="stable")]
        rows = rows[np.sort(np.unique(self.pool.about["group"][rows], return_index=True)[1])]
        return [
            images[about["image"]].example(about["box"], slack - 1)
            for about, slack in zip(self.pool.about[rows[:count]], self._slack[rows], strict=False)
        ]


def gates_for(scores: np.ndarray, objects: int, *, is_last: bool) -> dict[str, float]:
    """For each preset, the score that a window needs to go on, from those of the positives."""
    gates = {}
    for preset, shares in _PASSED.items():
        usual = usual_gates(PresetName(preset))[is_last]
        highest = usual + _LEEWAY if objects >= _MANY else usual
        gate = np.clip(np.quantile(scores, 1 - shares[is_last]), usual - _LEEWAY, highest)
        gates[preset] = round(float(gate), 2)
    return gates
