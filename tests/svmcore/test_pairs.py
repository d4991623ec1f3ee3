import numpy as np
from numpy.testing import assert_allclose

from svmcore.pairs import PAUSED, State, step_pairs
from tests.svmcore.reference import blobs, each_seed


@each_seed
def test_steps_follow_the_second_order_rule(seed):
    X, y = blobs(seed, count=40)
    K, low, high = X @ X.T, np.minimum(y, 0) / 10, np.maximum(y, 0) / 10
    target = y + np.random.default_rng(seed).normal(0, 0.1, 40)  # so that no two gradients tie
    beta = np.zeros(40)
    for _ in range(5):
        gradient = target - K @ beta
        i = np.where(beta < high, gradient, -np.inf).argmax()
        slope, curvature = gradient[i] - gradient, ((X - X[i]) ** 2).sum(axis=1) + 1e-30
        j = np.where((beta > low) & (slope > 0), slope**2 / curvature, 0).argmax()
        step = min(slope[j] / curvature[j], high[i] - beta[i], beta[j] - low[j])
        beta[[i, j]] += step, -step

    state = State(np.zeros(40), target.copy(), low, high, K.diagonal().copy())
    assert step_pairs(state, K, np.arange(40), np.zeros(40, int), 0.0, 0, 5) == (5, PAUSED)
    assert_allclose(state.beta, beta, atol=1e-12)
    assert_allclose(state.gradient, target - K @ beta)
