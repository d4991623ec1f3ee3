import numpy as np
import pytest
from numpy.testing import assert_array_equal

from svmcore import LinearSVM, PegasosSVM
from tests.svmcore.reference import blobs


def excess_over_optimum(svm, X, y):
    C = 1 / (svm.regularization * len(y))
    slack = np.maximum(0, 1 - y * svm.decision_function(X))
    primal = (svm.coef_**2).sum() / 2 + C * slack.sum()
    return primal / LinearSVM(C, tol=1e-6).fit(X, y).certificate_.dual - 1


@pytest.mark.parametrize("shift", [0, 1000])
def test_fit_nears_the_exact_optimum(shift):
    X, y = blobs(count=1000)
    assert excess_over_optimum(PegasosSVM(0.01).fit(X + shift, y), X + shift, y) < 0.005


def test_batches_near_it_too_though_the_first_lacks_a_class():
    X, y = blobs(count=1000)
    svm = PegasosSVM(0.01).partial_fit(X[y < 0][:20], y[y < 0][:20], classes=[-1, 1])
    for batch in np.split(np.arange(1000), 10) * 20:
        svm.partial_fit(X[batch], y[batch])
    assert excess_over_optimum(svm, X, y) < 0.005


def test_a_bad_batch_leaves_the_model_as_it_was():
    X, y = blobs()
    svm, untouched = PegasosSVM().fit(X, y), PegasosSVM().fit(X, y)
    for batch, cause in [((X * np.nan, y), "NaN"), ((X, y + 5), "labels"), ((X[:, 1:], y), "4 f")]:
        with pytest.raises(ValueError, match=cause):
            svm.partial_fit(*batch)
    assert_array_equal(svm.partial_fit(X, y).coef_, untouched.partial_fit(X, y).coef_)
