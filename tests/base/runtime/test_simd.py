import numba
import numpy as np
import pytest

from detector.base.runtime.simd import (
    aligned,
    at_most,
    convert,
    every,
    interleave,
    join,
    load,
    part,
    sqrt,
    store,
    total,
    zeros,
)

RANDOM = np.random.default_rng(0)
FLOATS = RANDOM.uniform(0, 9, (2, 40)).astype(np.float32)
BYTES = RANDOM.integers(0, 256, (2, 16), np.uint8)


@pytest.mark.parametrize("lanes", [1, 3, 16])
def test_load_and_store_move_their_lanes_at_any_flat_offset_and_no_more(lanes):
    @numba.njit
    def move(source, start, target, to):
        store(target, to, load(source, start, lanes))

    for start, to in [(0, 0), (37, 1), (80 - lanes, 20 - lanes)]:
        target, expected = np.zeros((2, 20), np.float32)
        move(FLOATS, start, target, to)
        expected[to : to + lanes] = FLOATS.flat[start : start + lanes]
        np.testing.assert_array_equal(target, expected)


def test_float_lanes_behave_as_numpy_does():
    @numba.njit
    def compute(floats, out):
        a, b = load(floats, 0, 9), load(floats, 40, 9)
        running = zeros(9)
        running += a
        running += b
        results = (a + b, a - b, a * b, a * 0.5, a - 2, sqrt(a), at_most(a, 4), at_most(a, b))
        for row, result in enumerate((*results, running)):
            store(out, 9 * row, result)
        return total(a)

    a, b = FLOATS[:, :9]
    out = np.zeros((9, 9), np.float32)
    assert compute(FLOATS, out) == pytest.approx(a.sum(), rel=1e-6)
    clipped = np.minimum(a, 4), np.minimum(a, b)
    expected = [a + b, a - b, a * b, a * 0.5, a - 2, np.sqrt(a), *clipped, a + b]
    np.testing.assert_array_equal(out, expected)


def test_vectors_are_joined_and_cut():
    @numba.njit
    def compute(floats, out):
        store(out, 0, part(join(load(floats, 0, 4), load(floats, 40, 4)), 1, 7))

    out = np.zeros(6, np.float32)
    compute(FLOATS, out)
    np.testing.assert_array_equal(out, FLOATS[:, :4].ravel()[1:7])


def test_integer_lanes_widen_wrap_and_narrow_without_a_sign():
    @numba.njit
    def compute(pixels, wide, narrow):
        a, b = convert(load(pixels, 0, 16), np.uint16), convert(load(pixels, 16, 16), np.uint16)
        for row, result in enumerate((a + b, (a - b) & 4095, a * b, (a * 256) >> 3)):
            store(wide, 16 * row, result)
        store(narrow, 0, convert(a * b, np.uint8))

    a, b = BYTES.astype(np.uint16)
    wide, narrow = np.zeros((4, 16), np.uint16), np.zeros(16, np.uint8)
    compute(BYTES, wide, narrow)
    np.testing.assert_array_equal(wide, [a + b, (a - b) & 4095, a * b, a * 32])
    np.testing.assert_array_equal(narrow, a * b % 256)


@pytest.mark.parametrize(("start", "step"), [(0, 2), (1, 3), (2, 3)])
def test_every_is_a_slice(start, step):
    @numba.njit
    def pick(pixels, out):
        store(out, 0, every(load(pixels, 0, 16), start, step))

    out, expected = np.zeros(16, np.uint8), BYTES[0, start::step]
    pick(BYTES, out)
    np.testing.assert_array_equal(out, np.pad(expected, (0, 16 - len(expected))))


def test_vectors_of_different_lengths_do_not_combine():
    with pytest.raises(numba.TypingError, match="add"):
        numba.njit(lambda: total(zeros(4) + zeros(8)))()


def test_interleave_takes_a_lane_of_each_in_turn():
    @numba.njit
    def compute(floats, out):
        store(out, 0, interleave(load(floats, 0, 5), load(floats, 40, 5)))

    out = np.zeros(10, np.float32)
    compute(FLOATS, out)
    np.testing.assert_array_equal(out, FLOATS[:, :5].T.ravel())


def test_aligned_drops_less_than_a_cache_line():
    compiled = numba.njit(lambda room: aligned(room))
    for start in range(16):
        room = FLOATS.ravel()[start:]
        for rest in aligned(room), compiled(room):
            assert rest.ctypes.data % 64 == 0
            assert 0 <= len(room) - len(rest) < 16
