"""Each compiled loop against the same thing in plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmcore.checks import as_samples
from svmcore.pegasos import pegasos_pass
from svmcore.problem import Problem
from svmcore.rows import centred, combine, compare
from svmcore.solvers.coordinate_descent import coordinate_pass
from svmcore.solvers.smo import PAUSED, ActiveSet, step_pairs
from tests.svmcore.reference import blobs, each_loss, each_seed


@pytest.fixture(params=[np.float32, np.float64])
def case(request):
    X, y = blobs(count=30, width=37)
    rng = np.random.default_rng(0)
    return centred(as_samples(X.astype(request.param)), y != 0, rng), y, rng.permutation(30)


def test_products_distances_and_sums_of_rows(case):
    (X, centre, variance, _), y, order = case
    exact, rows = X.astype(np.float64), order[:9]
    points = exact[:3] + 1
    assert_allclose(centre, exact.mean(axis=0))
    assert variance == pytest.approx(exact.var(axis=0).sum())
    assert_allclose(compare(X, rows, points), points @ exact[rows].T)
    distances = ((points[:, None] - exact[rows]) ** 2).sum(axis=2)
    assert_allclose(compare(X, rows, points, distance=True), distances)
    assert_allclose(combine(X, rows, y[rows], centre), y[rows] @ (exact[rows] - centre))


@each_loss
def test_a_coordinate_pass(case, loss):
    samples, y, order = case
    problem, rho = Problem.of(y, np.ones(30), 0.03, loss), 2.0
    Z = samples.X - samples.centre
    Q = np.outer(y, y) * (Z @ Z.T + rho) + np.diag(problem.ridge)
    expected = np.zeros(30)
    for i in np.tile(order, 2):
        newton = expected[i] + (1 - 0.4 * y[i] - Q[i] @ expected) / Q[i, i]
        expected[i] = np.clip(newton, 0, problem.upper[i])

    alpha, w, margins = np.zeros(30), np.zeros(37), np.zeros(30)
    bias = coordinate_pass(samples, problem, np.tile(order, 2), alpha, w, 0.4, rho, margins)
    assert_allclose(alpha, expected, atol=1e-12)
    assert_allclose(w, (expected * y) @ Z)
    assert bias == pytest.approx(0.4 + rho * expected @ y)


def test_a_pegasos_pass(case):
    samples, y, order = case
    w, b, iterates = np.zeros(37), 0.0, []
    for t, i in enumerate(order, start=1):
        rate, z = 1 / (0.1 * t + samples.variance), samples.X[i] - samples.centre
        pull = 2 * y[i] * (y[i] * (w @ z + b) < 1)
        w, b = w - rate * (0.1 * w - pull * z), b + rate * 0.1 * samples.variance * pull
        iterates.append(np.r_[w, b])

    current, average = np.zeros((2, 38))
    pegasos_pass(samples, 2 * y, order, 0.1, 0, current, average)
    t = np.arange(1, 31)
    assert_allclose(current, iterates[-1])
    assert_allclose(average, np.average(iterates, axis=0, weights=t * (t + 1) * (t + 2)))


@each_seed
def test_smo_steps_follow_the_second_order_rule(seed):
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

    state = ActiveSet(np.zeros(40), target.copy(), low, high, K.diagonal().copy())
    assert step_pairs(state, K, np.arange(40), np.zeros(40, int), 0.0, 0, 5) == (5, PAUSED)
    assert_allclose(state.beta, beta, atol=1e-12)
    assert_allclose(state.gradient, target - K @ beta)
