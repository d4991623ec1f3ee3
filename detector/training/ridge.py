"""Ridge regression, for the box corrections."""

import numpy as np
from threadpoolctl import threadpool_limits

_PENALTY = 0.003  # for each sample
_STEPS = 30


def fit_ridge(X: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (k, d) and biases (k,) for (n, k) targets. X is centred in place.

    Conjugate gradients on (XᵀX + λ)w = Xᵀt, for all k targets in each pass over X.
    """
    centre, mean = X.mean(axis=0, dtype=float), targets.mean(axis=0)
    X -= centre.astype(X.dtype)
    penalty, tiny = _PENALTY * len(X), 1e-30
    with threadpool_limits(1):  # the same sums, and so the same model, at any thread count
        residual = (targets - mean).T.astype(X.dtype) @ X
        weights, direction = np.zeros_like(residual), residual.copy()
        for _ in range(_STEPS):
            image = (X @ direction.T).T @ X + penalty * direction
            before = _dots(residual, residual)
            step = before / (_dots(direction, image) + tiny)
            weights += step * direction
            residual -= step * image
            direction = residual + _dots(residual, residual) / (before + tiny) * direction
        return weights, mean - weights @ centre


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=1, keepdims=True)
