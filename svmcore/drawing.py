"""A picture of a fit in two dimensions. Only drawing one needs Matplotlib."""

from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from svmcore.checks import as_samples, one_per_sample
from svmcore.estimator import DualClassifier

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLASSES = (-1, "#e69f00", "^"), (1, "#0072b2", "o")  # orange triangles, and blue dots
_RED = "#d55e00"
_GRID = 300  # scores along each side of the picture
_NO_SLACK = 0.01  # less than this is what the solver's tolerance left


def draw_fit(svm: DualClassifier, X: ArrayLike, y: ArrayLike, axes: "Axes | None" = None) -> "Axes":
    """Draw the boundary, the margins, the support vectors and the slacks of a fitted SVM.

    X and y are what it was fitted on, with two features. Without `axes`, pyplot makes a new figure
    with a legend. Each part has a label, for `legend`. Returns the axes.
    """
    if not isinstance(svm, DualClassifier):
        raise ValueError("draw_fit takes a LinearSVM or a KernelSVM, which have support vectors")
    points = as_samples(X)
    if points.shape[1] != 2:
        raise ValueError(f"draw_fit needs samples with 2 features, not {points.shape[1]}")
    scores = svm.decision_function(X)
    signs = np.where(one_per_sample("y", y, len(points)) == svm.classes_[1], 1, -1)
    slack = np.maximum(1 - signs * scores, 0)
    if len(slack) != len(svm.slack_) or not np.allclose(slack, svm.slack_, 0.01, _NO_SLACK):
        raise ValueError("X and y must be the samples that the SVM was fitted on")
    if is_new := axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(layout="constrained").subplots()
    assert axes is not None

    edges = _draw_scores(axes, svm, points)
    # A slack is drawn as the shortest way from its sample to the margin's edge on its own side.
    ways = [_way(points[row], edges[signs[row]]) for row in np.flatnonzero(slack > _NO_SLACK)]
    if ways:
        axes.plot(*np.vstack(ways).T, color=_RED, linewidth=1, label="slack")
    for name, (sign, colour, marker) in zip(svm.classes_, _CLASSES, strict=True):
        across, up = points[signs == sign].T
        axes.scatter(across, up, 24, colour, marker=marker, zorder=3, label=f"class {name}")
    for rows, marker, label in [
        (svm.margin_support_, "o", "support vector, 0 < α < C"),
        (svm.bound_support_, "s", "support vector, α = C"),
    ]:
        if len(rows):
            across, up = points[rows].T
            axes.scatter(across, up, 120, marker=marker, fc="none", ec="k", lw=0.8, label=label)
    if is_new:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return axes


def _draw_scores(axes: "Axes", svm: DualClassifier, points: ndarray) -> dict[int, ndarray]:
    """Draw where the score is −1, 0 and +1, and return the points of those lines."""
    low, high = points.min(axis=0), points.max(axis=0)
    middle, reach = (low + high) / 2, 0.62 * np.where(high > low, high - low, 1)
    if reach.max() < 4 * reach.min():  # distances look right only at equal scales
        reach[:] = reach.max()
        axes.set_aspect("equal")
    across, up = np.meshgrid(*np.linspace(middle - reach, middle + reach, _GRID).T)
    scores = svm.decision_function(np.c_[across.ravel(), up.ravel()]).reshape(across.shape)
    axes.contourf(across, up, scores, [-1, 1], colors="0.94")
    lines = axes.contour(
        across, up, scores, [-1, 0, 1], colors=["0.4", "k", "0.4"], linestyles=["--", "-", "--"]
    )
    axes.plot([], [], "k", label="boundary")  # contours get no entry in a legend
    axes.plot([], [], "--", color="0.4", label="margin")
    axes.set(xlim=across[0, [0, -1]], ylim=up[[0, -1], 0])
    pieces = zip((-1, 0, 1), lines.allsegs, strict=True)
    return {score: np.vstack([np.empty((0, 2)), *parts]) for score, parts in pieces}


def _way(start: ndarray, line: ndarray) -> ndarray:
    """From `start` to the nearest point of `line`, if it is in the picture; then a gap."""
    end = line[np.linalg.norm(line - start, axis=1).argmin()] if len(line) else start
    return np.array([start, end, [np.nan, np.nan]])
