import clarabel
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from svmcore import KernelSVM, LinearSVM, dual_qp, primal_qp
from svmcore.solvers import coordinate_descent
from tests.svmcore.reference import blobs, each_loss, each_seed, random_case


def solve(qp):
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    cones = [clarabel.ZeroConeT(len(qp.b)), clarabel.NonnegativeConeT(len(qp.h))]
    P, A = sparse.csc_matrix(np.triu(qp.P)), sparse.csc_matrix(np.r_[qp.A, qp.G])
    result = clarabel.DefaultSolver(P, qp.q, A, np.r_[qp.b, qp.h], cones, settings).solve()
    assert result.status == clarabel.SolverStatus.Solved
    return np.array(result.x), result.obj_val


def assert_both_programs_agree_with_ours(X, y, C, loss, weights, prior=None):
    svm, width = LinearSVM(C, loss=loss, tol=1e-11).fit(X, y, weights, prior=prior), X.shape[1]
    z, primal = solve(primal_qp(X, y, C, loss=loss, sample_weight=weights, prior=prior))
    alpha, negated_dual = solve(dual_qp(X, y, C, loss=loss, sample_weight=weights, prior=prior))
    w0 = np.zeros(width) if prior is None else prior
    assert_allclose([primal + w0 @ w0 / 2, -negated_dual], svm.certificate_.primal, rtol=1e-7)
    assert_allclose([z[:width], w0 + (alpha * y) @ X], [svm.coef_[0]] * 2, atol=1e-5)
    if len(svm.margin_support_):  # else b is any point of an interval
        assert z[width] == pytest.approx(svm.intercept_[0], abs=1e-4)
    if loss == "squared_hinge" or len(svm.margin_support_) <= width + 1:  # else α is not unique
        assert_allclose(alpha, svm.alpha_, atol=1e-4)


@each_loss
@each_seed
def test_soft_margin(loss, seed):
    X, y, C, weights = random_case(seed)
    assert_both_programs_agree_with_ours(X, y, C, loss, weights)


@each_seed
def test_hard_margin(seed):
    assert_both_programs_agree_with_ours(*blobs(seed, distance=8), np.inf, "hinge", None)


@each_loss
@each_seed
@pytest.mark.parametrize("small", [0, np.inf], ids=["descent", "smo first"])
def test_a_prior(loss, seed, small, monkeypatch):
    monkeypatch.setattr(coordinate_descent, "_SMALL", small)
    X, y, C, weights = random_case(seed)
    prior = np.random.default_rng(seed).normal(0, 0.5, X.shape[1])
    assert_both_programs_agree_with_ours(X, y, C, loss, weights, prior)


@each_seed
@pytest.mark.parametrize("C", [100, np.inf])
def test_a_prior_and_a_hard_margin(seed, C):
    prior = np.random.default_rng(seed).normal(0, 1, 5)
    assert_both_programs_agree_with_ours(*blobs(seed, distance=8), C, "hinge", None, prior)


@each_loss
def test_the_dual_of_a_kernel(loss):
    X, y = blobs()
    alpha, _ = solve(dual_qp(rbf_kernel(X, gamma=0.3), y, 2, loss=loss, precomputed=True))
    assert_allclose(
        KernelSVM(2, gamma=0.3, loss=loss, tol=1e-11).fit(X, y).alpha_, alpha, atol=1e-4
    )
