"""The linear SVM."""

from typing import Self

import numpy as np
from numpy import ndarray

from svmcore.descent import solve
from svmcore.problem import Problem, slacks


class LinearSVM:
    def __init__(
        self,
        C: float = 1.0,
        *,
        loss: str = "hinge",
        tol: float = 1e-3,
        max_iter: int = 10_000,
        random_state: int | None = 0,
    ) -> None:
        self.C, self.loss, self.tol = C, loss, tol
        self.max_iter, self.random_state = max_iter, random_state

    def fit(
        self,
        X: ndarray,
        y: ndarray,
        sample_weight: ndarray | None = None,
        alpha: ndarray | None = None,
    ) -> Self:
        X = X.view()
        X.flags.writeable = False
        self.classes_, index = np.unique(y, return_inverse=True)
        signs = 2.0 * index - 1
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
        start = np.zeros(len(X)) if alpha is None else np.asarray(alpha, float)
        problem = Problem(signs, weights, self.C, self.loss)
        w, bias, solution, self.history_ = solve(
            X, problem, start, self.tol, self.max_iter, self.random_state
        )
        self.coef_, self.intercept_ = w[None], np.array([bias])
        self.alpha_, self.slack_ = solution.alpha, slacks(solution.margins)
        self.support_ = np.flatnonzero(self.alpha_)
        self.dual_coef_ = (signs * self.alpha_)[None, self.support_]
        self.certificate_ = solution.certificate
        self.duality_gap_, self.n_iter_ = self.certificate_.gap, self.certificate_.n_iter
        return self
