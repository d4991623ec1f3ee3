import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from detector.tracking.assignment import best_pairs


@pytest.mark.parametrize("has_ties", [False, True])
def test_the_pairs_are_as_cheap_as_those_of_scipy(has_ties):
    chance = np.random.default_rng(0)
    for _ in range(500):
        costs, limit = chance.normal(size=chance.integers(0, 12, 2)), chance.normal()
        costs = costs.round() if has_ties else costs
        costs[chance.random(costs.shape) < 0.1] = np.inf
        rows, columns = best_pairs(costs, limit)
        savings = np.minimum(costs - limit, 0)
        best = savings[linear_sum_assignment(savings)].sum()
        assert savings[rows, columns].sum() == pytest.approx(best)
        assert (np.diff(rows) > 0).all() and len(set(columns)) == len(rows)
        assert (costs[rows, columns] < limit).all()
