import numpy as np
import pytest

from svmcore import KernelSVM, LinearSVM, PegasosSVM, cross_validate_c, dual_qp, primal_qp
from tests.svmcore.reference import blobs

pytestmark = pytest.mark.filterwarnings("error")

X, y = blobs(count=600)
ENTRIES = {
    "linear": lambda X, y, C=1, **more: LinearSVM(C).fit(X, y, **more),
    "kernel": lambda X, y, C=1, **more: KernelSVM(C).fit(X, y, **more),
    "pegasos": lambda X, y, C=1, **more: PegasosSVM(C).fit(X, y, **more),
    "path": lambda X, y, C=1, **more: cross_validate_c(X, y, [C], **more),
    "primal": primal_qp,
    "dual": dual_qp,
}
each_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)


@each_entry
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("weight", [0, 1])
def test_a_value_that_is_not_finite_is_found_in_any_row(entry, value, weight):
    for row in range(0, 600, 100):
        spoilt, weights = X.copy(), np.ones(600)
        spoilt[row, 2], weights[row] = value, weight
        with pytest.raises(ValueError, match="X contains NaN, infinite"):
            entry(spoilt, y, sample_weight=weights)


@each_entry
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": np.ones(600)}, "one class"),
        ({"y": np.arange(600) % 3}, "3 classes"),
        ({"y": y[1:]}, "mismatched lengths"),
        ({"y": np.r_[np.nan, y[1:]]}, "y contains NaN"),
        ({"y": [None, *y[1:]]}, "missing labels"),
        ({"X": X[:, 0]}, "2-D"),
        ({"X": X[:0]}, "empty"),
        ({"C": 0}, "positive|above 0"),
        ({"C": -1}, "positive|above 0"),
        ({"C": np.nan}, "positive|above 0"),
        ({"sample_weight": y}, "negative"),
        ({"sample_weight": 0 * y}, "zero"),
        ({"sample_weight": [1, 2]}, "mismatched lengths"),
    ],
)
def test_bad_input_names_its_cause(entry, change, cause):
    with pytest.raises(ValueError, match=cause):
        entry(**{"X": X, "y": y} | change)


@pytest.mark.parametrize(
    ("svm", "cause"),
    [
        (LinearSVM(loss="log"), "loss must be one of hinge, squared_hinge"),
        (LinearSVM(tol=0), "tol"),
        (LinearSVM(max_iter=0), "max_iter"),
        (LinearSVM(class_weight={"cat": 2}), "class_weight"),
        (LinearSVM(class_weight={1: 0}), "every weight of class 1"),
        (KernelSVM(kernel="sigmoid"), "kernel must be one of"),
        (KernelSVM(kernel="precomputed"), "square"),
        (KernelSVM(gamma=-1), "gamma"),
        (KernelSVM(degree=2.5), "degree"),
        (PegasosSVM(epochs=0), "epochs"),
    ],
)
def test_a_bad_parameter_names_itself_and_leaves_nothing_fitted(svm, cause):
    with pytest.raises(ValueError, match=cause):
        svm.fit(X, y)
    with pytest.raises(ValueError, match="not fitted"):
        svm.predict(X)
