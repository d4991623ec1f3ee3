"""svmcore beside scikit-learn, on HOG windows of INRIA with mined negatives. One thread.

python benchmarks/svm.py DATA
python benchmarks/svm.py --windows FILE.npz
"""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import table
from numpy import ndarray
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from svmcore import KernelSVM, LinearSVM

CS = (0.01, 0.1)
CLOSE_ENOUGH = 1e-3
# The likely winner comes first, so that the search can drop slower settings early.
INTERCEPT_SCALINGS = (10, 20, 5, 1)
LIBLINEAR_TOLS = (1, 0.3, 0.1, 0.03, 0.01, 0.001)
RBF_ROWS = 2000


def seconds_to_fit(svm: Any, X: ndarray, y: ndarray, repeats: int = 1) -> float:
    """The quickest of `repeats` fits."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        svm.fit(X, y)
        times.append(time.perf_counter() - start)
    return min(times)


def objective(svm: Any, X: ndarray, y: ndarray) -> float:
    """The textbook primal, computed the same way for every solver."""
    w = svm.coef_[0]
    margins = y * (X @ w + svm.intercept_[0])
    return float(w @ w / 2 + svm.C * np.maximum(0, 1 - margins).sum())


def quickest_liblinear(X: ndarray, y: ndarray, C: float, optimum: float) -> tuple[float, Any]:
    """The time and the estimator of the quickest setting that comes close enough, if any does."""
    best_seconds, best = np.inf, None
    for scaling in INTERCEPT_SCALINGS:
        previous = np.inf
        for tol in LIBLINEAR_TOLS:
            svm = LinearSVC(
                C=C, loss="hinge", intercept_scaling=scaling, tol=tol, max_iter=5000, random_state=0
            )
            seconds = seconds_to_fit(svm, X, y)
            excess = objective(svm, X, y) / optimum - 1
            if excess <= CLOSE_ENOUGH and seconds < best_seconds:
                best_seconds, best = seconds, svm
            if seconds >= best_seconds:  # a tighter tolerance only takes longer
                break
            if tol < 0.1 and excess > max(3 * CLOSE_ENOUGH, 0.9 * previous):
                break  # it has converged, but to the optimum of its own problem
            previous = excess
    return best_seconds, best


def beside_svc(X: ndarray, y: ndarray, C: float, kernel: str) -> tuple[SVC, list[str]]:
    """The fitted `SVC`, and how `KernelSVM` compares with it. Both have a 200 MB cache."""
    ours, theirs = KernelSVM(C, kernel=kernel, tol=1e-5), SVC(C=C, kernel=kernel, tol=1e-5)
    speed = seconds_to_fit(theirs, X, y) / seconds_to_fit(ours, X, y)
    some = X[:: max(1, len(X) // 300)]
    difference = np.abs(ours.decision_function(some) - theirs.decision_function(some)).max()
    return theirs, [f"Scores within {difference:.0e} of `SVC`'s", f"{speed:.1f}× `SVC`"]


def beside_liblinear(X: ndarray, y: ndarray, C: float, optimum: float) -> list[str]:
    svm = LinearSVM(C)
    ours = seconds_to_fit(svm, X, y, repeats=3)
    excess = objective(svm, X, y) / optimum - 1
    theirs, rival = quickest_liblinear(X, y, C, optimum)
    speed = "No `LinearSVC` came close enough"
    if rival is not None:
        speed = f"{min(theirs, seconds_to_fit(rival, X, y, repeats=2)) / ours:.1f}× `LinearSVC`"
    tracemalloc.start()
    svm.fit(X, y)
    share = tracemalloc.get_traced_memory()[1] / X.nbytes
    tracemalloc.stop()
    return [f"Objective {excess:.3%} above `SVC`'s", f"{speed}, with {share:.1%} of X's memory"]


def rows(X: ndarray, y: ndarray) -> Iterator[list[str]]:
    for C in CS:
        exact, figures = beside_svc(X, y, C, "linear")
        yield [f"`LinearSVM`, C = {C}", *beside_liblinear(X, y, C, objective(exact, X, y))]
        yield [f"Linear `KernelSVM`, C = {C}", *figures]
    few = slice(None, None, max(1, len(X) // RBF_ROWS))
    name = f"RBF `KernelSVM`, C = 1, {len(y[few]):,} windows"
    yield [name, *beside_svc(X[few].copy(), y[few], 1, "rbf")[1]]


def read_windows() -> tuple[ndarray, ndarray]:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", nargs="?", type=Path, help="the folder that holds inria/")
    source.add_argument("--windows", type=Path, help="an .npz file with the arrays X and y")
    parser.add_argument("--count", type=int, default=6000, help="how many windows to mine")
    arguments = parser.parse_args()
    if arguments.windows:
        with np.load(arguments.windows) as arrays:
            return arrays["X"], arrays["y"]
    from windows import mined_windows  # needs the detector, which saved windows do not

    return mined_windows(arguments.data, arguments.count)


def main() -> None:
    X, labels = read_windows()
    y = np.where(labels > 0, 1.0, -1.0)
    print(f"{len(X):,} windows of {X.shape[1]:,} {X.dtype} values, {(y > 0).sum():,} positive")
    warnings.filterwarnings("ignore", "Liblinear failed to converge")
    for svm in LinearSVM(), KernelSVM():  # compile before any timing
        svm.fit(X[[y.argmin(), y.argmax()]], [-1, 1])
    with threadpool_limits(1):
        table(["Solver", "Agreement", "Speed"], rows(X, y))


if __name__ == "__main__":
    main()
