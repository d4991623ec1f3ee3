"""A kernel SVM with fewer terms. Burges, "Simplified support vector decision rules" (1996).

In the kernel's feature space the SVM is one vector, w = Σ αᵢyᵢ φ(xᵢ). We look for a few centres cⱼ,
which need not be samples, and weights βⱼ, such that w′ = Σ βⱼ φ(cⱼ) lies close to it:

    ‖w − w′‖² = ‖w‖² − 2 Σⱼ βⱼ w·φ(cⱼ) + Σⱼₗ βⱼβₗ k(cⱼ, cₗ)

For given centres, the best β solves a linear system. The centres then move down the gradient.
"""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore.blas import Map, fixed_sums
from svmcore.checks import as_samples, require_count, require_finite
from svmcore.gram import Gram, rbf, squared_norms
from svmcore.kernel import KernelSVM

_STRIDE = 0.25  # of a centre's first step, in units of the kernel's width 1 / √γ
_MOMENTUM = 0.7  # the share of its last step that a centre keeps
_RIDGE = 1e-5  # keeps the system solvable when two centres meet
_VECTORS_AT_ONCE = 512  # support vectors in one block of a product


@dataclass(frozen=True, eq=False)
class ReducedSVM:
    """Its score is Σⱼ weightsⱼ · exp(−γ‖x − centreⱼ‖²) + bias."""

    centres: ndarray
    weights: ndarray
    bias: float
    gamma: float
    classes: ndarray
    error: float
    """‖w − w′‖. No score differs by more from that of the full SVM, since ‖φ(x)‖ = 1."""

    def decision_function(self, X: ArrayLike) -> ndarray:
        """The score of each row: positive for `classes[1]`."""
        X = as_samples(X)
        if X.shape[1] != self.centres.shape[1]:
            raise ValueError(f"X has {X.shape[1]} features, not {self.centres.shape[1]}")
        require_finite(X)
        gram = Gram(X, self.centres, "rbf", self.gamma)
        return gram.times(self.weights, np.arange(len(X))) + self.bias

    def predict(self, X: ArrayLike) -> ndarray:
        """The label of each row."""
        return self.classes[(self.decision_function(X) > 0).astype(int)]


def reduce_svm(
    svm: KernelSVM, centres: int, *, steps: int = 40, random_state: int = 0
) -> ReducedSVM:
    """Approximate a fitted RBF SVM with at most this many centres, which move for `steps` steps."""
    if not (isinstance(svm, KernelSVM) and svm.kernel == "rbf" and hasattr(svm, "gamma_")):
        raise ValueError('only a fitted KernelSVM with kernel="rbf" can be reduced')
    require_count("centres", centres)
    require_count("steps", steps)
    vectors, factors, gamma = svm.support_vectors_, svm.dual_coef_[0], svm.gamma_
    bias = float(svm.intercept_[0])
    if centres >= len(vectors):
        return ReducedSVM(vectors, factors, bias, gamma, svm.classes_, error=0.0)

    origin = vectors.mean(axis=0)  # distances lose fewer digits from a near origin
    target = _Expansion(vectors - origin, factors, gamma)
    chances, rng = np.abs(factors) / np.abs(factors).sum(), np.random.default_rng(random_state)
    moving = target.points[rng.choice(len(vectors), centres, replace=False, p=chances)]
    velocity, best = np.zeros_like(moving), (-np.inf, moving, np.zeros(centres))
    with fixed_sums() as shared_map:
        for stride in np.linspace(_STRIDE, 0, steps + 1):
            weights, explained, uphill = _fit_weights(target, moving, shared_map)
            if explained > best[0]:
                best = explained, moving, weights
            velocity = _MOMENTUM * velocity + (1 - _MOMENTUM) * _unit_rows(uphill)
            moving = (moving + stride / gamma**0.5 * velocity).astype(vectors.dtype)
    error = max(svm.margin_**-2 - best[0], 0) ** 0.5
    return ReducedSVM(best[1] + origin, best[2], bias, gamma, svm.classes_, error)


@dataclass(frozen=True)
class _Expansion:
    """The function f(c) = Σ factorsᵢ · k(pointsᵢ, c)."""

    points: ndarray
    factors: ndarray
    gamma: float

    def at(self, centres: ndarray, shared_map: Map) -> tuple[ndarray, ndarray]:
        """f at each centre, and its gradient there over 2γ."""
        norms = squared_norms(centres)

        def part(start: int) -> tuple[ndarray, ndarray]:
            some = slice(start, start + _VECTORS_AT_ONCE)
            terms = rbf(centres, norms, self.points[some], self.gamma)
            terms *= self.factors[some].astype(terms.dtype)
            return terms.sum(axis=1), terms @ self.points[some]

        values, pulls = np.zeros(len(centres)), np.zeros(centres.shape)
        for value, pull in shared_map(part, range(0, len(self.points), _VECTORS_AT_ONCE)):
            values += value
            pulls += pull
        return values, pulls - values[:, None] * centres


def _fit_weights(
    target: _Expansion, centres: ndarray, shared_map: Map
) -> tuple[ndarray, float, ndarray]:
    """The best β, how much of ‖w‖² it explains, and where each centre would explain more."""
    wanted, wanted_slopes = target.at(centres, shared_map)
    precise = centres.astype(np.float64)
    gram = rbf(precise, squared_norms(precise), precise, target.gamma)
    weights = np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), wanted)
    _, slopes = _Expansion(centres, weights, target.gamma).at(centres, shared_map)
    explained = float(weights @ (2 * wanted - gram @ weights))
    return weights, explained, weights[:, None] * (wanted_slopes - slopes)


def _unit_rows(A: ndarray) -> ndarray:
    """Every centre steps equally far, or those with small weights would never move."""
    return A / np.sqrt(squared_norms(A))[:, None].clip(1e-300)
