"""Coordinate descent on the dual, after Hsieh and others (2008), but with a free bias.

One αᵢ cannot move alone while Σ yᵢαᵢ = 0, so the method of multipliers relaxes that equality.
A pass maximises  dual(α) − b₀s − ½ρs²,  where s = Σ yᵢαᵢ, and then adds ρs to b₀. This is plain
coordinate descent with the bias b₀ + ρs, and it comes to rest only where s = 0.
"""

import numpy as np
from numpy import ndarray

from svmcore.certificate import Certificate, Goal, Solution, certify, require_separable
from svmcore.checks import as_samples, require_finite
from svmcore.gram import Gram
from svmcore.jit import compiled
from svmcore.problem import Problem
from svmcore.rows import (
    CentredRows,
    add_centred,
    centred,
    combine,
    dot,
    project,
    row_dot,
    squared_distance,
)
from svmcore.solvers import conjugate_gradient, smo

# ρ as a share of the variance. Less makes the bias slow, more makes each step short.
_RHO = 0.05
# A sample is left out while its gradient holds it to its wall by this many typical violations.
_SHRINKING_DISTANCE = 2
# A check reads all of X, so descent aims below `tol`, to need only one.
_AIM = 0.7
# Passes after which descent counts as slow.
_PATIENCE = 200
_PASSES_BEFORE_A_STALL = 5000  # with fewer, no fit is given up as stalled
# With this few values in X, a pass costs less than the Python around it.
_SMALL = 100_000


