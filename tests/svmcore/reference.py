"""Random problems, and plain NumPy statements of what their solutions must satisfy."""

import numpy as np
import pytest

each_loss = pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
each_seed = pytest.mark.parametrize("seed", range(5))


def blobs(seed=0, count=80, width=5, distance=2.0):
    """Two Gaussian classes of unequal size, away from the origin, labelled ±1."""
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(count) % 3 == 0, 1.0, -1.0)
    return rng.normal(2, 1, (count, width)) + y[:, None] * distance / 2 / width**0.5, y


def random_case(seed):
    """X, y, C and sample weights, of a shape and a C that vary with the seed."""
    rng = np.random.default_rng(seed)
    X, y = blobs(seed, count=rng.integers(20, 90), width=rng.choice([1, 3, 10, 120]))
    return X, y, 10 ** rng.uniform(-2, 1), rng.choice([0, 0.5, 1, 1, 3], len(y))


def objectives(K, y, cost, loss, alpha, bias):
    """The primal and the dual value of α and b, for the Gram matrix K."""
    squared_norm = (alpha * y) @ K @ (alpha * y)
    slack = np.maximum(0, 1 - y * (K @ (alpha * y) + bias))
    dual = alpha.sum() - squared_norm / 2
    if loss == "hinge":
        return squared_norm / 2 + cost @ slack, dual
    used = cost > 0
    return squared_norm / 2 + cost @ slack**2, dual - np.sum(alpha[used] ** 2 / cost[used]) / 4
