"""The kernel solver: it feeds `pairs` with rows of the Gram matrix, shrinks, and checks."""

from dataclasses import replace

import numpy as np

from svmcore.cache import RowCache
from svmcore.certificate import Certificate, Goal, Solution, certify, require_separable
from svmcore.checks import require_finite
from svmcore.gram import Gram
from svmcore.pairs import OPTIMAL, PAUSED, State, step_pairs
from svmcore.problem import Problem

_STEPS_BETWEEN_SHRINKING = 1000
# Narrowing the cache moves every row in it, so wait until at most this share would stay.
_WORTH_NARROWING = 0.8
# Gradients that differ by less than this are equal in float64.
_FINEST_THRESHOLD = 1e-14


def solve(
    gram: Gram, problem: Problem, goal: Goal, megabytes: float
) -> tuple[Solution, list[Certificate]]:
    """Optimise and check in turn. Returns the solution, and the certificate of each check."""
    solver = _Solver(gram, problem, megabytes)
    history: list[Certificate] = []
    threshold = max(goal.tol, _FINEST_THRESHOLD)
    while True:
        solver.optimise(threshold, goal.max_iter)
        solution = certify(problem, np.abs(solver.beta), solver.scores, goal, solver.steps)
        history.append(solution.certificate)
        if threshold <= _FINEST_THRESHOLD and not history[-1].stopped:
            history[-1] = replace(history[-1], stopped="rounding")
        if history[-1].stopped:
            return solution._replace(certificate=history[-1]), history
        threshold /= 4


class _Solver:
    """Between calls of `optimise`, `scores` is K @ `beta` for all samples."""

    def __init__(self, gram: Gram, problem: Problem, megabytes: float) -> None:
        self.gram, self.problem, self.megabytes = gram, problem, megabytes
        self.beta, self.scores = np.zeros_like(problem.y), np.zeros_like(problem.y)
        self.diagonal = gram.diagonal() + problem.ridge
        require_finite(self.diagonal)
        self.cache = RowCache(np.flatnonzero(problem.used), megabytes)
        self.steps = 0

    def optimise(self, threshold: float, max_steps: int) -> None:
        """Step until no active pair's gradients differ by more than `threshold`."""
        y, ridge, before = self.problem.y, self.problem.ridge, self.beta.copy()
        state = self._activate()
        while self._run(state, threshold, max_steps) == PAUSED and self.steps < max_steps:
            if self.problem.hard:
                self._rescale(state)
            keep = state.unsettled()
            if keep.mean() <= _WORTH_NARROWING:
                self.beta[self.cache.active] = state.beta
                state = state.take(keep)
                self.cache.narrow(keep)
        active = self.cache.active
        self.beta[active] = state.beta
        self.scores[active] = (y - ridge * self.beta)[active] - state.gradient
        shrunk = np.setdiff1d(np.arange(len(y)), active)
        self.scores[shrunk] += self.gram.times(self.beta - before, shrunk)

    def _activate(self) -> State:
        """The state over the cache's samples; with a new cache, if those miss an unsettled one."""
        y, walls = self.problem.y, self.problem.y * self.problem.upper
        gradient = y - self.scores - self.problem.ridge * self.beta
        low, high = np.minimum(walls, 0), np.maximum(walls, 0)
        state = State(self.beta, gradient, low, high, self.diagonal)
        needed = np.flatnonzero(state.unsettled())
        if not np.isin(needed, self.cache.active).all():
            self.cache = RowCache(np.union1d(needed, self.cache.active), self.megabytes)
        return state.take(self.cache.active)

    def _run(self, state: State, threshold: float, max_steps: int) -> int:
        """Make a batch of steps, and compute each row that they ask for."""
        cache, stop = self.cache, min(self.steps + _STEPS_BETWEEN_SHRINKING, max_steps)
        while True:
            self.steps, wanted = step_pairs(
                state, cache.table, cache.slots, cache.last_used, threshold, self.steps, stop
            )
            if wanted in (OPTIMAL, PAUSED):
                return wanted
            row = self.gram.columns(cache.active[wanted : wanted + 1], cache.active)[0]
            row[wanted] = state.diagonal[wanted]
            cache.store(wanted, row, self.steps)

    def _rescale(self, state: State) -> None:
        """Move a hard margin's β to its best multiple: if the classes overlap, it soon soars."""
        y = self.problem.y[self.cache.active]
        alpha, scores = np.abs(state.beta), y - state.gradient
        require_separable(alpha, scores, y, radius=np.abs(self.diagonal).max() ** 0.5)
        factor = alpha.sum() / (state.beta * scores).sum()
        state.beta[:], state.gradient[:] = factor * state.beta, y - factor * scores
