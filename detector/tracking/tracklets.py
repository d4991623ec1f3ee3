"""Stretches of track without a long gap, and which of them show the same person."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from detector.tracking.appearance import colour_distances, normalised
from detector.tracking.assignment import best_pairs
from detector.tracking.kalman import MotionModel, box_noise

LONGEST_GAP = 5.0  # Tracklets that are at most so many seconds apart may be joined.
END_SECONDS = 1.5  # So many seconds at a tracklet's end tell where it was heading.

# A join costs the negative log-likelihood of the way between. These are in the same unit.
COLOUR_COST = 40.0  # Wholly different colours cost so much.
MAX_COST = 13.0  # No join costs more.
_SWERVE = 10.0  # People stop and turn, so a way's cost grows ever more slowly beyond this.

TIME, POSITION, SCORE, STRENGTH = 0, slice(1, 4), 4, 5
"""The columns of a tracklet's rows."""


@dataclass(eq=False)
class Tracklet:
    colour: np.ndarray
    """The weighted sum of its boxes' colours."""
    rows: list[tuple[float, ...]] = field(default_factory=list)
    evidence: float = 0.0
    own: float = 0.0
    """The evidence that it would have without the foreground."""
    id: int = 0
    """0 until a box of it has been reported."""

    @property
    def start(self) -> float:
        return self.rows[0][TIME]

    @property
    def end(self) -> float:
        return self.rows[-1][TIME]

    def row_at(self, time: float) -> int:
        """The first row from this time on."""
        return bisect_left(self.rows, (time,))

    def absorb(self, later: "Tracklet") -> None:
        self.rows += later.rows
        self.colour += later.colour
        self.evidence += later.evidence
        self.own += later.own


def chains(
    tracklets: Sequence[Tracklet], may_go_on: np.ndarray, motion: MotionModel
) -> list[list[Tracklet]]:
    """Each person's tracklets, in order. One that has an id cannot continue another."""
    gaps = np.array([t.start for t in tracklets]) - np.array([t.end for t in tracklets])[:, None]
    is_new = np.array([tracklet.id == 0 for tracklet in tracklets], bool)
    possible = (gaps > 0) & (gaps <= LONGEST_GAP) & may_go_on[:, None] & is_new
    ends, starts = possible.any(axis=1).nonzero()[0], possible.any(axis=0).nonzero()[0]
    following = {}
    if len(ends):
        pairs = np.ix_(ends, starts)
        earlier, later = [tracklets[i] for i in ends], [tracklets[i] for i in starts]
        costs = np.where(
            possible[pairs], _joining_costs(earlier, later, gaps[pairs], motion), np.inf
        )
        rows, columns = best_pairs(costs, MAX_COST)
        following = dict(zip(ends[rows], starts[columns], strict=True))
    found = []
    for first in sorted(set(range(len(tracklets))) - set(following.values())):
        chain = [first]
        while chain[-1] in following:
            chain.append(following[chain[-1]])
        found.append([tracklets[index] for index in chain])
    return found


def _joining_costs(
    earlier: list[Tracklet], later: list[Tracklet], gaps: np.ndarray, motion: MotionModel
) -> np.ndarray:
    """How unlikely it is that each later tracklet (columns) continues each earlier one (rows)."""
    tails = [_heading(t.rows[t.row_at(t.end - END_SECONDS) :], t.end, motion) for t in earlier]
    heads = [_heading(t.rows[: t.row_at(t.start + END_SECONDS)], t.start, motion) for t in later]
    left, left_velocity, left_variance = np.stack(tails, axis=1)[:, :, None]
    right, right_velocity, right_variance = np.stack(heads, axis=1)[:, None]

    # By how much position and velocity differ from a steady walk, and their 2×2 covariance.
    seconds, drift = np.abs(gaps)[..., None], motion.acceleration**2
    height = (left[..., 2:] + right[..., 2:]) / 2
    offset = (right - left - left_velocity * seconds) / height
    turn = (right_velocity - left_velocity) / height
    least = 3 * motion.box_noise**2
    offsets = least + left_variance * seconds**2 + drift * seconds**3 / 3
    both = left_variance * seconds + drift * seconds**2 / 2
    turns = left_variance + right_variance + drift * seconds
    determinant = offsets * turns - both**2
    distance = (offset**2 * turns - 2 * offset * turn * both + turn**2 * offsets) / determinant
    vagueness = np.log(determinant / (least * (turns + motion.first_velocity**2) / 2))

    colours = (normalised(np.array([t.colour for t in side])) for side in (earlier, later))
    costs = _SWERVE * np.log1p(distance.sum(axis=2) / 2 / _SWERVE) + vagueness.sum(axis=2) / 2
    return costs + COLOUR_COST * colour_distances(*colours)


def _heading(rows: list[tuple[float, ...]], time: float, motion: MotionModel) -> np.ndarray:
    """Position, velocity and the velocity's variance at `time`, by a weighted straight line."""
    table = np.array(rows)
    seconds = table[:, TIME] - time
    weights = np.exp(-3 * np.abs(seconds) / END_SECONDS) / box_noise(table[:, STRENGTH])
    if len(rows) > 1:  # the errors of boxes within a tenth of a second are much the same
        weights *= min(np.ptp(seconds) / len(rows) / 0.1, 1)
    middle, mean = weights @ seconds / weights.sum(), weights @ table[:, POSITION] / weights.sum()
    leverage = weights * (seconds - middle)
    variance = 1 / (
        leverage @ (seconds - middle) / motion.box_noise**2 + 1 / motion.first_velocity**2
    )
    velocity = leverage @ (table[:, POSITION] - mean) / motion.box_noise**2 * variance
    return np.array([mean - middle * velocity, velocity, variance + (motion.acceleration / 2) ** 2])
