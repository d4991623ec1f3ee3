"""The proof that a solution is optimal, or of how far off it can be.

Weak duality: dual(α) ≤ optimum ≤ primal(w, b), for every feasible α and every w and b.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy import ndarray

from svmcore.problem import Problem

# Squared distances resolve no margin below about this share of the samples' spread.
_THINNEST_MARGIN = 1e-7


@dataclass(frozen=True)
class Certificate:
    """The optimum lies between `dual` and `primal`."""

    primal: float
    dual: float
    gap: float  #: (primal − dual) / primal, which `tol` bounds
    kkt_violation: float  #: the largest one, in units of the margin
    n_iter: int
    stopped: Literal["converged", "max_iter"] | None = None  #: None if the solver went on


@dataclass(frozen=True)
class Solution:
    """A feasible α, the model that follows from it, and their certificate."""

    alpha: ndarray
    scores: ndarray  # w·xᵢ
    bias: float
    margins: ndarray  # yᵢ(w·xᵢ + b)
    squared_norm: float  # ‖w‖²
    certificate: Certificate

    def judged(self, tol: float, max_iter: int) -> Self:
        """The same solution, with the reason to stop at it, if there is one."""
        if self.certificate.gap <= tol:
            return replace(self, certificate=replace(self.certificate, stopped="converged"))
        if self.certificate.n_iter >= max_iter:
            return replace(self, certificate=replace(self.certificate, stopped="max_iter"))
        return self


def certify(problem: Problem, alpha: ndarray, scores: ndarray, n_iter: int) -> Solution:
    """Complete a feasible α, given the scores w·xᵢ of its w = Σ αᵢyᵢxᵢ."""
    squared_norm = max(0.0, float((alpha * problem.y * scores).sum()))
    bias = problem.best_bias(scores)
    margins = problem.y * (scores + bias)
    primal = problem.primal(squared_norm, margins)
    if problem.hard and margins[problem.used].min() <= 0:
        primal = np.inf
    dual = problem.dual(squared_norm, alpha)
    gap = max(0.0, 1 - dual / primal)
    violation = float(problem.violations(alpha, margins).max())
    certificate = Certificate(primal, dual, gap, violation, n_iter)
    return Solution(alpha, scores, bias, margins, squared_norm, certificate)
