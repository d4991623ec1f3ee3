"""Dual coordinate descent with a free bias."""

import numpy as np
from numpy import ndarray

from svmcore.certificate import Certificate, Solution, certify
from svmcore.problem import Problem
from svmcore.rows import combine, descent_pass, project


def solve(
    X: ndarray, problem: Problem, alpha: ndarray, tol: float, max_iter: int, seed: int | None
) -> tuple[ndarray, float, Solution, list[Certificate]]:
    rng = np.random.default_rng(seed)
    n, d = X.shape
    y = problem.y
    sample = X[rng.permutation(np.flatnonzero(problem.used))[:128]].astype(np.float64)
    centre = sample.mean(axis=0)
    rho = 0.03 * float(sample.var(axis=0).sum()) or 1.0
    norms = np.full(n, -1.0)
    history, n_iter = [], 0
    while True:
        alpha = problem.feasible(alpha)
        w, scores = np.zeros(d), np.zeros(n)
        combine(X, alpha * y, centre, w)
        project(X, np.arange(n), w, scores)
        if not np.isfinite(scores).all():
            raise ValueError("X contains NaN or infinite values")
        at_centre = (w * centre).sum()
        solution = certify(problem, alpha, scores - at_centre, n_iter).judged(tol, max_iter)
        history.append(solution.certificate)
        if solution.certificate.stopped:
            return w, solution.bias - at_centre, solution, history
        margins, bias = solution.margins.copy(), solution.bias
        for _ in range(min(max_iter - n_iter, max(10, n_iter // 2))):
            gradient = problem.gradient(alpha, margins)
            reach = problem.violations(alpha, margins).max()
            near = problem.free(alpha) | (np.abs(gradient) <= reach)
            order = rng.permutation(np.flatnonzero(near & problem.used))
            bias = descent_pass(
                X, centre, norms, y, problem.upper, problem.ridge, rho, order, alpha, w, bias,
                margins,
            )  # fmt: skip
            bias += rho * (y * alpha).sum()
            n_iter += 1
