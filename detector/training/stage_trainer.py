"""One stage in training: its pool, its SVM and its box correction."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from detector.base.boxes import with_aspect
from detector.base.errors import PedhogError
from detector.detection.model import Stage
from detector.training.dataset import TrainingImage
from detector.training.plan import StagePlan
from detector.training.pool import ANCHOR, Pool
from detector.training.reports.history import Example, Fit
from svmcore import ConvergenceWarning, LinearSVM, cross_validate_c

C_CHOICES = (0.003, 0.01, 0.03, 0.1, 0.3)
FOLDS = 3
_MAX_PASSES = 5000
_ODD_SLACK = 0.75  # beyond the median: most of the way from the margin to the boundary


class Learner:
    def __init__(self, plan: StagePlan, rows: int, seed: int) -> None:
        self.window, self.c, self._prior = plan.window, plan.c, plan.prior
        self._step = plan.step
        self.pool = Pool(rows, plan.window.length)
        self.correction: tuple[np.ndarray, np.ndarray] | tuple[None, None] = None, None
        self._options: dict[str, Any] = {"max_iter": _MAX_PASSES, "random_state": seed}
        self._slack = np.empty(0)  # kept in place of the SVM, which would hold on to the pool
        self._fitted = plan.prior
        self.positive_scores = np.empty(0)
        """In the last fit, up to the margin of 1. The gates follow from them."""

    @property
    def stage(self) -> Stage:
        """As last fitted. Fine-tuning has one from the start."""
        assert self._fitted
        if self._prior:
            return self._fitted
        return replace(self._fitted, box_weights=self.correction[0], box_bias=self.correction[1])

    @property
    def rejects_most_positives(self) -> bool:
        return bool(np.median(self._slack[self.pool.about["y"] > 0]) > 1)

    def fit(self, new_negatives: int) -> Fit:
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
        return Fit(
            new_negatives, positives, negatives, self.c, support, svm.n_iter_, svm.duality_gap_
        )

    def _as_stage(self, weights: np.ndarray, bias: float) -> Stage:
        if prior := self._prior:
            weights = prior.weights + self._step * (weights - prior.weights)
            bias = prior.bias + self._step * (bias - prior.bias)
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

    def choose_c(self, on_fit: Callable[[], object]) -> bool:
        """Cross-validate C, with each image's windows in one fold. Says whether it could."""
        about = self.pool.about
        if any(len(np.unique(about["group"][about["y"] == y])) < FOLDS for y in (-1, 1)):
            return False
        options = self._options | {"tol": 1e-2}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.c = cross_validate_c(
                self.pool.X,
                about["y"],
                C_CHOICES,
                groups=about["group"],
                folds=FOLDS,
                on_fit=on_fit,
                **options,
            ).best_C
        return True

    def hardest_negatives(self, images: list[TrainingImage], count: int) -> list[Example]:
        return self._most_slack((self.pool.about["y"] < 0) & (self._slack > 0), images, count)

    def worst_positives(self, images: list[TrainingImage], count: int) -> list[Example]:
        """The labels that score far below the typical one. Their moved copies do not count."""
        about, aspect = self.pool.about, self.window.object_aspect
        labels = {
            (image.number, *box)
            for image in images
            for box in with_aspect(image.objects, aspect).tolist()
        }
        places = zip(about["image"].tolist(), about["box"].tolist(), strict=True)
        is_label = np.array([(number, *box) in labels for number, box in places], bool)
        if not is_label.any():
            return []
        is_odd = self._slack > np.median(self._slack[is_label]) + _ODD_SLACK
        return self._most_slack(is_label & is_odd, images, count)

    def _most_slack(
        self, among: np.ndarray, images: list[TrainingImage], count: int
    ) -> list[Example]:
        """At most one from an image."""
        rows = np.flatnonzero(among)
        rows = rows[np.argsort(-self._slack[rows], kind="stable")]
        rows = rows[np.sort(np.unique(self.pool.about["group"][rows], return_index=True)[1])]
        return [
            images[about["image"]].example(about["box"], about["y"] * (1 - slack))
            for about, slack in zip(self.pool.about[rows[:count]], self._slack[rows], strict=False)
        ]
