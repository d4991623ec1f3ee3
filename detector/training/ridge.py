"""Ridge regression, for the box corrections."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from detector.base.runtime.workers import Threads

_PENALTY = 0.003  # λ, for each row of X
_STEPS = 30  # of conjugate gradients
_BLOCK = 2**18  # values of X: a block is still in the cache for its second product
_ALONE = Threads(1)


def fit_ridge(
    X: np.ndarray, targets: np.ndarray, threads: Threads = _ALONE
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (k, d) and biases (k,) for (n, k) targets. X is centred in place.

    Conjugate gradients on (XᵀX + λ)w = Xᵀt, for all k targets in each pass over X.
    """
    centre, mean = X.mean(axis=0, dtype=float), targets.mean(axis=0)
    X -= centre.astype(X.dtype)
    penalty, tiny = _PENALTY * len(X), 1e-30
    blocks = np.array_split(X, X.size // _BLOCK + 1)
    with threadpool_limits(1):  # the same sums, and so the same model, at any thread count
        residual = (targets - mean).T.astype(X.dtype) @ X
        weights, direction = np.zeros_like(residual), residual.copy()
        for _ in range(_STEPS):
            products = threads.share(partial(_product, direction), blocks)
            image = sum(products, penalty * direction)
            before = _dots(residual, residual)
            step = before / (_dots(direction, image) + tiny)
            weights += step * direction
            residual -= step * image
            direction = residual + _dots(residual, residual) / (before + tiny) * direction
        return weights, mean - weights @ centre


def _product(direction: np.ndarray, block: np.ndarray) -> np.ndarray:
    return (block @ direction.T).T @ block


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=1, keepdims=True)
