"""The proof that a solution is optimal, or of how far off it can be.

Weak duality: dual(α) ≤ optimum ≤ primal(w, b), for every feasible α and every w and b.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy import ndarray

from svmcore.problem import ROUNDING, Problem

# In float64, the dual resolves no margin below this share of the samples' radius.
_THINNEST_MARGIN = 1e-7

# A solver has stalled if three quarters of its work narrowed its bounds by less than this share.
_LEAST_PROGRESS = 0.01

# Why a solver stopped: at `tol`, at `max_iter`, at the limit of float64, or for want of progress.
Reason = Literal["converged", "max_iter", "rounding", "stalled"]


@dataclass(frozen=True)
class Certificate:
    """The optimum lies between `dual` and `primal`."""

    primal: float
    dual: float
    gap: float  # (primal − dual) / primal, which `tol` bounds
    kkt_violation: float  # the largest one, in units of the score
    n_iter: int
    stopped: Reason | None  # None where the solver went on


class Goal(NamedTuple):
    """When a solver stops."""

    tol: float
    max_iter: int

    def verdict(self, gap: float, n_iter: int) -> Reason | None:
        if gap <= self.tol:
            return "converged"
        return "max_iter" if n_iter >= self.max_iter else None

    def stalled(self, history: list[Certificate]) -> bool:
        """Whether the bounds hardly move, and at their pace would not meet by `max_iter`."""
        now = history[-1].n_iter
        earlier = [check for check in history if 0 < check.n_iter <= now / 4]
        if not earlier:
            return False
        progress = 1 - _width(history) / _width(history[: history.index(earlier[-1]) + 1])
        return progress < min(_LEAST_PROGRESS, now / self.max_iter)


def _width(history: list[Certificate]) -> float:
    """The distance between the best bounds so far."""
    primal, dual = min(check.primal for check in history), max(check.dual for check in history)
    return max(primal - dual, ROUNDING * dual)


class Solution(NamedTuple):
    """A feasible α, the model that follows from it, and their certificate."""

    alpha: ndarray
    bias: float
    margins: ndarray  # yᵢ(w·xᵢ + b)
    squared_norm: float  # ‖w‖²
    stretch: float  # w = stretch · w₀ + Σ αᵢyᵢxᵢ; above 1 only where `certify` removed all slack
    certificate: Certificate

    def stopped(self, reason: Reason) -> "Solution":
        """The same solution as the last one, unless it has a reason already."""
        found = self.certificate
        return self._replace(certificate=replace(found, stopped=found.stopped or reason))


def certify(problem: Problem, alpha: ndarray, scores: ndarray, goal: Goal, n_iter: int) -> Solution:
    """Complete and judge a feasible α, given the scores v·xᵢ of its v = Σ αᵢyᵢxᵢ."""
    squared_v = max(0.0, float((alpha * problem.y * scores).sum()))
    overlap, squared_prior = problem.prior_overlap(alpha), problem.prior_squared_norm
    scores = scores + problem.prior_scores
    bias = problem.best_bias(scores)
    margins = problem.y * (scores + bias)
    primal = problem.primal(squared_v, margins)
    squared_w, stretch = max(0.0, squared_v + 2 * overlap + squared_prior), 1.0

    # If the model separates the classes, stretching it removes all slack. That meets the
    # constraints of a hard margin, and is cheaper than the last traces of slack at a huge C.
    closest = float(margins[problem.used].min())
    if 0 < closest < 1 and (alpha / closest <= problem.upper).all():
        short = 1 - closest
        distance = (squared_v + 2 * short * overlap + short**2 * squared_prior) / closest**2
        if distance / 2 < primal:  # ½‖w / closest − w₀‖²
            alpha, bias, margins = alpha / closest, bias / closest, margins / closest
            squared_v, squared_w = squared_v / closest**2, squared_w / closest**2
            primal, stretch = distance / 2, 1 / closest

    dual = problem.dual(squared_v, alpha)
    # A prior that already fits every sample leaves nothing to minimise.
    gap = max(0.0, 1 - dual / primal) if primal > ROUNDING**2 * squared_prior else 0.0
    violation = float(problem.violations(alpha, margins).max())
    certificate = Certificate(primal, dual, gap, violation, n_iter, goal.verdict(gap, n_iter))
    return Solution(alpha, bias, margins, squared_w, stretch, certificate)


def require_separable(alpha: ndarray, scores: ndarray, y: ndarray, radius: float) -> None:
    """Give up on a hard margin once a feasible α shows that there is none.

    2w / Σαᵢ joins a point of one class's convex hull to one of the other's, so no margin is
    wider than ‖w‖ / Σαᵢ.
    """
    if not alpha.any():
        return
    widest = np.sqrt(max(0, (alpha * y * scores).sum())) / alpha.sum()
    if widest <= _THINNEST_MARGIN * radius:
        raise ValueError(
            f"the classes are not separable: no margin is wider than "
            f"{_THINNEST_MARGIN * radius:.1e}. Use a finite C"
        )
