"""Conjugate gradients over the free αᵢ, for problems on which coordinate descent crawls.

Badly scaled features or a large C make the dual a long, narrow ridge. With the other αᵢ held at
their walls (a face of the box) it is a plain quadratic, and conjugate gradients follow the ridge.
"""

import numpy as np
from numpy import ndarray

from svmcore.problem import ROUNDING, Problem
from svmcore.rows import CentredRows, combine, dot, project


def improve(samples: CentredRows, problem: Problem, alpha: ndarray, budget: int) -> int:
    """Improve a feasible α in place, keeping it feasible. Returns the passes over the free rows."""
    X, centre = samples.X, samples.centre
    support, rows = np.flatnonzero(alpha), np.flatnonzero(problem.free(alpha))
    v = combine(X, support, (problem.y * alpha)[support], centre)
    # In the variables yᵢαᵢ, a direction keeps the equality when it sums to 0.
    targets = problem.y * (1 - problem.ridge * alpha) - problem.prior_scores
    gradient = targets[rows] - project(X, v, rows)
    direction, previous = np.zeros(len(rows)), np.inf
    for passes in range(budget):
        if len(rows) < 2 or np.ptp(gradient) <= ROUNDING:
            return passes
        gradient -= gradient.mean()
        steepness = dot(gradient, gradient)
        direction = gradient + steepness / previous * direction
        direction, previous = direction - direction.mean(), steepness

        shift = combine(X, rows, direction, centre)
        bend = project(X, shift, rows) - dot(shift, centre) + problem.ridge[rows] * direction
        curvature = dot(shift, shift) + dot(problem.ridge[rows], direction**2)
        # Where the classes overlap, a hard margin's dual rises without end: take a long step.
        curvature = max(curvature, ROUNDING**2 * samples.variance * dot(direction, direction))
        best_step = dot(gradient, direction) / curvature
        step, blocked = _advance(alpha, problem.upper, rows, problem.y[rows] * direction, best_step)
        gradient -= step * bend
        if blocked.any():  # start again on the smaller face
            rows, gradient = rows[~blocked], gradient[~blocked]
            direction = np.zeros(len(rows))
    return budget


def _advance(
    alpha: ndarray, upper: ndarray, rows: ndarray, velocity: ndarray, step: float
) -> tuple[float, ndarray]:
    """Move α[rows] by `step`, or to the first wall. Returns the step, and which met a wall."""
    walls = np.where(velocity > 0, upper[rows], 0)
    room = np.full(len(rows), np.inf)
    np.divide(walls - alpha[rows], velocity, out=room, where=velocity != 0)
    step = min(step, room.min())
    blocked = room <= step
    alpha[rows] = np.where(blocked, walls, alpha[rows] + step * velocity)
    return step, blocked
