"""What both exact solvers promise."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from svmcore import ConvergenceWarning, KernelSVM, LinearSVM, PegasosSVM
from svmcore.solvers import coordinate_descent
from tests.svmcore.reference import blobs, each_loss, each_seed, objectives, random_case


@pytest.fixture(params=["descent", "smo, then descent", "smo"])
def SVM(request, monkeypatch):
    if request.param == "descent":
        monkeypatch.setattr(coordinate_descent, "_SMALL", 0)
    if request.param == "smo":
        return partial(KernelSVM, kernel="linear", tol=1e-11)
    return partial(LinearSVM, tol=1e-11)


@each_loss
@each_seed
def test_the_solution_meets_the_kkt_conditions(SVM, loss, seed):
    X, y, C, weights = random_case(seed)
    svm = SVM(C, loss=loss).fit(X, y, weights)
    alpha, margins, cost = svm.alpha_, y * svm.decision_function(X), C * weights
    assert alpha.min() >= 0
    assert alpha @ y == pytest.approx(0, abs=1e-10)
    assert_allclose(svm.slack_, np.maximum(0, 1 - margins), atol=1e-8)
    assert_array_equal(svm.support_, np.flatnonzero(alpha))
    assert_allclose(svm.dual_coef_, [(alpha * y)[svm.support_]])
    assert svm.margin_ == pytest.approx(1 / np.linalg.norm((alpha * y) @ X))
    assert svm.certificate_.stopped == "converged"
    assert svm.certificate_.kkt_violation < 1e-4
    if loss == "squared_hinge":
        assert_allclose(alpha, 2 * cost * svm.slack_, atol=1e-4)
        return
    assert (alpha <= cost).all()
    assert (margins[(alpha == 0) & (cost > 0)] > 1 - 1e-5).all()
    assert_allclose(margins[svm.margin_support_], 1, atol=1e-5)
    assert (margins[svm.bound_support_] < 1 + 1e-5).all()
    assert_array_equal(alpha[svm.bound_support_], cost[svm.bound_support_])


@each_loss
@each_seed
def test_an_early_stop_warns_and_still_brackets_the_optimum(SVM, loss, seed):
    X, y, C, weights = random_case(seed)
    optimum = SVM(C, loss=loss).fit(X, y, weights).certificate_.primal
    with pytest.warns(ConvergenceWarning, match="max_iter=2") as caught:
        svm = SVM(C, loss=loss, max_iter=2).fit(X, y, weights)
    found = svm.certificate_
    assert (found.stopped, found.n_iter) == ("max_iter", 2)
    assert f"gap of {found.gap:.2g}" in str(caught[0].message)
    assert svm.alpha_ @ y == pytest.approx(0, abs=1e-10)
    assert found.dual < optimum < found.primal
    primal, dual = objectives(X @ X.T, y, C * weights, loss, svm.alpha_, svm.intercept_[0])
    assert_allclose([found.primal, found.dual, found.gap], [primal, dual, 1 - dual / primal])


@each_loss
@each_seed
def test_shifting_flipping_and_duplicating(SVM, loss, seed):
    X, y, C, _ = random_case(seed)
    svm, close = SVM(C, loss=loss), partial(assert_allclose, atol=1e-4)
    scores = svm.fit(X, y).decision_function(X)
    shift = np.random.default_rng(seed).normal(0, 10, X.shape[1])
    close(svm.fit(X + shift, y).decision_function(X + shift), scores)
    close(svm.fit(X, -y).decision_function(X), -scores)
    weighted = svm.fit(X, y, np.where(np.arange(len(y)) < 9, 2, 1)).decision_function(X)
    close(svm.fit(np.r_[X, X[:9]], np.r_[y, y[:9]]).decision_function(X), weighted)


def test_class_weights_scale_the_costs(SVM):
    X, y = blobs(count=90)
    expected = SVM().fit(X, y, np.where(y > 0, 1.5, 0.75)).decision_function(X)
    for class_weight in "balanced", {1: 1.5, -1: 0.75}:
        assert_allclose(SVM(class_weight=class_weight).fit(X, y).decision_function(X), expected)


def test_without_a_free_alpha_the_bias_is_the_midpoint(SVM):
    svm = SVM(0.01).fit([[1.0], [4.0]], [0, 1])
    # w = 0.03, and both samples keep some slack for -1.03 ≤ b ≤ 0.88.
    assert svm.bound_support_.tolist() == [0, 1]
    assert svm.intercept_ == pytest.approx([-0.075])


@pytest.mark.parametrize("C", [1e10, np.inf])
def test_a_hard_margin_is_met_by_every_sample(SVM, C):
    X, y = np.array([[0.0, 0], [0, 3], [-2, 1], [4, 1], [7, 0]]), np.array([-1, -1, -1, 1, 1])
    assert SVM(C).fit(X, y).margin_ == pytest.approx(2)
    assert (y * SVM(C, tol=0.1).fit(X, y).decision_function(X)).min() >= 1 - 1e-12


@pytest.mark.parametrize("data", [blobs(), ([[1.0, 2], [1, 2], [5, 5]], [0, 1, 1])])
def test_a_hard_margin_says_when_there_is_none(SVM, data):
    with pytest.raises(ValueError, match="not separable"):
        SVM(np.inf).fit(*data)


@pytest.mark.parametrize("value", [0.0, 0.1])
@pytest.mark.parametrize(("loss", "bias", "primal"), [("hinge", 1, 2), ("squared_hinge", 0.5, 3)])
def test_equal_rows_with_opposite_labels(SVM, value, loss, bias, primal):
    X = np.full((4, 3), value)
    svm = SVM(loss=loss).fit(X, [0, 1, 1, 1])
    assert_allclose(svm.decision_function(X), bias, atol=1e-9)
    assert svm.certificate_.primal == pytest.approx(primal)


@pytest.mark.parametrize("labels", [("cat", "dog"), (False, True), (0.25, 7.5)])
def test_any_two_labels(SVM, labels):
    X, y = blobs(distance=12)
    named = np.where(y > 0, labels[1], labels[0])
    assert_array_equal(pickle.loads(pickle.dumps(SVM().fit(X, named))).predict(X), named)


def test_grid_search_over_a_pipeline(SVM):
    pipeline = make_pipeline(StandardScaler(), clone(SVM()))
    name = f"{pipeline.steps[1][0]}__C"
    search = GridSearchCV(pipeline, {name: [1e-4, 1]}, cv=3).fit(*blobs(distance=5))
    assert search.best_params_ == {name: 1}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("svm", [LinearSVM(), KernelSVM(), PegasosSVM()])
def test_a_data_frames_columns_must_come_in_the_same_order(svm):
    check_dataframe_column_names_consistency(type(svm).__name__, svm)
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcde"))
    assert svm.fit(frame, y).feature_names_in_.tolist() == list("abcde")
    assert_allclose(svm.decision_function(X), svm.decision_function(frame))
    with pytest.raises(ValueError, match="same order"):
        svm.predict(frame[list("bacde")])
    assert not hasattr(svm.fit(X, y), "feature_names_in_")


def test_the_errors_name_the_way_on_and_it_works(SVM):
    X, y = load_digits(n_class=3, return_X_y=True)
    with pytest.raises(ValueError, match=r"toarray.*LinearSVC"):
        SVM().fit(sparse.csr_array(X), y > 0)
    with pytest.raises(ValueError, match="OneVsOneClassifier"):
        SVM().fit(X, y)
    ours = OneVsOneClassifier(SVM(tol=1e-6)).fit(X, y).estimators_
    theirs = OneVsOneClassifier(SVC(kernel="linear", tol=1e-6)).fit(X, y).estimators_
    for svm, svc in zip(ours, theirs, strict=True):
        assert_allclose(svm.coef_, svc.coef_, atol=1e-4)
        assert_array_equal(svm.n_support_, svc.n_support_)


@pytest.mark.parametrize(
    ("svm", "scale", "reason", "most"),
    [(LinearSVM(), 1e8, "rounding", 5000), (KernelSVM(kernel="linear"), 1e3, "stalled", 400_000)],
)
def test_a_hopeless_scale_is_noticed_early(svm, scale, reason, most):
    X, y = blobs(count=400, width=10)
    with pytest.warns(ConvergenceWarning, match="features need scaling"):
        svm.fit(X * scale, y)
    assert svm.certificate_.stopped == svm.history_[-1].stopped == reason
    assert svm.n_iter_ < most


def test_slow_progress_is_no_stall(SVM):
    X, y = blobs(count=200)
    assert SVM(tol=1e-3).fit(X * 30, y).certificate_.stopped == "converged"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("svm", [LinearSVM(tol=1e-12), KernelSVM(), PegasosSVM()])
def test_scikit_learns_own_checks(svm):
    excused = {
        "check_estimators_unfitted": "wants scikit-learn's own exception class",
        "check_supervised_y_2d": "wants scikit-learn's own warning class",
        "check_estimators_empty_data_messages": "wants scikit-learn's own words",
    }
    if not isinstance(svm, LinearSVM):
        excused["check_sample_weight_equivalence_on_dense_data"] = "wants seven equal digits"
    results = check_estimator(svm, expected_failed_checks=excused)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("kind", [LinearSVM, KernelSVM, PegasosSVM])
@config_context(enable_metadata_routing=True)
def test_metadata_routing_brings_the_sample_weights(kind):
    X, y, _, weights = random_case(0)
    direct = kind().fit(X, y, weights)
    assert make_pipeline(StandardScaler(), kind()).fit(X, y).score(X, y) > 0.5
    renamed = kind().set_fit_request(sample_weight="w")
    for svm, metadata in (kind(), {"sample_weight": weights}), (renamed, {"w": weights}):
        fitted = GridSearchCV(make_pipeline(svm), {}, cv=2).fit(X, y, **metadata).best_estimator_
        assert_array_equal(fitted.decision_function(X), direct.decision_function(X))
        assert fitted.score(X, y, sample_weight=weights) == direct.score(X, y, weights)
    declined = clone(kind().set_score_request(sample_weight=False))
    assert not declined.get_metadata_routing().consumes("score", ["sample_weight"])
    with pytest.raises(TypeError, match="fit takes no weight"):
        kind().set_fit_request(weight=True)


@config_context(enable_metadata_routing=True)
def test_metadata_routing_reaches_partial_fit():
    X, y, _, weights = random_case(0)
    both = OneVsOneClassifier(PegasosSVM().set_partial_fit_request(sample_weight="w"))
    (routed,) = both.partial_fit(X, y, [-1, 1], w=weights).estimators_
    assert_array_equal(routed.coef_, PegasosSVM().partial_fit(X, y, None, weights).coef_)