def solve(
    X: ndarray,
    problem: Problem,
    alpha: ndarray,
    prior: ndarray,
    goal: Goal,
    rng: np.random.Generator,
) -> tuple[ndarray, Solution, list[Certificate]]:
    """Descend and check in turn. Returns w, the solution, and the certificate of each check."""
    samples = centred(X, problem.used, rng)
    if prior.any():
        prior_scores = project(X, prior) - dot(prior, samples.centre)
        problem = problem._replace(prior_scores=prior_scores, prior_squared_norm=dot(prior, prior))
    alpha = problem.feasible(alpha)
    history: list[Certificate] = []
    n_iter, head_start, aim = 0, 0, _AIM * goal.tol
    while True:
        v, scores = _model(samples, problem, alpha)
        if problem.hard:
            require_separable(alpha, scores, problem.y, radius=samples.variance**0.5)
        solution = certify(problem, alpha, scores, goal, n_iter)
        is_late = n_iter - head_start > _PASSES_BEFORE_A_STALL
        if n_iter and _lost_in_rounding(samples, solution):
            solution = solution.stopped("rounding")
        elif is_late and goal.stalled([*history, solution.certificate]):
            solution = solution.stopped("stalled")
        history.append(solution.certificate)
        if solution.certificate.stopped:
            break
        if len(history) == 1 and _is_small(X):
            alpha, n_iter = _start_with_smo(samples, problem, alpha, goal)
            head_start = n_iter
            continue
        budget = min(max(_PATIENCE, (n_iter - head_start) // 2), goal.max_iter - n_iter)
        passes = _descend(samples, problem, alpha, prior, v, scores, aim, budget, rng)
        alpha = problem.feasible(alpha)
        n_iter, aim = n_iter + passes, aim / 2
        if passes == budget:
            budget = min(budget, goal.max_iter - n_iter)
            n_iter += conjugate_gradient.improve(samples, problem, alpha, budget)
            alpha = problem.feasible(alpha)
    if solution.alpha is not alpha:  # `certify` has stretched it
        v, _ = _model(samples, problem, solution.alpha)
    w = solution.stretch * prior + v
    return w, solution._replace(bias=solution.bias - dot(w, samples.centre)), history


def _is_small(X: ndarray) -> bool:
    return X.size <= _SMALL and len(X) > X.shape[1]


def _start_with_smo(
    samples: CentredRows, problem: Problem, alpha: ndarray, goal: Goal
) -> tuple[ndarray, int]:
    """SMO ends most small problems in a few steps a sample. Each step counts as a pass."""
    rows = as_samples(samples.X - samples.centre)
    steps = min(10 * len(rows), goal.max_iter // 10)
    alpha, steps = smo.improve(Gram(rows, rows), problem, alpha, _AIM * goal.tol, steps)
    return problem.feasible(alpha), steps


def _lost_in_rounding(samples: CentredRows, solution: Solution) -> bool:
    """Whether rounding the optimum's α, whose sum is at least the dual, moves a score by 1."""
    least_norm = solution.certificate.dual / len(samples.X) ** 0.5
    return np.finfo(np.float64).eps * least_norm * samples.variance > 1


def _model(samples: CentredRows, problem: Problem, alpha: ndarray) -> tuple[ndarray, ndarray]:
    """v = w − w₀ and its centred scores, from α alone: a certificate trusts no running sum."""
    support = np.flatnonzero(alpha)
    v = combine(samples.X, support, (problem.y * alpha)[support], samples.centre)
    if not len(support):
        return v, np.zeros_like(alpha)
    return v, project(samples.X, v) - dot(v, samples.centre)


def _descend(
    samples: CentredRows,
    problem: Problem,
    alpha: ndarray,
    prior: ndarray,
    v: ndarray,
    scores: ndarray,
    aim: float,
    budget: int,
    rng: np.random.Generator,
) -> int:
    """Improve α in place until the gap looks smaller than `aim`. Returns the passes made."""
    w, scores = prior + v, problem.prior_scores + scores
    rho = _RHO * samples.variance
    bias = problem.best_bias(scores)
    # Each sample's α and margin as its last visit found them.
    seen, margins = alpha.copy(), problem.y * (scores + bias)
    for passes in range(1, budget + 1):
        order = rng.permutation(_unsettled(problem, seen, margins))
        seen = alpha.copy()
        bias = coordinate_pass(samples, problem, order, alpha, w, bias, rho, margins)
        require_finite(margins)
        excess = dot(problem.y, alpha)
        gap = _gap_seen(problem, seen, margins) + abs(excess)
        bias += rho * excess  # the multiplier step, which moves every margin
        margins += rho * excess * problem.y
        if gap <= aim * problem.dual(dot(w - prior, w - prior), alpha):
            return passes
    return budget


def _unsettled(problem: Problem, alpha: ndarray, margins: ndarray) -> ndarray:
    """Shrinking: the samples worth a visit. One left out wrongly returns after the next check."""
    violations = problem.violations(alpha, margins)
    typical = np.sqrt(dot(violations, violations) / (np.count_nonzero(violations) or 1))
    near = np.abs(problem.gradient(alpha, margins)) <= _SHRINKING_DISTANCE * typical
    return np.flatnonzero(problem.used & (near | (violations > 0)))


def _gap_seen(problem: Problem, alpha: ndarray, margins: ndarray) -> float:
    """primal − dual, as a sum over samples, from the margins that a pass saw anyway."""
    if problem.hard:
        return alpha.sum() * problem.violations(alpha, margins).max()
    shares = problem.penalties(margins) - alpha * (1 - margins) + problem.ridge * alpha**2 / 2
    return shares.sum()


@compiled
def coordinate_pass(
    samples: CentredRows,
    problem: Problem,
    order: ndarray,
    alpha: ndarray,
    w: ndarray,
    bias: float,
    rho: float,
    margins: ndarray,
) -> float:
    """Improve each αᵢ of `order` in turn, with w kept in step. Returns the new bias.

    The bias is b₀ + ρ Σ yᵢαᵢ. `margins` gets what each visit saw.
    """
    X, centre, _, squared_norms = samples
    y, upper, ridge = problem.y, problem.upper, problem.ridge
    at_centre = row_dot(w, centre)
    for i in order:
        margins[i] = y[i] * (row_dot(w, X[i]) - at_centre + bias)
        gradient = 1 - margins[i] - ridge[i] * alpha[i]
        if alpha[i] == (upper[i] if gradient > 0 else 0.0):
            continue  # already at the wall that it is pushed toward
        if np.isnan(squared_norms[i]):
            squared_norms[i] = squared_distance(centre, X[i])
        curvature = squared_norms[i] + ridge[i] + rho
        moved = min(max(alpha[i] + gradient / curvature, 0.0), upper[i])
        change = y[i] * (moved - alpha[i])
        alpha[i] = moved
        at_centre = add_centred(w, change, X[i], centre)
        bias += rho * change
    return bias
