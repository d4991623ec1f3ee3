import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from svmcore import LinearSVM, cross_validate_c
from svmcore.cross_validation import assign_folds, average_precision
from tests.svmcore.reference import blobs, each_seed


def test_the_path_equals_cold_fits_on_copied_folds():
    X, y = blobs(count=120, width=20)
    weights, groups, fits = np.resize([1, 2, 0, 1.0], 120), np.arange(120) // 2, []
    path = cross_validate_c(
        X,
        y,
        [1, 0.01],
        groups=groups,
        sample_weight=weights,
        tol=1e-10,
        on_fit=lambda: fits.append(1),
    )
    assert len(fits) == 6
    fold_of = assign_folds(groups, y * weights, 3, np.random.default_rng(0))
    for step, fold in np.ndindex(2, 3):
        out = fold_of == fold
        svm = LinearSVM(path.Cs[step], tol=1e-10).fit(X[~out], y[~out], weights[~out])
        scores = svm.decision_function(X[out])
        precision = average_precision_score(y[out], scores, sample_weight=weights[out])
        loss = np.average(np.maximum(0, 1 - y[out] * scores), weights=weights[out])
        assert path.average_precision[step, fold] == pytest.approx(precision)
        assert path.hinge_loss[step, fold] == pytest.approx(loss, abs=1e-4)
    assert path.best_C == path.Cs[path.average_precision.mean(axis=1).argmax()]


def test_groups_stop_copies_from_leaking():
    X, y = (np.repeat(part, 4, axis=0) for part in blobs(count=150, width=300, distance=0))
    leaky = cross_validate_c(X, y, [1]).average_precision.mean()
    honest = cross_validate_c(X, y, [1], groups=np.arange(600) // 4).average_precision.mean()
    assert honest < 0.6 < 0.9 < leaky


def test_a_good_prior_helps_every_fold():
    X, y = blobs(count=60, width=200, distance=4)
    plain, informed = (
        cross_validate_c(X, y, [1e-5, 1], prior=p) for p in (None, np.full(200, 0.1))
    )
    assert (informed.hinge_loss < plain.hinge_loss).all()


def test_among_perfect_rankings_the_hinge_loss_decides():
    assert cross_validate_c(*blobs(distance=15), [1e-6, 1]).best_C == 1


@each_seed
def test_groups_stay_whole_and_every_fold_has_both_classes(seed):
    rng = np.random.default_rng(seed)
    groups, pulls = np.arange(60) // 3, np.full(60, -1)
    pulls[[0, 1, 2, 30, 58]] = 1
    folds = assign_folds(groups, pulls, 3, rng)
    assert (folds.reshape(20, 3) == folds[::3, None]).all()
    assert set(folds[pulls > 0]) == set(folds[pulls < 0]) == {0, 1, 2}
    with pytest.raises(ValueError, match="4 groups of each class, but one has 3"):
        assign_folds(groups, pulls, 4, rng)


@each_seed
def test_average_precision_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    scores, positive, weights = rng.integers(0, 9, 50), rng.random(50) < 0.3, rng.random(50)
    expected = average_precision_score(positive, scores, sample_weight=weights)
    assert average_precision(scores, positive, weights) == pytest.approx(expected)
