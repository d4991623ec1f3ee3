"""The principal components of a stage's windows, on which the kernel stage compares them."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from detector.detection.model.byte_matrix import ByteMatrix
from detector.detection.model.kernel_stage import Projection
from svmcore.blas import fixed_sums

_SPARE, _PASSES = 32, 3
_EVENING = 0.2  # each is divided by its deviation to this power, so that the first weigh less
_ROWS_AT_ONCE = 256


def principal_projection(X: np.ndarray, rows: np.ndarray, count: int, seed: int) -> Projection:
    """Onto at most `count` components of X[rows], which is never copied whole.

    Multiplying random directions by the covariance, again and again, turns them into the leading
    ones: Halko, Martinsson and Tropp, "Finding structure with randomness" (2011).
    """

    def parts() -> Iterator[np.ndarray]:
        return (X[rows[at : at + _ROWS_AT_ONCE]] for at in range(0, len(rows), _ROWS_AT_ONCE))

    total = reduce(np.add, (part.sum(axis=0, dtype=float) for part in parts()))
    mean = (total / len(rows)).astype(np.float32)

    def times_covariance(directions: np.ndarray) -> np.ndarray:
        centred = (part - mean for part in parts())
        products = (part.T @ (part @ directions) for part in centred)
        return reduce(np.add, products) / np.float32(len(rows))

    count = min(count, X.shape[1], len(rows) - 1)
    shape = X.shape[1], min(count + _SPARE, X.shape[1])
    images = np.random.default_rng(seed).standard_normal(shape, np.float32)
    with fixed_sums():
        for _ in range(_PASSES + 1):
            basis = np.linalg.qr(images)[0]
            images = times_covariance(basis)
        variances, rotation = np.linalg.eigh(basis.T @ images)  # in rising order
        axes = (basis @ rotation).T[::-1][:count]
    deviations = np.sqrt(variances[::-1][:count, None].clip(1e-8))
    return Projection(mean, ByteMatrix.of(axes / deviations**_EVENING))
