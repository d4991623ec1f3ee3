"""svmcore beside scikit-learn, on HOG windows of INRIA with mined negatives. One thread.

python benchmarks/svm.py DATA
python benchmarks/svm.py --windows FILE.npz
"""

import argparse
import time
import tracemalloc
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from svmcore import KernelSVM, LinearSVM

CS = (0.01, 0.1)
CLOSE_ENOUGH = 1e-3
# The likely winner comes first, so that the search can drop slower settings early.
INTERCEPT_SCALINGS = (10, 20, 5, 1)
LIBLINEAR_TOLS = (1, 0.3, 0.1, 0.03, 0.01, 0.001)
RBF_ROWS = 3000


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


def report(what: str, figure: str, met: bool) -> None:
    print(f"  {'met   ' if met else 'MISSED'}  {what}: {figure}", flush=True)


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
            print(
                f"          LinearSVC, scaling {scaling}, tol {tol}: {seconds:.2f} s, {excess:+.3%}"
            )
            if excess <= CLOSE_ENOUGH and seconds < best_seconds:
                best_seconds, best = seconds, svm
            if seconds >= best_seconds:  # a tighter tolerance only takes longer
                break
            if tol < 0.1 and excess > max(3 * CLOSE_ENOUGH, 0.9 * previous):
                break  # it has converged, but to the optimum of its own problem
            previous = excess
    return best_seconds, best


def compare_kernel(X: ndarray, y: ndarray, C: float, kernel: str) -> SVC:
    """Report on `KernelSVM`, and return the fitted `SVC`. Both have a 200 MB cache."""
    ours, theirs = KernelSVM(C, kernel=kernel, tol=1e-5), SVC(C=C, kernel=kernel, tol=1e-5)
    our_seconds, their_seconds = seconds_to_fit(ours, X, y), seconds_to_fit(theirs, X, y)
    some = X[:: max(1, len(X) // 300)]
    difference = np.abs(ours.decision_function(some) - theirs.decision_function(some)).max()
    name, ratio = f"KernelSVM ({kernel})", our_seconds / their_seconds
    report(f"{name}, scores within 1e-3 of SVC's", f"{difference:.1e}", difference <= 1e-3)
    figure = f"{ratio:.2f} ({our_seconds:.1f} s and {their_seconds:.1f} s)"
    report(f"{name}, at most 1.5 times SVC's time", figure, ratio <= 1.5)
    return theirs


def compare_linear(X: ndarray, y: ndarray, C: float, optimum: float) -> None:
    svm = LinearSVM(C)
    ours = seconds_to_fit(svm, X, y, repeats=3)
    excess = objective(svm, X, y) / optimum - 1
    figure = f"{excess:+.3%} of {optimum:.4f}, certified gap {svm.duality_gap_:.3%}"
    report("LinearSVM, objective within 0.1% of SVC's", figure, abs(excess) <= CLOSE_ENOUGH)

    theirs, rival = quickest_liblinear(X, y, C, optimum)
    if rival is None:
        print(f"          LinearSVM took {ours:.3f} s; no LinearSVC setting came close enough")
    else:
        theirs = min(theirs, seconds_to_fit(rival, X, y, repeats=2))
        figure = f"{theirs / ours:.1f} ({ours:.3f} s and {theirs:.2f} s)"
        report("LinearSVM, at least 15 times as fast as LinearSVC", figure, theirs >= 15 * ours)

    tracemalloc.start()
    svm.fit(X, y)
    share = tracemalloc.get_traced_memory()[1] / X.nbytes
    tracemalloc.stop()
    report("LinearSVM, memory beyond X at most 10% of X", f"{share:.1%}", share <= 0.1)


def compare_sizes(X: ndarray, y: ndarray) -> None:
    """Time one full pass and its check. Rows are added, not dropped: a tenth would fit in cache."""
    svm = LinearSVM(CS[0], max_iter=1)
    small = seconds_to_fit(svm, X, y, repeats=3)
    large = seconds_to_fit(svm, np.tile(X, (10, 1)), np.tile(y, 10), repeats=3)
    figure = f"{large / small:.1f} ({small:.3f} s and {large:.3f} s)"
    report("a pass takes at most 12 times as long", figure, large <= 12 * small)


def read_windows() -> tuple[ndarray, ndarray]:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", nargs="?", type=Path, help="the folder that holds inria/")
    source.add_argument("--windows", type=Path, help="an .npz file with the arrays X and y")
    parser.add_argument("--count", type=int, default=15_000, help="how many windows to mine")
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
    warnings.filterwarnings("ignore", "stopped at max_iter=1 |Liblinear failed to converge")
    few = slice(None, None, max(1, len(X) // RBF_ROWS))
    for svm in LinearSVM(), KernelSVM():  # compile before any timing
        svm.fit(X[[y.argmin(), y.argmax()]], [-1, 1])
    with threadpool_limits(1):
        for C in CS:
            print(f"C = {C}")
            exact = compare_kernel(X, y, C, "linear")
            compare_linear(X, y, C, optimum=objective(exact, X, y))
        print(f"C = 1, {len(y[few]):,} of the windows")
        compare_kernel(X[few].copy(), y[few], 1, "rbf")
        print("10 times the rows")
        compare_sizes(X, y)


if __name__ == "__main__":
    main()
