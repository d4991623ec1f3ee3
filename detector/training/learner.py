"""One stage in training: its pool, its SVM and its box correction."""

import warnings
from collections.abc import Callable

import numpy as np

from detector.errors import PedhogError
from detector.model import Stage
from detector.training.dataset import TrainingImage
from detector.training.history import Example, Fit
from detector.training.plan import StagePlan
from detector.training.pool import Pool
from svmcore import ConvergenceWarning, LinearSVM, cross_validate_c

C_CHOICES = (0.003, 0.01, 0.03, 0.1, 0.3)
FOLDS = 3
_MAX_PASSES = 5000


class Learner:
    def __init__(self, plan: StagePlan, rows: int, seed: int) -> None:
        self.window, self.c = plan.window, plan.c
        self.pool = Pool(rows, plan.window.length)
        self.correction: tuple[np.ndarray, np.ndarray] | None = None
        self._svm = LinearSVM(max_iter=_MAX_PASSES, random_state=seed)

    @property
    def stage(self) -> Stage:
        weights = self._svm.coef_.reshape(self.window.shape).astype(np.float32)
        return Stage(self.window, weights, float(self._svm.intercept_[0]), *self.correction or ())

    @property
    def rejects_most_positives(self) -> bool:
        return bool(np.median(self._svm.slack_[self.pool.about["y"] > 0]) > 1)

    def fit(self, new_negatives: int) -> Fit:
        X, about, svm = self.pool.X, self.pool.about, self._svm
        positives = int((about["y"] > 0).sum())
        if positives == len(X):
            raise PedhogError("the objects fill their images, so there are no negatives: add --neg")
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.set_params(C=self.c).fit(X, about["y"], alpha=about["alpha"])  # its gap is shown
        self.pool.remember(svm.alpha_, svm.decision_function(X))
        gaps = tuple((check.n_iter, check.gap) for check in svm.history_)
        return Fit(new_negatives, positives, len(X) - positives, self.c, len(svm.support_), gaps)

    def choose_c(self, on_fit: Callable[[], object]) -> bool:
        """Cross-validate C, with each image's windows in one fold. Says whether it could."""
        about = self.pool.about
        if any(len(np.unique(about["group"][about["y"] == y])) < FOLDS for y in (-1, 1)):
            return False
        options = self._svm.get_params() | {"tol": 1e-2}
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

    def worst(self, y: int, images: list[TrainingImage], count: int) -> list[Example]:
        """The windows of one class with the largest slack, at most one from an image."""
        about, slack = self.pool.about, self._svm.slack_
        rows = np.flatnonzero((about["y"] == y) & (slack > 0))
        rows = rows[np.argsort(-slack[rows], kind="stable")]
        rows = rows[np.sort(np.unique(about["group"][rows], return_index=True)[1])][:count]
        return [
            Example(images[about["image"][row]].path, about["box"][row].copy(), slack[row])
            for row in rows
        ]
