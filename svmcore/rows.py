"""Linear algebra on chosen rows of X, without copying them."""

import numpy as np
from numpy import ndarray

from svmcore.checks import require_finite
from svmcore.loops import Samples, add_rows, compare_rows

# A free bias makes every centre give the same model, so a rough mean will do.
_ROWS_FOR_THE_CENTRE = 256


def dot(a: ndarray, b: ndarray) -> float:
    """a·b, rounded the same way at any BLAS thread count."""
    return float((a * b).sum())


def compare(X: ndarray, rows: ndarray, points: ndarray, distance: bool = False) -> ndarray:
    """points @ X[rows].T, or the squared distances between the same pairs."""
    out = np.empty((len(points), len(rows)))
    compare_rows(X, rows, np.array(points, np.float64, order="C"), distance, out)
    return out


def project(X: ndarray, w: ndarray, rows: ndarray | None = None) -> ndarray:
    """X[rows] @ w. A NaN or an infinity in those rows spoils the product, and is reported."""
    products = compare(X, np.arange(len(X)) if rows is None else rows, w[None])[0]
    require_finite(products)
    return products


def combine(X: ndarray, rows: ndarray, factors: ndarray, centre: ndarray) -> ndarray:
    """factors @ (X[rows] − centre)."""
    w = np.zeros(X.shape[1])
    add_rows(X, rows, factors, centre, w)
    return w


def centred(X: ndarray, used: ndarray, rng: np.random.Generator) -> Samples:
    """X, seen from the mean of some of its used rows."""
    rows = rng.permutation(np.flatnonzero(used))[:_ROWS_FOR_THE_CENTRE]
    first = X[rows[0]].astype(np.float64)  # measured from a row, equal rows have no variance
    centre = first + combine(X, rows, np.full(len(rows), 1 / len(rows)), first)
    variance = float(compare(X, rows, centre[None], distance=True).mean())
    require_finite(variance)
    return Samples(X, centre, variance or 1.0, np.full(len(X), np.nan))
