"""Draw the pictures of docs/svm.md: python benchmarks/svm_pictures.py"""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy import ndarray

from svmcore import LinearSVM

IMAGES = Path(__file__).parent.parent / "docs" / "images"
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"


def draw_solution(axes: Axes, X: ndarray, y: ndarray, C: float) -> None:
    svm = LinearSVM(C, tol=1e-10).fit(X, y)
    w, b = svm.coef_[0], svm.intercept_[0]
    ends = np.array([-5, 5])
    below, boundary, above = ((score - b - w[0] * ends) / w[1] for score in (-1, 0, 1))
    axes.plot(ends, boundary, "k", label="boundary")
    axes.fill_between(ends, below, above, fc="0.94", ec="0.4", ls="--", label="margin")

    # A slack is drawn as the way from its sample to the edge of the margin on its own side.
    bound = svm.bound_support_
    targets = X[bound] + np.outer((y * svm.slack_)[bound], w / (w @ w))
    lines = axes.plot(*np.stack([X[bound].T, targets.T], axis=1), color=RED, linewidth=1)
    lines[0].set_label("slack")

    axes.scatter(X[y > 0, 0], X[y > 0, 1], c=BLUE, s=22, zorder=3)
    axes.scatter(X[y < 0, 0], X[y < 0, 1], c=ORANGE, s=26, marker="^", zorder=3)
    for rows, marker, label in [
        (svm.margin_support_, "o", "support vector on the margin, 0 < α < C"),
        (bound, "s", "support vector at the bound, α = C"),
    ]:
        across, up = X[rows].T
        axes.scatter(across, up, s=120, marker=marker, fc="none", ec="k", lw=0.8, label=label)
    title = f"C = {C:g}: margin {svm.margin_:.2f}, {len(svm.support_)} support vectors"
    axes.set(title=title, xlim=(-4, 4), ylim=(-3.4, 3.4), aspect="equal", xticks=[], yticks=[])


def margins() -> Figure:
    y = np.repeat([1, -1], 22)
    X = np.random.default_rng(2).normal(size=(len(y), 2)) + np.outer(y, [0.9, 1.1])
    figure = Figure(figsize=(10, 5.1), layout="constrained")
    for axes, C in zip(figure.subplots(1, 2), (0.05, 50), strict=True):
        draw_solution(axes, X, y, C)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False
    )
    return figure


def losses() -> Figure:
    margin = np.linspace(-2, 3, 2001)
    slack = np.maximum(0, 1 - margin)
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(margin, margin <= 0, "k", label="0-1")
    axes.plot(margin, slack, color=BLUE, linewidth=2.5, label="hinge")
    axes.plot(margin, slack**2, "--", color=RED, label="squared hinge")
    axes.plot(margin, np.log2(1 + np.exp(-margin)), "-.", color=GREEN, label="logistic, base 2")
    axes.set(xlabel="m = y (w·x + b)", ylabel="loss", xlim=(-2, 3), ylim=(-0.1, 4))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure


if __name__ == "__main__":
    IMAGES.mkdir(parents=True, exist_ok=True)
    margins().savefig(IMAGES / "svm-margins.png", dpi=110)
    losses().savefig(IMAGES / "svm-losses.png", dpi=110)
