import numpy as np
import pytest

from svmcore.problem import Problem
from tests.svmcore.reference import each_loss, each_seed, random_case


@each_loss
@each_seed
def test_weak_duality_holds_for_any_alpha_made_feasible(loss, seed):
    X, y, C, weights = random_case(seed)
    problem, rng = Problem.of(y, weights, C, loss), np.random.default_rng(seed)
    for spread in np.geomspace(1e-3, 10, 20):
        alpha = problem.feasible(rng.normal(0, spread * C, len(y)))
        assert ((alpha >= 0) & (alpha <= problem.upper)).all()
        assert alpha @ y == pytest.approx(0, abs=1e-10)
        w = (alpha * y) @ X
        other = w + rng.normal(0, 0.01, len(w))
        margins = y * (X @ other + problem.best_bias(X @ other))
        assert problem.dual(w @ w, alpha) <= problem.primal(other @ other, margins)


def test_a_small_excess_moves_only_free_alphas():
    problem = Problem.of(np.array([1.0, 1, -1, -1, -1]), np.ones(5), 1, "hinge")
    assert problem.feasible(np.array([1, 1, 1, 0.9, 0])).tolist() == [1, 1, 1, 1, 0]


@each_loss
@each_seed
def test_no_bias_beats_the_best_bias(loss, seed):
    X, y, C, weights = random_case(seed)
    problem, scores = Problem.of(y, weights, C, loss), X[:, 0]
    best = problem.best_bias(scores)
    others = [problem.primal(0, y * (scores + best + step)) for step in (-1, -1e-4, 1e-4, 1)]
    assert problem.primal(0, y * (scores + best)) <= min(others) + 1e-12
