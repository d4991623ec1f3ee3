"""`KernelSVM` beside scikit-learn's `SVC` on the kernel stage's windows, and their reduction.

    python benchmarks/kernel_svm.py DATA [--count 30000] [--windows FILE.npz]

The windows are cut and mined for the bundled model, which takes some minutes. --windows keeps them
in that file, and reads them from it if it exists. Both solvers get one thread and a 200 MB cache.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import parser, recipe, table
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from detector import load_model
from detector.base.runtime.workers import Threads, thread_count
from detector.detection.model import without_kernel
from detector.training.dataset import Runner
from detector.training.kernel_trainer import CENTRES, GAMMA, cut_positives
from detector.training.loading import load_dataset
from detector.training.mining import Miner
from detector.training.options import TrainingOptions
from detector.training.plan import make_plan
from detector.training.pool import set_quotas
from detector.training.sampling import WindowSampler
from svmcore import KernelSVM, reduce_svm
from svmcore.gram import Gram
from svmcore.problem import Problem

C = 3.0
SVC_TOL, TOL = 0.01, 0.008  # they measure different things, and give about the same objective


def cut_windows(data: Path) -> tuple[np.ndarray, np.ndarray]:
    options = TrainingOptions(**recipe(data) | {"memory": "1G"})
    model, workers = load_model(), Threads(thread_count(None))
    found, kernel = load_dataset(options, None, Runner(workers)), model.stages[-1].kernel
    assert kernel
    plan, stages = make_plan(found, options), without_kernel(model).stages
    sampler = WindowSampler(plan, set_quotas(found, plan, options), True, 0)
    cutter = partial(cut_positives, stages[-1], kernel.projection, (sampler, sampler))
    positives = list(workers.map(cutter, [image for image in found.images if len(image.objects)]))
    photos, negatives = [image for image in found.images if not image.is_crop], []
    for view in range(4):
        miner = partial(Miner(stages, sampler, view).for_kernel_stage, kernel.projection)
        negatives += workers.map(miner, photos)
    counts = [sum(map(len, each)) for each in (positives, negatives)]
    return np.vstack(positives + negatives), np.repeat([1, -1], counts)


def objective(svm: Any, X: np.ndarray, y: np.ndarray, gamma: float) -> float:
    """The primal, computed the same way for both."""
    factors, problem = svm.dual_coef_[0], Problem.of(y.astype(float), np.ones(len(y)), C, "hinge")
    scores = Gram(X, X[svm.support_], "rbf", gamma).times(factors, np.arange(len(X)))
    return problem.primal(factors @ scores[svm.support_], y * (scores + svm.intercept_[0]))


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--count", type=int, default=30_000)
    arguments.add_argument("--windows", type=Path)
    options = arguments.parse_args()
    if options.windows and options.windows.exists():
        with np.load(options.windows) as arrays:
            X, y = arrays["X"], arrays["y"]
    else:
        X, y = cut_windows(options.data)
        if options.windows:
            np.savez(options.windows, X=X, y=y)
    rows = np.random.default_rng(0).permutation(len(y))[: options.count]
    X, y = X[rows], y[rows]
    gamma = GAMMA / (2 * float(X.var(axis=0).sum()))
    print(f"{len(X):,} windows of {X.shape[1]} values, {(y > 0).sum():,} positive; C = {C:g}")
    KernelSVM().fit(X[:50], y[:50])  # compile before any timing
    with threadpool_limits(1):
        theirs, their_seconds = timed(lambda: SVC(C=C, gamma=gamma, tol=SVC_TOL).fit(X, y))
        ours, seconds = timed(lambda: KernelSVM(C, gamma=gamma, tol=TOL).fit(X, y))
        reduced, reducing = timed(lambda: reduce_svm(ours, CENTRES))
    fits = {"SVC": (theirs, their_seconds), "KernelSVM": (ours, seconds)}
    table(
        ["Solver", "Objective", "Support vectors", "CPU seconds", "Times as fast"],
        (
            [name, objective(svm, X, y, gamma), len(svm.support_), taken, their_seconds / taken]
            for name, (svm, taken) in fits.items()
        ),
    )
    agree = (reduced.predict(X) == ours.predict(X)).mean()
    print(f"\nReduced to {CENTRES:,} centres in {reducing:.1f} s; {agree:.1%} keep their label")


if __name__ == "__main__":
    main()
