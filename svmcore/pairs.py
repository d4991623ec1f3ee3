"""The steps of sequential minimal optimisation (SMO), with second-order pair selection.

In the variables βᵢ = yᵢαᵢ the dual is  y·β − ½ βᵀ(K + D)β,  with lowᵢ ≤ βᵢ ≤ highᵢ and Σ βᵢ = 0.
A step raises one βᵢ and lowers one βⱼ by as much, which gains while gradientᵢ > gradientⱼ.
The selection rule is that of Fan, Chen and Lin (2005).
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmcore.jit import compiled
from svmcore.problem import ROUNDING

# Why `step_pairs` returned, unless it names a row that it needs.
OPTIMAL, PAUSED = -1, -2


class State(NamedTuple):
    """The dual over some of the samples."""

    beta: ndarray
    gradient: ndarray
    low: ndarray
    high: ndarray
    diagonal: ndarray

    def take(self, which: ndarray) -> "State":
        return State(*(values[which] for values in self))

    def unsettled(self) -> ndarray:
        """Shrinking: which samples are free, or belong to a pair that could gain."""
        can_rise, can_fall = self.beta < self.high, self.beta > self.low
        top, bottom = self.gradient[can_rise].max(), self.gradient[can_fall].min()
        top, bottom = max(top, bottom), min(top, bottom)
        return (can_rise & (self.gradient >= bottom)) | (can_fall & (self.gradient <= top))


@compiled
def step_pairs(
    state: State,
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
def _steepest(state: State) -> tuple[int, float]:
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
def _best_partner(state: State, i: int, row: ndarray) -> int:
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
def _move_pair(state: State, i: int, j: int, row_i: ndarray, row_j: ndarray) -> None:
    beta, gradient, low, high, diagonal = state
    best = (gradient[i] - gradient[j]) / _curvature(diagonal[i], diagonal[j], row_i[j])
    room_i, room_j = high[i] - beta[i], beta[j] - low[j]
    step = min(best, room_i, room_j)
    # Land exactly on a wall, so that the sample counts as bound.
    beta[i] = high[i] if step >= room_i * (1 - ROUNDING) else beta[i] + step
    beta[j] = low[j] if step >= room_j * (1 - ROUNDING) else beta[j] - step
    for k in range(len(beta)):
        gradient[k] -= step * (row_i[k] - row_j[k])
