"""The linear SVM for data in batches: Pegasos (Shalev-Shwartz, Singer and Srebro, 2007).

It is stochastic subgradient descent on the primal. Each step shrinks w and, if its sample lies
within the margin, moves w and b toward that sample.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore import checks
from svmcore.estimator import Classifier
from svmcore.jit import compiled
from svmcore.rows import CentredRows, add_centred, centred, dot, project, row_dot

# The bias steps like the weight of a constant feature with this share of the variance.
_RHO = 0.1


@dataclass(eq=False)
class PegasosSVM(Classifier):
    """Minimise ½λ‖w‖² + the mean hinge loss, batch by batch. It gives no certificate.

    Over n samples this is `LinearSVM`'s problem with C = 1 / (λn). Unlike the paper's, the bias is
    free, step t has the size 1 / (λt + variance), and the model is an average of the iterates.

    Args:
        regularization: λ.
        epochs: The passes that `fit` makes.
        random_state: Seeds the order of the samples.
    """

    regularization: float = 1e-3
    _: KW_ONLY
    epochs: int = 20
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Forget earlier batches, and make `epochs` passes over this one."""
        checks.require_count("epochs", self.epochs)
        vars(self).pop("classes_", None)
        self.partial_fit(X, y, sample_weight=sample_weight)
        X = checks.as_samples(X)
        for _ in range(self.epochs - 1):
            self.partial_fit(X, y, sample_weight=sample_weight)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass over a batch. If the first batch lacks a label, name both in `classes`."""
        checks.require_between("regularization", self.regularization, 0)
        started, names = hasattr(self, "classes_"), checks.column_names(X)
        X = self._like_training(X) if started else checks.as_samples(X)
        project(X, np.zeros(X.shape[1]))  # reports a NaN before it can spoil the model
        labels = checks.one_per_sample("y", y, len(X))
        known = (
            self.classes_ if started else checks.two_classes(labels if classes is None else classes)
        )
        if not np.isin(labels, known).all():
            raise ValueError(f"y has labels other than the two classes {known.tolist()}")
        weights = checks.non_negative("sample_weight", sample_weight, len(X), default=1)
        if not weights.any():
            raise ValueError("every sample weight is zero")
        if not started:
            self._start(X, weights)
            self._remember(X, names, known)
        self._learn(X, np.where(labels == known[1], weights, -weights))
        return self

    def _start(self, X: ndarray, weights: ndarray) -> None:
        self._rng = np.random.default_rng(self.random_state)
        _, self._centre, self._variance, _ = centred(X, weights > 0, self._rng)
        self._current, self._average = np.zeros((2, X.shape[1] + 1))
        self._steps = 0

    def _learn(self, X: ndarray, pulls: ndarray) -> None:
        samples = CentredRows(X, self._centre, self._variance, np.empty(0))
        order, regularization = self._rng.permutation(len(X)), float(self.regularization)
        pegasos_pass(
            samples, pulls, order, regularization, self._steps, self._current, self._average
        )
        self._steps += len(X)
        w, bias = self._average[:-1].copy(), self._average[-1]
        self.coef_, self.intercept_ = w[None], np.array([bias - dot(w, self._centre)])

    def set_partial_fit_request(self, **requests: bool | str | None) -> Self:
        return self._request("partial_fit", requests)

    def _scores(self, X: ndarray) -> ndarray:
        return project(X, self.coef_[0]) + self.intercept_[0]


@compiled
def pegasos_pass(
    samples: CentredRows,
    pulls: ndarray,
    order: ndarray,
    regularization: float,
    steps: int,
    current: ndarray,
    average: ndarray,
) -> None:
    """One subgradient step on the primal per sample of `order`, after `steps` earlier ones.

    `pulls` holds yᵢ · weightᵢ. `current` and `average` each hold w and then b.
    """
    X, centre, variance, _ = samples
    w, rho = current[:-1], _RHO * variance
    for i in order:
        steps += 1
        rate = 1 / (regularization * steps + variance)
        margin = np.sign(pulls[i]) * (row_dot(w, X[i]) - row_dot(w, centre) + current[-1])
        for j in range(len(w)):
            w[j] *= 1 - rate * regularization
        if margin < 1:
            add_centred(w, rate * pulls[i], X[i], centre)
            current[-1] += rate * pulls[i] * rho
        share = 4 / (steps + 3)  # step t weighs about t³, so the poor early ones fade
        for j in range(len(current)):
            average[j] += share * (current[j] - average[j])
