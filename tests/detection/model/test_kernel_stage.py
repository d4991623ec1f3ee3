from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from detector.detection.model import retuned, without_kernel
from detector.detection.model.kernel_stage import ByteMatrix
from tests.detection.model.kernels import gates, plainly_added, with_kernel
from tests.detection.model.test_model_file import MODEL, features

STAGE = with_kernel(MODEL.stages[-1])
FEATURES = features(STAGE)


@pytest.mark.parametrize("seed", range(12))
def test_a_byte_matrix_multiplies_like_its_floats(seed):
    random = np.random.default_rng(seed)
    count, rows, length = random.integers([0, 1, 1], [6, 11, 100])
    matrix = random.normal(size=(rows, length)) * 10.0 ** random.integers(-3, 3, (rows, 1))
    vectors = random.normal(size=(count, length)).astype(np.float32)
    vectors[:1] = 0
    packed, scale = ByteMatrix.of(matrix), np.abs(matrix).max(axis=1)
    assert (np.abs(packed.dense() - matrix).max(axis=1) <= scale / 250).all()
    assert_allclose(packed.times(vectors) / scale, vectors @ packed.dense().T / scale, atol=2e-3)


@pytest.mark.parametrize("length", [600, 6090, 100_000])
def test_the_largest_sum_does_not_overflow(length):
    packed = ByteMatrix(np.full((1, length), -128, np.int8), np.ones(1, np.float32))
    assert_allclose(packed.times(np.ones((1, length), np.float32)), -128 * length, rtol=1e-6)


def test_it_adds_what_the_formula_says_in_any_batch():
    added = STAGE.kernel.added(FEATURES)
    assert_allclose(added, [plainly_added(STAGE.kernel, each) for each in FEATURES], atol=1e-3)
    assert_array_equal(added, [STAGE.kernel.added(each[None])[0] for each in FEATURES])


def test_the_gradient_is_that_of_the_kernel_s_sum():
    kernel = replace(STAGE.kernel, slope=0 * STAGE.kernel.slope)
    gradient = STAGE.kernel.gradient(FEATURES[0])
    for step in np.random.default_rng(0).normal(0, 1e-5, (3, *gradient.shape)):
        rise = plainly_added(kernel, FEATURES[0] + step) - plainly_added(kernel, FEATURES[0] - step)
        assert (gradient * step).sum() == pytest.approx(rise / 2, rel=0.01)


def test_without_the_kernel_the_linear_stages_stay():
    linear = without_kernel(replace(MODEL, stages=(MODEL.stages[0], STAGE)))
    assert linear.stages[-1].kernel is None
    assert linear.stages[-1].weights is STAGE.weights
    assert without_kernel(MODEL) is MODEL


@pytest.mark.parametrize(("change", "gate"), [(-0.5, -1.5), (0.5, -1)])
def test_gates_follow_positives_whose_scores_fall(change, gate):
    old = replace(STAGE, gates=gates(-1), mean_features=FEATURES[0])
    weights = old.weights + change * FEATURES[0] / (FEATURES[0] ** 2).sum()
    (new,) = retuned([old], [replace(MODEL.stages[-1], weights=weights)])
    assert (new.kernel, new.gates) == (old.kernel, gates(gate))
    assert new.weights is weights
