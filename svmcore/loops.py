"""Every compiled loop over the rows of X. They read X where it lies, and sum in float64.

They use no BLAS, whose sums depend on its thread count, and they share a file because Numba's
cache misses an edit to a callee in another one.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmcore.jit import compiled
from svmcore.problem import Problem


class Samples(NamedTuple):
    """The rows of X, seen from a centre that is subtracted as they are read."""

    X: ndarray
    centre: ndarray
    variance: float  # the typical ‖xᵢ − centre‖²
    squared_norms: ndarray  # each ‖xᵢ − centre‖², NaN until a step needs it


@compiled
def _dot(w: ndarray, x: ndarray) -> float:
    total = 0.0
    for j in range(len(w)):
        total += w[j] * x[j]
    return total


@compiled
def _squared_distance(point: ndarray, x: ndarray) -> float:
    total = 0.0
    for j in range(len(point)):
        difference = x[j] - point[j]
        total += difference * difference
    return total


@compiled
def _add_centred(w: ndarray, factor: float, x: ndarray, centre: ndarray) -> float:
    """w += factor · (x − centre). Returns the new w·centre, which saves a loop of its own."""
    at_centre = 0.0
    for j in range(len(w)):
        w[j] += factor * (x[j] - centre[j])
        at_centre += w[j] * centre[j]
    return at_centre


@compiled
def add_rows(X: ndarray, rows: ndarray, factors: ndarray, centre: ndarray, w: ndarray) -> None:
    """w += Σ factors[k] · (X[rows[k]] − centre)."""
    for k in range(len(rows)):
        _add_centred(w, factors[k], X[rows[k]], centre)


@compiled
def compare_rows(X: ndarray, rows: ndarray, points: ndarray, distance: bool, out: ndarray) -> None:
    """out[p, k] = the squared distance, or else the product, of points[p] and X[rows[k]]."""
    for k in range(len(rows)):
        x = X[rows[k]]
        for p in range(len(points)):
            out[p, k] = _squared_distance(points[p], x) if distance else _dot(points[p], x)


@compiled
def coordinate_pass(
    samples: Samples,
    problem: Problem,
    order: ndarray,
    alpha: ndarray,
    w: ndarray,
    bias: float,
    rho: float,
    margins: ndarray,
) -> float:
    """Improve each αᵢ of `order` in turn, with w kept in step. Returns the new bias.

    The bias is b₀ + ρ Σ yᵢαᵢ, as `descent` explains. `margins` gets what each visit saw.
    """
    X, centre, _, squared_norms = samples
    y, upper, ridge = problem.y, problem.upper, problem.ridge
    at_centre = _dot(w, centre)
    for i in order:
        margins[i] = y[i] * (_dot(w, X[i]) - at_centre + bias)
        gradient = 1 - margins[i] - ridge[i] * alpha[i]
        if alpha[i] == (upper[i] if gradient > 0 else 0.0):
            continue  # already at the wall that it is pushed toward
        if np.isnan(squared_norms[i]):
            squared_norms[i] = _squared_distance(centre, X[i])
        curvature = squared_norms[i] + ridge[i] + rho
        moved = min(max(alpha[i] + gradient / curvature, 0.0), upper[i])
        change = y[i] * (moved - alpha[i])
        alpha[i] = moved
        at_centre = _add_centred(w, change, X[i], centre)
        bias += rho * change
    return bias


@compiled
def pegasos_pass(
    samples: Samples,
    pulls: ndarray,
    order: ndarray,
    regularization: float,
    rho: float,
    steps: int,
    current: ndarray,
    average: ndarray,
) -> None:
    """One subgradient step on the primal per sample of `order`, after `steps` earlier ones.

    `pulls` holds yᵢ · weightᵢ. `current` and `average` each hold w and then b.
    """
    X, centre, variance, _ = samples
    w = current[:-1]
    for i in order:
        steps += 1
        rate = 1 / (regularization * steps + variance)
        margin = np.sign(pulls[i]) * (_dot(w, X[i]) - _dot(w, centre) + current[-1])
        for j in range(len(w)):
            w[j] *= 1 - rate * regularization
        if margin < 1:
            _add_centred(w, rate * pulls[i], X[i], centre)
            current[-1] += rate * pulls[i] * rho
        share = 4 / (steps + 3)  # step t weighs about t³, so the poor early ones fade
        for j in range(len(current)):
            average[j] += share * (current[j] - average[j])
