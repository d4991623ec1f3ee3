"""The primal and the dual as dense matrices, for any quadratic-programming solver."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore.checks import as_prior, as_samples, make_problem, require_finite


class QP(NamedTuple):
    """Minimise ½ zᵀPz + qᵀz subject to Gz ≤ h and Az = b."""

    P: ndarray
    q: ndarray
    G: ndarray
    h: ndarray
    A: ndarray
    b: ndarray


def primal_qp(
    X: ArrayLike,
    y: ArrayLike,
    C: float = 1.0,
    *,
    loss: str = "hinge",
    sample_weight: ArrayLike | None = None,
    prior: ArrayLike | None = None,
) -> QP:
    """The primal over z = (w, b, ξ). A hard margin has no ξ, nor has a sample of weight 0.

    With a `prior` w₀, the objective lacks the constant ½‖w₀‖².
    """
    X = _finite(X)
    _, problem = make_problem(len(X), y, C, loss, sample_weight)
    signs, cost = problem.y[problem.used, None], problem.cost[problem.cost > 0]
    margins = signs * np.hstack([X[problem.used], np.ones_like(signs)])  # times (w, b)
    count, width = margins.shape
    quadratic, linear = (2 * cost, 0 * cost) if problem.power == 2 else (0 * cost, cost)
    meets_margin = np.hstack([margins, np.eye(count, len(cost))])  # mᵢ + ξᵢ ≥ 1
    slack = np.eye(len(cost), width + len(cost), k=width)  # ξᵢ ≥ 0
    return QP(
        P=np.diag(np.r_[np.ones(width - 1), 0, quadratic]),
        q=np.r_[0 - as_prior(prior, X.shape[1]), 0, linear],
        G=-np.vstack([meets_margin, slack]),
        h=-np.r_[np.ones(count), np.zeros(len(cost))],
        A=np.empty((0, width + len(cost))),
        b=np.empty(0),
    )


def dual_qp(
    X: ArrayLike,
    y: ArrayLike,
    C: float = 1.0,
    *,
    loss: str = "hinge",
    sample_weight: ArrayLike | None = None,
    precomputed: bool = False,
    prior: ArrayLike | None = None,
) -> QP:
    """The negated dual over z = α. With `precomputed`, X is the Gram matrix of any kernel."""
    X = _finite(X)
    count = len(X)
    if precomputed and X.shape[1] != count:
        raise ValueError(f"a precomputed kernel must be a square matrix, not {X.shape}")
    if precomputed and prior is not None:
        raise ValueError("a prior has a weight for each feature, so it needs X, not a kernel")
    _, problem = make_problem(count, y, C, loss, sample_weight)
    gram, each = X if precomputed else X @ X.T, np.eye(count)
    used, bounded = problem.used, problem.used & np.isfinite(problem.upper)
    return QP(
        P=np.outer(problem.y, problem.y) * gram + np.diag(problem.ridge),
        q=problem.y * (X @ as_prior(prior, X.shape[1])) - 1,
        G=np.vstack([-each[used], each[bounded]]),  # 0 ≤ αᵢ ≤ Uᵢ
        h=np.r_[np.zeros(used.sum()), problem.upper[bounded]],
        A=np.vstack([problem.y, each[~used]]),  # Σ yᵢαᵢ = 0, and αᵢ = 0 at a weight of 0
        b=np.zeros(1 + count - used.sum()),
    )


def _finite(X: ArrayLike) -> ndarray:
    X = as_samples(X).astype(np.float64)
    require_finite(X)
    return X
