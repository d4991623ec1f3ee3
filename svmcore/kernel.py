"""The kernel SVM."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore import checks
from svmcore.estimator import DualClassifier
from svmcore.gram import KERNELS, Gram, Kernel
from svmcore.rows import combine, compare, project
from svmcore.solvers import smo

_FLOAT32_TOL = 1e-3  # from this `tol` up, products in float32 are exact enough


@dataclass(eq=False)
class KernelSVM(DualClassifier):
    """`LinearSVM`'s problem with a kernel k(x, z) in place of x·z, and the same certificate.

    Args:
        C: The price of slack; `inf` asks for a hard margin.
        kernel: "linear" is x·z, "poly" (γ x·z + coef0)^degree, and "rbf" exp(−γ‖x − z‖²).
            With "precomputed", X holds k between its rows and the training samples.
            A function `kernel(A, B)` gives k between each row of A and each row of B.
        gamma: γ, "scale" for 1 / (features · variance of X), or "auto" for 1 / features.
        degree, coef0: Of the polynomial.
        loss: "hinge" or "squared_hinge".
        tol: The relative duality gap at which to stop.
        max_iter: The most steps, each of which moves one pair.
        class_weight: A factor on C for each label, or "balanced".
        cache_size: Megabytes for rows of the Gram matrix.
    """

    C: float = 1.0
    _: KW_ONLY
    kernel: Kernel = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    loss: str = "hinge"
    tol: float = 1e-3
    max_iter: int = 10_000_000
    class_weight: checks.ClassWeight = None
    cache_size: float = 200

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X, names = checks.as_samples(X), checks.column_names(X)
        classes, problem = checks.make_problem(
            len(X), y, self.C, self.loss, sample_weight, self.class_weight
        )
        goal, gram = self._goal(), self._gram_of(X)
        solution, history = smo.solve(gram, problem, goal, self.cache_size)
        self._remember(X, names, classes)
        self._publish(problem, solution, history)
        self.gamma_ = gram.gamma
        self.support_vectors_ = X[[] if self.kernel == "precomputed" else self.support_]
        self._gram = gram._replace(X=X[[]], anchors=self.support_vectors_, precision=np.float64)
        self._warn_if_unfinished()
        return self

    @property
    def coef_(self) -> ndarray:
        """w, which only the linear kernel has."""
        if self._gram.kernel != "linear":
            raise AttributeError("coef_ exists only for the linear kernel")
        vectors = checks.as_samples(self.support_vectors_)
        rows, origin = np.arange(len(vectors)), np.zeros(vectors.shape[1])
        return combine(vectors, rows, self.dual_coef_[0], origin)[None]

    def _gram_of(self, X: ndarray) -> Gram:
        if not callable(self.kernel):
            checks.require_choice("kernel", self.kernel, KERNELS)
        checks.require_count("degree", self.degree)
        checks.require_between("coef0", self.coef0, -np.inf)
        checks.require_between("cache_size", self.cache_size, 0)
        mean = project(X, np.ones(X.shape[1])).sum() / X.size
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"a precomputed kernel must be a square matrix, not {X.shape}")
        gamma: Any = self.gamma
        if gamma == "scale":
            spread = compare(X, np.arange(len(X)), np.full((1, X.shape[1]), mean), distance=True)
            gamma = 1 / (spread.mean() or 1)
        elif gamma == "auto":
            gamma = 1 / X.shape[1]
        checks.require_between("gamma", gamma, 0)
        # Twice as quick, and an RBF's values lie between 0 and 1, where it resolves 1e-7.
        is_coarse = X.dtype == np.float32 and self.kernel == "rbf" and self.tol >= _FLOAT32_TOL
        precision = np.float32 if is_coarse else np.float64
        return Gram(X, X, self.kernel, float(gamma), self.degree, self.coef0, precision)

    def _scores(self, X: ndarray) -> ndarray:
        project(X, np.zeros(X.shape[1]))  # reports an infinity, which the RBF would turn into 0
        gram, factors = self._gram._replace(X=X), self.dual_coef_[0]
        if gram.kernel == "precomputed":  # X has a column for every training sample
            factors = np.bincount(self.support_, factors, minlength=X.shape[1])
        return gram.times(factors, np.arange(len(X))) + self.intercept_[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
