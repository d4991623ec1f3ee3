import os
import subprocess
import sys
import tracemalloc

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from svmcore import LinearSVM
from svmcore.solvers import coordinate_descent
from tests.svmcore.reference import blobs, each_loss, each_seed, random_case

pytestmark = pytest.mark.filterwarnings("error")


@each_seed
def test_it_matches_svc(seed):
    X, y, C, _ = random_case(seed)
    ours, theirs = LinearSVM(C, tol=1e-10).fit(X, y), SVC(C=C, kernel="linear", tol=1e-8).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)


def test_badly_scaled_features_are_solved():
    svm = LinearSVM(tol=1e-8, max_iter=20_000).fit(*load_breast_cancer(return_X_y=True))
    assert svm.certificate_.stopped == "converged"
    assert [check.stopped for check in svm.history_[:-1]] == [None] * (len(svm.history_) - 1)


def test_a_large_shift_changes_only_the_bias():
    X, y = blobs()
    near, far = (LinearSVM(tol=1e-8).fit(X + shift, y) for shift in (0, 1e6))
    assert_allclose(far.coef_, near.coef_, atol=1e-4)
    assert_allclose(far.decision_function(X + 1e6), near.decision_function(X), atol=1e-3)


@each_loss
@pytest.mark.parametrize("C", [0.01, 0.1, 1])
def test_a_warm_start_survives_new_rows_dropped_rows_and_another_c(loss, C):
    X, y = blobs(count=150)
    earlier = LinearSVM(0.1, loss=loss).fit(X[:120], y[:120]).alpha_
    start = np.r_[earlier[40:], np.zeros(30)]
    svm = LinearSVM(C, loss=loss, tol=1e-10)
    cold = svm.fit(X[40:], y[40:]).coef_
    assert_allclose(svm.fit(X[40:], y[40:], alpha=start).coef_, cold, atol=1e-4)
    assert_array_equal(start[:80], earlier[40:])
    assert svm.fit(X[40:], y[40:], alpha=svm.alpha_).n_iter_ == 0


@each_seed
@pytest.mark.parametrize("C", [0.1, 1e6, np.inf])
def test_a_rough_fit_with_a_prior_states_its_own_objective(seed, C):
    X, y = blobs(seed, distance=8)
    prior = np.random.default_rng(seed).normal(0, 1, 5)
    rough, exact = (LinearSVM(C, tol=tol).fit(X, y, prior=prior) for tol in (0.3, 1e-9))
    w, slack = rough.coef_[0], np.maximum(0, 1 - y * rough.decision_function(X))
    primal = ((w - prior) ** 2).sum() / 2 + min(C, 1e6) * slack.sum()
    assert rough.certificate_.primal == pytest.approx(primal)
    assert rough.certificate_.dual <= exact.certificate_.primal <= primal + 1e-6
    assert rough.margin_ == pytest.approx(1 / np.linalg.norm(w))


@pytest.mark.parametrize("C", [1, np.inf])
@pytest.mark.parametrize("factor", [1, 3])
def test_a_prior_that_already_fits_is_kept(C, factor):
    X, y = blobs(distance=8)
    prior = factor * LinearSVM(np.inf).fit(X, y).coef_
    svm = LinearSVM(C).fit(X, y, prior=prior)
    assert_allclose(svm.coef_, prior)
    assert (svm.n_iter_, svm.duality_gap_, svm.score(X, y)) == (0, 0, 1)


@pytest.mark.parametrize("prior", [np.ones(6), np.ones((5, 5)), np.full(5, np.nan)])
def test_a_bad_prior_is_named(prior):
    with pytest.raises(ValueError, match="prior"):
        LinearSVM().fit(*blobs(), prior=prior)


def test_shrinking_leaves_most_rows_out_of_most_passes(monkeypatch):
    X, y = blobs(count=3000, width=100, distance=4)
    visits, real = [], coordinate_descent.coordinate_pass

    def counted(samples, problem, order, *state):
        visits.append(len(order))
        return real(samples, problem, order, *state)

    monkeypatch.setattr(coordinate_descent, "coordinate_pass", counted)
    svm = LinearSVM(0.01).fit(X, y)
    assert len(visits) == svm.n_iter_
    assert np.median(visits) < len(X) / 10


@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "C"), ("f4", "F")])
def test_a_read_only_memory_map_is_not_copied(tmp_path, dtype, order):
    X, y = blobs(count=1000, width=1000, distance=8)
    np.save(tmp_path / "X.npy", X.astype(dtype, order=order))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    LinearSVM(0.001).fit(mapped, y)  # compiles
    tracemalloc.start()
    svm = LinearSVM(0.001).fit(mapped, y)
    scores = svm.decision_function(mapped)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < mapped.nbytes / 10
    assert_allclose(scores, LinearSVM(0.001).fit(X, y).decision_function(X), atol=1e-3)


def test_the_blas_thread_count_changes_no_bit():
    X, y = blobs(count=12_000, width=20)
    models = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            models.append(LinearSVM(0.01).fit(X, y).decision_function(X))
    assert_array_equal(*models)


@pytest.mark.skipif(sys.platform == "win32", reason="needs interval timers")
@pytest.mark.skipif(not hasattr(numba.config, "CACHE_LOCATOR_CLASSES"), reason="older Numba")
def test_it_stands_alone_needs_no_cache_folder_and_obeys_ctrl_c():
    script = """
import signal, sys, numpy as np, svmcore
assert not {"cv2", "sklearn", "detector"} & set(sys.modules)
rng = np.random.default_rng(0)
X, y = rng.normal(size=(500, 5)), rng.random(500) < 0.5
svmcore.LinearSVM().fit(X, y)
assert svmcore.solvers.coordinate_descent.coordinate_pass.stats.cache_path is None
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.1)
svmcore.LinearSVM(1e12, tol=1e-300, max_iter=10**12).fit(X, y)
"""
    # This locator finds a folder only for code that lies in a zip file.
    env = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "ZipCacheLocator"}
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert "KeyboardInterrupt" in result.stderr
