"""What the estimators share: scikit-learn's protocol, and the attributes of a dual solution."""

import inspect
import warnings
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass, fields
from typing import Any, Self, cast

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore import checks
from svmcore.certificate import Certificate, Goal, Solution
from svmcore.problem import Problem, slacks


class ConvergenceWarning(UserWarning):
    """A fit stopped before it reached `tol`."""


@dataclass(eq=False)
class Classifier(ABC):
    """A binary classifier whose dataclass fields are its parameters."""

    _requests = cast(dict[tuple[str, str], bool | str | None], {})  # replaced, never changed

    def decision_function(self, X: ArrayLike) -> ndarray:
        """The score of each row: positive for `classes_[1]`, and ±1 on the margins."""
        if not hasattr(self, "classes_"):
            raise ValueError(f"this {type(self).__name__} is not fitted yet: call fit first")
        return self._scores(self._like_training(X))

    def predict(self, X: ArrayLike) -> ndarray:
        """The label of each row."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that get the right label."""
        predicted = self.predict(X)
        right = predicted == checks.one_per_sample("y", y, len(predicted))
        weights = checks.non_negative("sample_weight", sample_weight, len(predicted), default=1)
        return float(np.average(right, weights=weights))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise ValueError(f"{type(self).__name__} has no parameter {', '.join(unknown)}")
        vars(self).update(params)
        return self

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """For metadata routing: whether to be given an argument, or under which other name."""
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        return self._request("score", requests)

    # Only scikit-learn calls the next three, so it is installed.

    def get_metadata_routing(self) -> Any:
        """Until told otherwise, each method asks for `sample_weight`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score"):
            for name in self._metadata_of(method):
                usual = True if name == "sample_weight" else None
                alias = self._requests.get((method, name), usual)
                getattr(routing, method).add_request(param=name, alias=alias)
        return routing

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(**deepcopy(self.get_params()))
        twin._requests = self._requests
        return twin

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
        )

    @abstractmethod
    def _scores(self, X: ndarray) -> ndarray: ...

    def _metadata_of(self, method: str) -> list[str]:
        """The arguments after X and y."""
        function = getattr(self, method, None)
        return list(inspect.signature(function).parameters)[2:] if function else []

    def _request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        if unknown := sorted(requests.keys() - self._metadata_of(method)):
            raise TypeError(f"{type(self).__name__}.{method} takes no {', '.join(unknown)}")
        new = {(method, name): alias for name, alias in requests.items()}
        self._requests = self._requests | new
        return self

    def _remember(self, X: ndarray, names: ndarray | None, classes: ndarray) -> None:
        self.classes_, self.n_features_in_ = classes, X.shape[1]
        vars(self).pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names

    def _like_training(self, X: ArrayLike) -> ndarray:
        checks.require_same_columns(
            getattr(self, "feature_names_in_", None), checks.column_names(X)
        )
        X = checks.as_samples(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return X


class DualClassifier(Classifier):
    """A classifier that is fitted through the dual, and so comes with a certificate."""

    tol: float
    max_iter: int

    def _goal(self) -> Goal:
        checks.require_between("tol", self.tol, 0, 1)
        checks.require_count("max_iter", self.max_iter)
        return Goal(self.tol, self.max_iter)

    def _publish(self, problem: Problem, solution: Solution, history: list[Certificate]) -> None:
        alpha, certificate = solution.alpha, solution.certificate
        self.intercept_ = np.array([solution.bias])
        self.alpha_, self.slack_ = alpha, slacks(solution.margins)
        self.margin_ = solution.squared_norm**-0.5 if solution.squared_norm else np.inf
        self.support_ = np.flatnonzero(alpha)
        self.margin_support_ = np.flatnonzero(problem.free(alpha))
        self.bound_support_ = np.setdiff1d(self.support_, self.margin_support_)
        self.dual_coef_ = (problem.y * alpha)[None, self.support_]
        self.n_support_ = np.bincount(problem.y[self.support_] > 0, minlength=2).astype(np.int32)
        self.certificate_, self.history_ = certificate, history
        self.duality_gap_, self.n_iter_ = certificate.gap, certificate.n_iter

    def _warn_if_unfinished(self) -> None:
        found = self.certificate_
        if found.stopped == "converged":
            return
        how = {
            "max_iter": f"stopped at max_iter={self.max_iter}",
            "rounding": "stopped at float64's precision",
            "stalled": f"stalled after {found.n_iter} iterations",
            None: "stopped",
        }[found.stopped]
        message = (
            f"{how} with a relative duality gap of {found.gap:.2g}, not {self.tol:g}: "
            f"the objective is {found.primal:.6g}, and the optimum is at least {found.dual:.6g}. "
            "Most often the features need scaling: standardise them, or lower C"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
