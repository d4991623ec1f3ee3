"""Kernel functions, and pieces of the Gram matrix that they define."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmcore.checks import require_finite
from svmcore.rows import compare

KERNELS = ("linear", "poly", "rbf", "precomputed")

# Columns computed in one sweep over X: few enough that their samples stay in the CPU's cache.
_COLUMNS_AT_ONCE = 16


class Gram(NamedTuple):
    """K[i, j] = k(X[i], anchors[j]), computed on demand. If precomputed, X is K itself."""

    X: ndarray
    anchors: ndarray
    kernel: str
    gamma: float
    degree: int
    coef0: float

    def columns(self, columns: ndarray, rows: ndarray) -> ndarray:
        """K[rows, j] for each j of `columns`."""
        if self.kernel == "precomputed":
            return self.X[rows, columns[:, None]].astype(np.float64)
        points = self.anchors[columns]
        return self._apply(compare(self.X, rows, points, distance=self.kernel == "rbf"))

    def diagonal(self) -> ndarray:
        """k(xᵢ, xᵢ) for each row of X."""
        if self.kernel == "precomputed":
            return self.X.diagonal().astype(np.float64)
        if self.kernel == "rbf":
            return np.ones(len(self.X))
        origin = np.zeros((1, self.X.shape[1]))
        return self._apply(compare(self.X, np.arange(len(self.X)), origin, distance=True)[0])

    def times(self, factors: ndarray, rows: ndarray) -> ndarray:
        """K[rows] @ factors, from only the columns whose factor is not 0."""
        total, needed = np.zeros(len(rows)), np.flatnonzero(factors)
        for start in range(0, len(needed), _COLUMNS_AT_ONCE):
            some = needed[start : start + _COLUMNS_AT_ONCE]
            total += (factors[some, None] * self.columns(some, rows)).sum(axis=0)
        require_finite(total)
        return total

    def _apply(self, compared: ndarray) -> ndarray:
        if self.kernel == "rbf":
            return np.exp(-self.gamma * compared)
        if self.kernel == "poly":
            base = self.gamma * compared + self.coef0
            return math.prod([base] * (self.degree - 1), start=base)  # far quicker than `**`
        return compared
