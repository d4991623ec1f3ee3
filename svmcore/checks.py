"""Turn what a caller passes into clean arrays, or say what is wrong with it."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore.problem import LOSSES, Problem

ClassWeight = Mapping[Any, float] | str | None


def as_samples(X: ArrayLike) -> ndarray:
    """A read-only view of X. Only types other than float32 and float64 are copied."""
    if hasattr(X, "toarray"):
        raise ValueError(
            "sparse input is not supported: pass X.toarray(), or if that is too large, "
            "use scikit-learn's LinearSVC"
        )
    array = np.asarray(X)
    if np.iscomplexobj(array):
        raise ValueError("Complex data not supported: X must hold real numbers")
    if array.ndim != 2:
        raise ValueError(f"X must be 2-D, not {array.ndim}-D. Reshape your data to a row a sample")
    if not array.size:
        raise ValueError(f"X is empty: its shape is {array.shape}")
    # Numba compiles once for read-only arrays and again for writable ones, so show it one kind.
    view = array.view() if array.dtype in (np.float32, np.float64) else array.astype(np.float64)
    view.flags.writeable = False
    return view


def column_names(X: object) -> ndarray | None:
    """A data frame's columns, if all of them are named by text, as scikit-learn keeps them."""
    names = list(getattr(X, "columns", ()))
    return np.array(names, object) if names and all(isinstance(n, str) for n in names) else None


def require_same_columns(fitted: ndarray | None, given: ndarray | None) -> None:
    """Where either side has no names, the columns are taken by position."""
    if fitted is None or given is None or np.array_equal(fitted, given):
        return
    unseen, missing = sorted({*given} - {*fitted}), sorted({*fitted} - {*given})
    # The words are scikit-learn's, which its checks and its users' code look for.
    lines = ["The feature names should match those that were passed during fit."]
    if unseen:
        lines += ["Feature names unseen at fit time:", *(f"- {name}" for name in unseen[:5])]
    if missing:
        lines += ["Feature names seen at fit time, yet now missing:"]
        lines += [f"- {name}" for name in missing[:5]]
    if not unseen and not missing:
        lines += ["Feature names must be in the same order as they were in fit."]
    raise ValueError("\n".join([*lines, "Select the columns with X[svm.feature_names_in_]"]))


def require_finite(derived_from_x: ndarray | float) -> None:
    """Checking what is computed from X anyway saves reading X once more."""
    if not np.isfinite(derived_from_x).all():
        raise ValueError("X contains NaN, infinite values or values so large that they overflow")


def one_per_sample(name: str, values: ArrayLike, count: int) -> ndarray:
    array = np.asarray(values)
    if array.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"mismatched lengths: X has {count} samples, so {name} should be a 1d array of "
            f"that length, but its shape is {array.shape}"
        )
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinite values")
    return array.ravel()


def non_negative(name: str, values: ArrayLike | None, count: int, default: float) -> ndarray:
    """One finite number ≥ 0 per sample."""
    if values is None:
        return np.full(count, float(default))
    array = one_per_sample(name, np.array(values, np.float64), count)
    if (array < 0).any():
        raise ValueError(f"{name} contains negative values")
    return array


def as_prior(prior: ArrayLike | None, features: int) -> ndarray:
    """w₀ as a vector, which is 0 without a prior. A fitted `coef_` will do."""
    array = np.zeros(features) if prior is None else np.array(prior, np.float64)
    if array.shape not in ((features,), (1, features)):
        raise ValueError(
            f"prior must hold a weight for each of the {features} features, and no bias, "
            f"but its shape is {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError("prior contains NaN or infinite values")
    return array.ravel()


def two_classes(labels: ArrayLike) -> ndarray:
    try:
        classes = np.unique(np.asarray(labels))
    except TypeError:
        raise ValueError("y has missing labels, or labels of mixed types") from None
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {classes[0]}: an SVM needs two")
    if len(classes) != 2:
        raise ValueError(
            f"y has {len(classes)} classes. Only binary classification is supported. "
            "For more classes, wrap the estimator in sklearn.multiclass.OneVsOneClassifier; "
            "a continuous target needs a regressor"
        )
    return classes


def make_problem(
    count: int,
    y: ArrayLike,
    C: float,
    loss: str,
    sample_weight: ArrayLike | None,
    class_weight: ClassWeight = None,
) -> tuple[ndarray, Problem]:
    """The two labels, of which the larger becomes +1, and the problem for `count` samples."""
    if not (isinstance(C, Real) and C > 0):
        raise ValueError(f"C must be positive (inf for a hard margin), not {C!r}")
    require_choice("loss", loss, LOSSES)
    labels = one_per_sample("y", y, count)
    classes = two_classes(labels)
    positive = labels == classes[1]
    weights = non_negative("sample_weight", sample_weight, count, default=1)
    totals = _class_totals(classes, positive, weights)
    weights *= _class_factors(class_weight, classes, totals)[positive.astype(int)]
    _class_totals(classes, positive, weights)
    return classes, Problem.of(np.where(positive, 1.0, -1.0), weights, C, loss)


def _class_totals(classes: ndarray, positive: ndarray, weights: ndarray) -> ndarray:
    totals = np.bincount(positive, weights)
    if not totals.all():
        raise ValueError(f"every weight of class {classes[totals.argmin()]} is zero")
    return totals


def _class_factors(class_weight: ClassWeight, classes: ndarray, totals: ndarray) -> ndarray:
    if class_weight == "balanced":
        return totals.mean() / totals
    factors = {} if class_weight is None else class_weight
    labels = classes.tolist()
    if not isinstance(factors, Mapping) or not set(factors) <= set(labels):
        raise ValueError(
            f"class_weight must be 'balanced' or a dict with keys from {labels}, not {factors!r}"
        )
    return non_negative("class_weight", [factors.get(label, 1) for label in labels], 2, default=1)


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def require_between(name: str, value: Any, low: float, high: float = np.inf) -> None:
    if not (isinstance(value, Real) and low < float(value) < high):
        raise ValueError(f"{name} must be a number above {low} and below {high}, not {value!r}")


def require_count(name: str, value: Any, least: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
