"""The linear SVM."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore import checks
from svmcore.estimator import DualClassifier
from svmcore.rows import project
from svmcore.solvers import coordinate_descent

_SMALL = 100_000  # values in X, up to which a fit keeps its own copy of the support vectors


@dataclass(eq=False)
class LinearSVM(DualClassifier):
    """Minimise ½‖w‖² + Σ Cᵢ loss(yᵢ(w·xᵢ + b)), with b free, to a certified duality gap.

    Args:
        C: The price of slack; `inf` asks for a hard margin.
        loss: "hinge" or "squared_hinge".
        tol: The relative duality gap at which to stop.
        max_iter: The most passes over the samples that are still in play.
        class_weight: A factor on C for each label, or "balanced".
        random_state: Seeds the order of the samples.
    """

    C: float = 1.0
    _: KW_ONLY
    loss: str = "hinge"
    tol: float = 1e-3
    max_iter: int = 100_000
    class_weight: checks.ClassWeight = None
    random_state: int | None = 0

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        alpha: ArrayLike | None = None,
        prior: ArrayLike | None = None,
    ) -> Self:
        """Fit the rows of X to the labels y.

        Args:
            sample_weight: A factor on C for each row.
            alpha: Where to start: one value ≥ 0 for each row, feasible or not.
            prior: Weights w₀ to stay close to: ½‖w − w₀‖² takes the place of ½‖w‖².
        """
        X, names = checks.as_samples(X), checks.column_names(X)
        classes, problem = checks.make_problem(
            len(X), y, self.C, self.loss, sample_weight, self.class_weight
        )
        start = checks.non_negative("alpha", alpha, len(X), default=0)
        w0 = checks.as_prior(prior, X.shape[1])
        rng = np.random.default_rng(self.random_state)
        w, solution, history = coordinate_descent.solve(X, problem, start, w0, self._goal(), rng)
        self.coef_ = w[None]
        self._remember(X, names, classes)
        self._publish(problem, solution, history)
        self._samples, self._rows = X, self.support_
        if X.size <= _SMALL:
            vars(self).update(self.__getstate__())
        self._warn_if_unfinished()
        return self

    @property
    def support_vectors_(self) -> ndarray:
        """The rows with αᵢ > 0. Those of a large X are read from it now, as it is never copied."""
        return self._samples[self._rows]

    def __getstate__(self) -> dict[str, Any]:
        """The attributes, with only the support vectors left of X."""
        if "_rows" not in vars(self):
            return vars(self)
        return vars(self) | {"_samples": self.support_vectors_, "_rows": np.arange(len(self._rows))}

    def _scores(self, X: ndarray) -> ndarray:
        return project(X, self.coef_[0]) + self.intercept_[0]
