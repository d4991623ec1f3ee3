"""Linear algebra on chosen rows of X. It reads them where they lie, and sums in float64.

It uses no BLAS, whose sums depend on its thread count.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmcore.checks import require_finite
from svmcore.jit import compiled

# A free bias makes every centre give the same model, so a rough mean will do.
_ROWS_FOR_THE_CENTRE = 256


class CentredRows(NamedTuple):
    """The rows of X, seen from a centre that is subtracted as they are read."""

    X: ndarray
    centre: ndarray
    variance: float  # the typical ‖xᵢ − centre‖²
    squared_norms: ndarray  # each ‖xᵢ − centre‖², NaN until a step needs it


def dot(a: ndarray, b: ndarray) -> float:
    """a·b, rounded the same way at any BLAS thread count."""
    return float((a * b).sum())


def compare(X: ndarray, rows: ndarray, points: ndarray, distance: bool = False) -> ndarray:
    """points @ X[rows].T, or the squared distances between the same pairs."""
    out = np.empty((len(points), len(rows)))
    _compare_rows(X, rows, np.array(points, np.float64, order="C"), distance, out)
    return out


def project(X: ndarray, w: ndarray, rows: ndarray | None = None) -> ndarray:
    """X[rows] @ w. A NaN or an infinity in those rows spoils the product, and is reported."""
    products = compare(X, np.arange(len(X)) if rows is None else rows, w[None])[0]
    require_finite(products)
    return products


def combine(X: ndarray, rows: ndarray, factors: ndarray, centre: ndarray) -> ndarray:
    """factors @ (X[rows] − centre)."""
    w = np.zeros(X.shape[1])
    _add_rows(X, rows, factors, centre, w)
    return w


def centred(X: ndarray, used: ndarray, rng: np.random.Generator) -> CentredRows:
    """X, seen from the mean of some of its used rows."""
    rows = rng.permutation(np.flatnonzero(used))[:_ROWS_FOR_THE_CENTRE]
    first = X[rows[0]].astype(np.float64)  # measured from a row, equal rows have no variance
    centre = first + combine(X, rows, np.full(len(rows), 1 / len(rows)), first)
    variance = float(compare(X, rows, centre[None], distance=True).mean())
    require_finite(variance)
    return CentredRows(X, centre, variance or 1.0, np.full(len(X), np.nan))


@compiled
def row_dot(w: ndarray, x: ndarray) -> float:
    total = 0.0
    for j in range(len(w)):
        total += w[j] * x[j]
    return total


@compiled
def squared_distance(point: ndarray, x: ndarray) -> float:
    total = 0.0
    for j in range(len(point)):
        difference = x[j] - point[j]
        total += difference * difference
    return total


@compiled
def add_centred(w: ndarray, factor: float, x: ndarray, centre: ndarray) -> float:
    """w += factor · (x − centre). Returns the new w·centre, which saves a loop of its own."""
    at_centre = 0.0
    for j in range(len(w)):
        w[j] += factor * (x[j] - centre[j])
        at_centre += w[j] * centre[j]
    return at_centre


@compiled
def _add_rows(X: ndarray, rows: ndarray, factors: ndarray, centre: ndarray, w: ndarray) -> None:
    """w += Σ factors[k] · (X[rows[k]] − centre)."""
    for k in range(len(rows)):
        add_centred(w, factors[k], X[rows[k]], centre)


@compiled
def _compare_rows(X: ndarray, rows: ndarray, points: ndarray, distance: bool, out: ndarray) -> None:
    """out[p, k] = the squared distance, or else the product, of points[p] and X[rows[k]]."""
    for k in range(len(rows)):
        x = X[rows[k]]
        for p in range(len(points)):
            out[p, k] = squared_distance(points[p], x) if distance else row_dot(points[p], x)
