import numpy as np
import pytest

from detector.base.runtime.scratch import scratch


def test_memory_is_used_again_only_when_no_view_of_it_is_left():
    first = scratch((300, 300), np.float32)
    address, view = first.ctypes.data, first[5:].T
    del first
    second = scratch((300, 300), np.float32)
    assert not np.shares_memory(second, view)
    del view
    assert address in [
        array.ctypes.data for array in [scratch((9, 10**4), np.int32) for _ in range(6)]
    ]


@pytest.mark.parametrize("seed", range(3))
def test_live_arrays_never_overlap(seed):
    random, live = np.random.default_rng(seed), {}
    for step in range(200):
        live[random.integers(10)] = array = scratch((int(10 ** random.uniform(1, 5.5)),), np.int32)
        array[:] = step
        assert all(each.min() == each.max() for each in live.values())
        assert len({each[0] for each in live.values()}) == len(live)
