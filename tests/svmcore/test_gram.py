import numpy as np
from numpy.testing import assert_array_equal

from svmcore.gram import RowCache

MATRIX = np.arange(64.0).reshape(8, 8)


def filled(rows):
    cache = RowCache(np.arange(8), megabytes=3 * MATRIX[0].nbytes / 2**20)
    for now, i in enumerate(rows):
        cache.store(i, MATRIX[i], now)
    return cache


def test_the_least_recently_used_row_makes_room():
    cache = filled([5, 2, 7])
    cache.last_used[cache.slots[5]] = 3
    cache.store(0, MATRIX[0], now=4)
    assert np.flatnonzero(cache.slots >= 0).tolist() == [0, 5, 7]
    assert_array_equal(cache.table[cache.slots[[0, 5, 7]]], MATRIX[[0, 5, 7]])


def test_narrowing_keeps_the_rows_that_stay_and_fits_more():
    cache, kept = filled([5, 2, 7, 1]), [0, 1, 4, 7]
    cache.narrow(np.isin(np.arange(8), kept))
    assert cache.active.tolist() == kept
    assert cache.table.shape == (4, 4)
    assert (cache.slots[[0, 2]] == -1).all()
    assert_array_equal(cache.table[cache.slots[[1, 3]]], MATRIX[np.ix_([1, 7], kept)])
