"""Choose C by cross-validation, along a path of warm starts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore.checks import as_samples, make_problem, non_negative, one_per_sample, require_count
from svmcore.linear import LinearSVM
from svmcore.problem import slacks
from svmcore.rows import dot, project


class CPath(NamedTuple):
    """Held-out figures, with a row for each C and a column for each fold."""

    best_C: float
    Cs: ndarray  # in rising order
    average_precision: ndarray  # of the larger label
    hinge_loss: ndarray


def cross_validate_c(
    X: ArrayLike,
    y: ArrayLike,
    Cs: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    folds: int = 3,
    on_fit: Callable[[], object] | None = None,
    **options: Any,
) -> CPath:
    """Find the C whose `LinearSVM(C, **options)` ranks held-out samples best.

    The criterion is average precision: unlike accuracy, it needs no threshold and ignores a mass of
    easy negatives. The hinge loss breaks ties. Rows with the same value in `groups` stay in one
    fold. `on_fit` is called after each of the `folds · len(Cs)` fits. Beside the
    parameters of `LinearSVM`, `options` may hold the `prior` of its `fit`.
    """
    prior = options.pop("prior", None)
    X, Cs, svm = as_samples(X), np.unique(np.asarray(Cs, np.float64)), LinearSVM(**options)
    if not (len(Cs) and (Cs > 0).all()):
        raise ValueError(f"Cs must hold at least one C, and all must be positive, not {Cs}")
    signs = make_problem(len(X), y, 1, svm.loss, sample_weight)[1].y
    weights = non_negative("sample_weight", sample_weight, len(X), default=1)
    groups = np.arange(len(X)) if groups is None else one_per_sample("groups", groups, len(X))
    fold_of = assign_folds(groups, signs * weights, folds, np.random.default_rng(svm.random_state))

    precision, loss = np.empty((2, len(Cs), folds))
    for fold in range(folds):
        held = np.flatnonzero((fold_of == fold) & (weights > 0))
        alpha = None
        for step, C in enumerate(Cs):
            # A weight of 0 holds a row out without copying the others.
            alpha = svm.set_params(C=C).fit(X, y, weights * (fold_of != fold), alpha, prior).alpha_
            scores = project(X, svm.coef_[0], held) + svm.intercept_[0]
            precision[step, fold] = average_precision(scores, signs[held] > 0, weights[held])
            loss[step, fold] = np.average(slacks(signs[held] * scores), weights=weights[held])
            if on_fit:
                on_fit()
    best = np.lexsort([loss.mean(axis=1), -precision.mean(axis=1).round(12)])[0]
    return CPath(float(Cs[best]), Cs, precision, loss)


def assign_folds(groups: ndarray, pulls: ndarray, folds: int, rng: np.random.Generator) -> ndarray:
    """Each row's fold. Whole groups are dealt like cards, so that every fold gets both classes.

    `pulls` is above 0 for a positive, below 0 for a negative, and 0 for a row that does not count.
    """
    require_count("folds", folds, least=2)
    _, group_of = np.unique(groups, return_inverse=True)
    has_positive = np.bincount(group_of, pulls > 0) > 0
    has_negative = np.bincount(group_of, pulls < 0) > 0
    if (fewest := min(has_positive.sum(), has_negative.sum())) < folds:
        raise ValueError(f"{folds} folds need {folds} groups of each class, but one has {fewest}")
    # Negatives only, then mixed, then positives only: each class's groups lie in one run.
    kind = np.select([has_negative & ~has_positive, has_negative, has_positive], [0, 1, 2], 3)
    deck = np.lexsort([rng.random(len(kind)), kind])
    return (np.argsort(deck) % folds)[group_of]


def average_precision(scores: ndarray, positive: ndarray, weights: ndarray) -> float:
    """The mean, over positives, of the precision among the samples that score at least as high."""
    _, rank = np.unique(-scores, return_inverse=True)
    hits, everything = np.bincount(rank, weights * positive), np.bincount(rank, weights)
    return dot(hits, hits.cumsum() / everything.cumsum()) / hits.sum()
