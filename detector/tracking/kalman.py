"""How people move: at a steady velocity, disturbed by random acceleration.

A position is centre x, centre y and height, and each of the three moves on its own. The Kalman
filter knows only the past; `smoothed` solves the same model for a whole path at once.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy  # it loads `linalg` only on first use, which online tracking never comes to

from detector.base.runtime.compiling import brief_kernel, inner_kernel
from detector.detection.model.geometry import GIRTH, Geometry

_NOISE_RATE = 1.3  # The log of a box's variance falls by so much for each unit of strength,
_WELL_PLACED = 0.5  # up to this strength.
_SURPRISE = 1.5  # A box that is so many standard deviations off shows that the velocity is wrong.


class MotionModel(NamedTuple):
    """Standard deviations in the person's height, for x, y and the height."""

    box_noise: np.ndarray
    acceleration: np.ndarray
    """How far the velocity drifts in a second."""
    first_velocity: np.ndarray


LEVEL = MotionModel(*np.array([[0.05, 0.045, 0.08], [0.3, 0.1, 0.08], [0.7, 0.2, 0.12]]))
"""Seen from the side, people move mostly across the picture."""

_FILTERED = "position", "velocity", "position_variance", "covariance", "velocity_variance"
STATE = [(name, float, 3) for name in (*_FILTERED, "box_noise", "acceleration")]
"""The fields of the record arrays that the filter works on. Variances are in heights squared."""


@lru_cache(maxsize=8)
def motion_model(geometry: Geometry | None) -> MotionModel:
    if geometry is None:
        return LEVEL
    _, length, width = geometry.usual_figure
    stoutness = max(width / length / GIRTH, 1) ** 0.5  # from above, the box has less to go by
    velocity = np.array([*geometry.pace, LEVEL.first_velocity[2]])
    noise = LEVEL.box_noise * (stoutness, stoutness, 1)
    return MotionModel(noise, LEVEL.acceleration * velocity / LEVEL.first_velocity, velocity)


def box_noise(strengths: np.ndarray) -> np.ndarray:
    """A weak box is placed less well: its variance, as a multiple of the usual one."""
    return np.exp(-_NOISE_RATE * np.minimum(strengths, _WELL_PLACED))


def start(states: np.ndarray, positions: np.ndarray, motion: MotionModel) -> None:
    states["position"] = positions
    states["box_noise"], states["acceleration"] = motion.box_noise, motion.acceleration
    states["position_variance"] = motion.box_noise**2
    states["velocity_variance"] = motion.first_velocity**2


@brief_kernel
def predict(states: np.ndarray, seconds: float) -> None:
    for state in states:
        least_height = state.position[2] / 2
        for axis in range(3):
            drift = state.acceleration[axis] ** 2 * seconds
            carried = state.velocity_variance[axis] * seconds
            spread = 2 * state.covariance[axis] + carried + drift * seconds / 3
            state.position[axis] += state.velocity[axis] * seconds
            state.position_variance[axis] += spread * seconds
            state.covariance[axis] += carried + drift * seconds / 2
            state.velocity_variance[axis] += drift
        state.position[2] = max(state.position[2], least_height)


@brief_kernel
def mismatch(state: Any, position: np.ndarray) -> float:
    """The negative log-likelihood of a position; 0 at best."""
    height, total = (state.position[2] + position[2]) / 2, 0.0
    for axis in range(3):
        variance = state.position_variance[axis] + state.box_noise[axis] ** 2
        error = (position[axis] - state.position[axis]) / height
        total += error**2 / variance + np.log(variance / state.box_noise[axis] ** 2)
    return total / 2


@brief_kernel
def correct(state: Any, position: np.ndarray, noise: float) -> None:
    """Move towards what was measured, with `noise` times the usual variance."""
    for axis in range(3):
        variance, covariance = state.position_variance[axis], state.covariance[axis]
        total = variance + state.box_noise[axis] ** 2 * noise
        error = position[axis] - state.position[axis]
        state.position[axis] += variance / total * error
        state.velocity[axis] += covariance / total * error
        state.position_variance[axis] -= variance / total * variance
        state.covariance[axis] -= variance / total * covariance
        state.velocity_variance[axis] -= covariance / total * covariance


@inner_kernel
def allow_for_speed(state: Any, position: np.ndarray, seconds: float) -> None:
    """Few newcomers run. If a box shows that this one does, widen the doubt about the velocity."""
    for axis in range(2):
        error = (position[axis] - state.position[axis]) / state.position[2]
        variance = state.position_variance[axis] + state.box_noise[axis] ** 2
        excess = max(error**2 - _SURPRISE**2 * variance, 0.0)
        state.position_variance[axis] += excess
        state.covariance[axis] += excess / seconds
        state.velocity_variance[axis] += excess / seconds**2


def carried_on(position: np.ndarray, velocity: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Where a steady walk leads, in perspective: whoever comes closer also seems to speed up."""
    distance = (1 - seconds * velocity[2] / position[2]).clip(0.5, 2)
    return position + velocity * (seconds / distance)[:, None]


def smoothed(
    times: np.ndarray, positions: np.ndarray, noise: np.ndarray, motion: MotionModel
) -> np.ndarray:
    """The likeliest positions at these rising times.

    Minimises the squared errors of the boxes plus the squared changes of velocity, each over its
    variance. That is a banded system. It is solved twice, and stray boxes count less the second
    time.
    """
    if len(times) < 3:
        return positions
    steps = np.diff(times)
    # A change of velocity is this combination of three positions in a row.
    terms = 1 / steps[:-1], -1 / steps[:-1] - 1 / steps[1:], 1 / steps[1:]
    seconds = (steps[:-1] + steps[1:]) / 2
    bending = np.zeros((3, len(times)))  # the diagonal and the two below it
    for first in range(3):
        for second in range(first, 3):
            bending[second - first, first:][: len(seconds)] += (
                terms[first] * terms[second] / seconds
            )
    trust, path = 1 / noise, np.empty_like(positions)
    for _ in range(2):
        for axis in range(3):
            bands = bending * (motion.box_noise[axis] / motion.acceleration[axis]) ** 2
            bands[0] += trust
            path[:, axis] = scipy.linalg.solveh_banded(
                bands, trust * positions[:, axis], lower=True, check_finite=False
            )
        errors = (positions - path) / (positions[:, 2:] * motion.box_noise)
        trust = 1 / (noise + (errors * errors).sum(axis=1) / 2)
    return path
