"""Every compiled loop over the rows of X. They read X where it lies and sum in float64.

They share a file because Numba's cache misses an edit to a callee in another one.
"""

import numpy as np
from numpy import ndarray

from svmcore.jit import compiled


@compiled
def _dot(w: ndarray, x: ndarray) -> float:
    total = 0.0
    for j in range(len(w)):
        total += w[j] * x[j]
    return total


@compiled
def _squared_distance(x: ndarray, centre: ndarray) -> float:
    total = 0.0
    for j in range(len(x)):
        total += (x[j] - centre[j]) ** 2
    return total


@compiled
def _add_centred(w: ndarray, factor: float, x: ndarray, centre: ndarray) -> float:
    """w += factor · (x − centre). Returns the new w·centre, which comes free with the loop."""
    at_centre = 0.0
    for j in range(len(w)):
        w[j] += factor * (x[j] - centre[j])
        at_centre += w[j] * centre[j]
    return at_centre


@compiled
def project(X: ndarray, rows: ndarray, w: ndarray, out: ndarray) -> None:
    for k in range(len(rows)):
        out[k] = _dot(w, X[rows[k]])


@compiled
def combine(X: ndarray, factors: ndarray, centre: ndarray, w: ndarray) -> None:
    for i in range(len(X)):
        if factors[i] != 0:
            _add_centred(w, factors[i], X[i], centre)


@compiled
def descent_pass(X, centre, norms, y, upper, ridge, rho, order, alpha, w, bias, margins):  # type: ignore
    at_centre = 0.0
    for j in range(len(w)):
        at_centre += w[j] * centre[j]
    for i in order:
        margins[i] = y[i] * (_dot(w, X[i]) - at_centre + bias)
        gradient = 1 - margins[i] - ridge[i] * alpha[i]
        if alpha[i] == (upper[i] if gradient > 0 else 0.0):
            continue
        if norms[i] < 0:
            norms[i] = _squared_distance(X[i], centre)
        best = min(max(alpha[i] + gradient / (norms[i] + ridge[i] + rho), 0.0), upper[i])
        step = (best - alpha[i]) * y[i]
        alpha[i] = best
        at_centre = _add_centred(w, step, X[i], centre)
        bias += rho * step
    return bias
