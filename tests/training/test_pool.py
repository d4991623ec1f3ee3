from pathlib import Path

import numpy as np

from detector.training.dataset import TrainingImage
from detector.training.pool import Pool, Samples


def add(pool, y, scores):
    """Windows whose vector and box repeat their score, so that they can be recognised."""
    scores = np.array(scores, float)
    samples = Samples(np.tile(scores[:, None], 2), np.tile(scores[:, None], 4), scores)
    pool.add(samples, y, TrainingImage(0, Path("a.png"), 9, 9, 0))


def held(pool, y):
    assert (pool.X[:, 0] == pool.about["box"][:, 0]).all()
    return sorted(pool.X[pool.about["y"] == y, 0].tolist())


def test_a_full_pool_keeps_the_positives_and_the_hardest_negatives():
    pool = Pool(700, 2)
    add(pool, +1, [-5] * 100)
    add(pool, -1, np.random.default_rng(0).permutation(2000))
    assert held(pool, +1) == [-5] * 100
    assert held(pool, -1) == list(range(1400, 2000))


def test_a_positive_displaces_the_easiest_negative():
    pool = Pool(3, 2)
    add(pool, -1, [7, 5, 6])
    add(pool, +1, [0])
    assert (held(pool, +1), held(pool, -1)) == ([0], [6, 7])


def test_support_vectors_stay_and_keep_their_alpha():
    pool = Pool(8, 2)
    add(pool, -1, range(8))
    pool.remember(np.array([0, 0.5, 0, 0.25, 0, 0, 0, 0]), np.arange(8.0))
    add(pool, -1, range(10, 30))
    assert held(pool, -1) == [1, 3, *range(24, 30)]
    assert pool.about["alpha"].tolist() == [0, 0.5, 0, 0.25, 0, 0, 0, 0]


def test_support_vectors_leave_room_for_new_negatives():
    pool = Pool(8, 2)
    add(pool, -1, range(8))
    pool.remember(np.ones(8), np.arange(8.0))
    add(pool, -1, range(10, 30))
    assert {7, 29} <= set(held(pool, -1))


def test_eviction_goes_by_the_latest_fit():
    pool = Pool(2, 2)
    add(pool, -1, [1, 2])
    pool.remember(np.zeros(2), np.array([-1.5, -3.0]))
    add(pool, -1, [-2])
    assert held(pool, -1) == [-2, 1]
