"""Sequential minimal optimisation (SMO), with second-order pair selection.

In the variables βᵢ = yᵢαᵢ the dual is  y·β − ½ βᵀ(K + D)β,  with lowᵢ ≤ βᵢ ≤ highᵢ and Σ βᵢ = 0.
A step raises one βᵢ and lowers one βⱼ by as much, which gains while gradientᵢ > gradientⱼ.
The selection rule is that of Fan, Chen and Lin (2005).

A step needs two rows of K. Where they do not all fit in the cache, the steps stay within a block of
samples for a while, as in Joachims, "Making large-scale SVM learning practical" (1999). Everyone's
gradient then follows by one matrix product, which costs a tenth as much as its rows one by one.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmcore.certificate import Certificate, Goal, Solution, certify, require_separable
from svmcore.checks import require_finite
from svmcore.gram import Gram, RowCache
from svmcore.jit import compiled
from svmcore.problem import ROUNDING, Problem

_STEPS_BETWEEN_SHRINKING = 1000  # after so many, settled samples may be left out
# Narrowing the cache moves every row in it, so wait until at most this share would stay.
_WORTH_NARROWING = 0.8
# Gradients that differ by less than this are equal in float64.
_FINEST_THRESHOLD = 1e-14
# A long run pauses for a check, which may find it stalled, and then after twice the steps.
_STEPS_BEFORE_A_CHECK, _STEPS_A_SAMPLE = 20_000, 20
_MEGABYTES_TO_IMPROVE = 8  # the cache for the small problems that `improve` gets
_BLOCK = 512  # samples in a block
# Samples with fewer features have rows so cheap that blocks, which take more steps, do not pay.
_FEATURES_FOR_BLOCKS = 32
# A block is left once its worst pair is this share of what it was: the others have moved on.
_BLOCK_PROGRESS = 0.5
# Why `step_pairs` returned, unless it names a row that it needs.
OPTIMAL, PAUSED = -1, -2


def solve(
    gram: Gram, problem: Problem, goal: Goal, megabytes: float
) -> tuple[Solution, list[Certificate]]:
    """Optimise and check in turn. Returns the solution, and the certificate of each check."""
    solver = _Solver(gram, problem, megabytes)
    history: list[Certificate] = []
    threshold = max(goal.tol, _FINEST_THRESHOLD)
    pause = max(_STEPS_BEFORE_A_CHECK, _STEPS_A_SAMPLE * len(problem.y))
    while True:
        solver.optimise(threshold, min(pause, goal.max_iter))
        solution = certify(problem, np.abs(solver.beta), solver.scores, goal, solver.steps)
        if solver.steps >= pause:
            pause *= 2
            if goal.stalled([*history, solution.certificate]):
                solution = solution.stopped("stalled")
        elif threshold <= _FINEST_THRESHOLD:
            solution = solution.stopped("rounding")
        else:
            threshold /= 4
        history.append(solution.certificate)
        if solution.certificate.stopped:
            return solution, history


def improve(
    gram: Gram, problem: Problem, alpha: ndarray, tol: float, max_steps: int
) -> tuple[ndarray, int]:
    """A better α than this feasible one, without a certificate, and the steps that it took."""
    solver = _Solver(gram, problem, _MEGABYTES_TO_IMPROVE)
    solver.beta = problem.y * alpha
    solver.scores = gram.times(solver.beta, np.arange(len(alpha)))
    solver.optimise(max(tol, _FINEST_THRESHOLD), max_steps)
    return np.abs(solver.beta), solver.steps


class ActiveSet(NamedTuple):
    """The dual over some of the samples."""

    beta: ndarray
    gradient: ndarray
    low: ndarray
    high: ndarray
    diagonal: ndarray

    def take(self, which: ndarray) -> "ActiveSet":
        return ActiveSet(*(values[which] for values in self))

    def unsettled(self) -> ndarray:
        """Shrinking: which samples are free, or belong to a pair that could gain."""
        can_rise, can_fall = self.beta < self.high, self.beta > self.low
        top, bottom = self.gradient[can_rise].max(), self.gradient[can_fall].min()
        top, bottom = max(top, bottom), min(top, bottom)
        return (can_rise & (self.gradient >= bottom)) | (can_fall & (self.gradient <= top))

    def keenest(self, count: int) -> ndarray:
        """The samples that gain most by rising, and as many that gain most by falling."""
        rising = np.where(self.beta < self.high, -self.gradient, np.inf)
        falling = np.where(self.beta > self.low, self.gradient, np.inf)
        return np.union1d(_lowest(rising, count), _lowest(falling, count))


def _lowest(values: ndarray, count: int) -> ndarray:
    """The first `count` of a stable sort, without sorting the rest."""
    near = np.flatnonzero(values <= np.partition(values, count)[count])
    return near[np.argsort(values[near], kind="stable")[:count]]


class _Solver:
    """Between calls of `optimise`, `scores` is K @ `beta` for all samples."""

    def __init__(self, gram: Gram, problem: Problem, megabytes: float) -> None:
        self.gram, self.problem, self.megabytes = gram, problem, megabytes
        self.beta, self.scores = np.zeros_like(problem.y), np.zeros_like(problem.y)
        self.targets = problem.y - problem.prior_scores
        self.diagonal = gram.diagonal() + problem.ridge
        require_finite(self.diagonal)
        self.cache = RowCache(np.flatnonzero(problem.used), megabytes)
        self.steps = 0

    def optimise(self, threshold: float, max_steps: int) -> None:
        """Step until no active pair's gradients differ by more than `threshold`."""
        targets, ridge, before = self.targets, self.problem.ridge, self.beta.copy()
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
        self.scores[active] = (targets - ridge * self.beta)[active] - state.gradient
        shrunk = np.setdiff1d(np.arange(len(targets)), active, assume_unique=True)
        self.scores[shrunk] += self.gram.times(self.beta - before, shrunk)

    def _activate(self) -> ActiveSet:
        """The state over the cache's samples; with a new cache, if those miss an unsettled one."""
        walls = self.problem.y * self.problem.upper
        gradient = self.targets - self.scores - self.problem.ridge * self.beta
        low, high = np.minimum(walls, 0), np.maximum(walls, 0)
        state = ActiveSet(self.beta, gradient, low, high, self.diagonal)
        needed = np.flatnonzero(state.unsettled())
        if not np.isin(needed, self.cache.active).all():
            self.cache = RowCache(np.union1d(needed, self.cache.active), self.megabytes)
        return state.take(self.cache.active)

    def _run(self, state: ActiveSet, threshold: float, max_steps: int) -> int:
        """Make a batch of steps, and compute each row that they ask for."""
        cache, stop = self.cache, min(self.steps + _STEPS_BETWEEN_SHRINKING, max_steps)
        if self._prefers_blocks():
            return self._run_block(state, threshold, max_steps)
        while True:
            self.steps, wanted = step_pairs(
                state, cache.table, cache.slots, cache.last_used, threshold, self.steps, stop
            )
            if wanted in (OPTIMAL, PAUSED):
                return wanted
            row = self.gram.columns(cache.active[wanted : wanted + 1], cache.active)[0]
            row[wanted] = state.diagonal[wanted]
            cache.store(wanted, row, self.steps)

    def _prefers_blocks(self) -> bool:
        gram, (room, count) = self.gram, self.cache.table.shape
        is_dear = gram.kernel != "precomputed" and gram.X.shape[1] >= _FEATURES_FOR_BLOCKS
        return is_dear and count > max(room, 4 * _BLOCK)

    def _run_block(self, state: ActiveSet, threshold: float, max_steps: int) -> int:
        """Step among the keenest samples, and then bring every gradient up to date."""
        violation = _steepest(state)[1]
        if violation <= threshold:
            return OPTIMAL
        chosen, active = state.keenest(_BLOCK // 2), self.cache.active
        block, samples, slots = state.take(chosen), active[chosen], np.arange(len(chosen))
        table = np.ascontiguousarray(self.gram.columns(samples, samples))
        table[slots, slots] = block.diagonal
        enough = max(threshold, _BLOCK_PROGRESS * violation)
        stop = min(self.steps + _STEPS_A_SAMPLE * len(chosen), max_steps)
        self.steps, _ = step_pairs(block, table, slots, slots.copy(), enough, self.steps, stop)
        change = np.zeros_like(self.beta)
        change[samples] = block.beta - state.beta[chosen]
        state.gradient[:] -= self.gram.times(change, active)
        state.beta[chosen], state.gradient[chosen] = block.beta, block.gradient
        return PAUSED

    def _rescale(self, state: ActiveSet) -> None:
        """Move a hard margin's β to its best multiple: if the classes overlap, it soon soars."""
        y, targets = self.problem.y[self.cache.active], self.targets[self.cache.active]
        alpha, scores = np.abs(state.beta), targets - state.gradient
        require_separable(alpha, scores, y, radius=np.abs(self.diagonal).max() ** 0.5)
        factor = (state.beta * targets).sum() / (state.beta * scores).sum()
        if factor > 0:  # with a prior, a poor start can earn less than nothing
            state.beta[:], state.gradient[:] = factor * state.beta, targets - factor * scores


@compiled
def step_pairs(
    state: ActiveSet,
    table: ndarray,
    slots: ndarray,
    last_used: ndarray,
    threshold: float,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Step from `start` to `stop`. Returns the step reached, and a missing row or the reason."""
    for step in range(start, stop):
        i, violation = _steepest(state)
        if violation <= threshold:
            return step, OPTIMAL
        if slots[i] < 0:
            return step, i
        last_used[slots[i]] = step
        j = _best_partner(state, i, table[slots[i]])
        if slots[j] < 0:
            return step, j
        last_used[slots[j]] = step
        _move_pair(state, i, j, table[slots[i]], table[slots[j]])
    return stop, PAUSED


@compiled
def _steepest(state: ActiveSet) -> tuple[int, float]:
    """The βᵢ that gains most by rising, and by how much it beats the best one to lower."""
    beta, gradient, low, high, _ = state
    i, top, bottom = 0, -np.inf, np.inf
    for k in range(len(beta)):
        rising = gradient[k] if beta[k] < high[k] else -np.inf
        if rising > top:
            i, top = k, rising
        bottom = min(bottom, gradient[k] if beta[k] > low[k] else np.inf)
    return i, top - bottom


@compiled
def _best_partner(state: ActiveSet, i: int, row: ndarray) -> int:
    """The βⱼ to lower: an unclipped step gains slope² / (2 · curvature)."""
    beta, gradient, low, _, diagonal = state
    j, best = 0, 0.0
    for k in range(len(beta)):
        slope = max(gradient[i] - gradient[k], 0.0) * (beta[k] > low[k])
        gain = slope * slope / _curvature(diagonal[i], diagonal[k], row[k])
        if gain > best:
            j, best = k, gain
    return j


@compiled
def _curvature(k_ii: float, k_jj: float, k_ij: float) -> float:
    """The squared distance of two samples; kept above 0, so equal ones step far, not forever."""
    return max(k_ii + k_jj - 2 * k_ij, ROUNDING * abs(k_ii) + 1e-100)


@compiled
def _move_pair(state: ActiveSet, i: int, j: int, row_i: ndarray, row_j: ndarray) -> None:
    beta, gradient, low, high, diagonal = state
    best = (gradient[i] - gradient[j]) / _curvature(diagonal[i], diagonal[j], row_i[j])
    room_i, room_j = high[i] - beta[i], beta[j] - low[j]
    step = min(best, room_i, room_j)
    # Land exactly on a wall, so that the sample counts as bound.
    beta[i] = high[i] if step >= room_i * (1 - ROUNDING) else beta[i] + step
    beta[j] = low[j] if step >= room_j * (1 - ROUNDING) else beta[j] - step
    for k in range(len(beta)):
        gradient[k] -= step * (row_i[k] - row_j[k])
