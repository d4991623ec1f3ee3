"""The problem that every solver here solves. With margins mᵢ = yᵢ(w·xᵢ + b):

Primal  minimise  ½‖w‖² + Σ Cᵢ ξᵢᵖ              where ξᵢ = max(0, 1 − mᵢ)
Dual    maximise  Σ αᵢ − ½‖w‖² − ½ Σ Dᵢ αᵢ²     where w = Σ αᵢyᵢxᵢ,  0 ≤ αᵢ ≤ Uᵢ,  Σ yᵢαᵢ = 0

                  p    Uᵢ (`upper`)    Dᵢ (`ridge`)
hinge             1    Cᵢ              0
squared hinge     2    ∞               1 / (2Cᵢ)
hard margin       -    ∞               0

The samples enter only through their scores w·xᵢ, so all of this holds for any kernel.

With a prior w₀, w = w₀ + v. Then v = Σ αᵢyᵢxᵢ takes the place of w in both norms, and each αᵢ
earns 1 − yᵢ w₀·xᵢ instead of 1: only what the prior leaves of its margin.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy import ndarray

LOSSES = ("hinge", "squared_hinge")

# Two sums that differ by less than this share of their size are equal but for rounding.
ROUNDING = 1e-12


class Problem(NamedTuple):
    """One value of each array per sample. A tuple, so that compiled loops can take it whole."""

    y: ndarray  # ±1
    cost: ndarray  # Cᵢ; all 0 for a hard margin, which has no slack to pay for
    upper: ndarray
    ridge: ndarray
    power: int
    hard: bool
    prior_scores: ndarray  # w₀·xᵢ
    prior_squared_norm: float = 0.0  # ‖w₀‖²

    @classmethod
    def of(cls, y: ndarray, weights: ndarray, C: float, loss: str) -> "Problem":
        """The table above, for Cᵢ = C · weightᵢ."""
        zeros, unbounded = np.zeros_like(y), np.where(weights > 0, np.inf, 0.0)
        if np.isinf(C):
            return cls(y, zeros, unbounded, zeros, power=1, hard=True, prior_scores=zeros)
        cost = float(C) * weights
        if loss == "hinge":
            return cls(y, cost, cost, zeros, power=1, hard=False, prior_scores=zeros)
        ridge = np.divide(0.5, cost, out=zeros.copy(), where=cost > 0)
        return cls(y, cost, unbounded, ridge, power=2, hard=False, prior_scores=zeros)

    @property
    def used(self) -> ndarray:
        """A sample of weight 0 has no room for an αᵢ, and takes no part."""
        return self.upper > 0

    def penalties(self, margins: ndarray) -> ndarray:
        """Cᵢ ξᵢᵖ: what each sample's slack costs."""
        return self.cost * slacks(margins) ** self.power

    def primal(self, squared_norm: float, margins: ndarray) -> float:
        if self.hard and margins[self.used].min() < 1:
            return np.inf
        return float(squared_norm / 2 + self.penalties(margins).sum())

    def dual(self, squared_norm: float, alpha: ndarray) -> float:
        earned = alpha.sum() - self.prior_overlap(alpha)
        return float(earned - squared_norm / 2 - (self.ridge * alpha**2).sum() / 2)

    def prior_overlap(self, alpha: ndarray) -> float:
        """w₀·v, which is 0 without a prior."""
        return float((alpha * self.y * self.prior_scores).sum())

    def gradient(self, alpha: ndarray, margins: ndarray) -> ndarray:
        """How fast the dual rises with each αᵢ, when b is the multiplier of Σ yᵢαᵢ = 0."""
        return 1 - margins - self.ridge * alpha

    def violations(self, alpha: ndarray, margins: ndarray) -> ndarray:
        """The KKT conditions: no αᵢ may have room to follow its gradient. All 0 at the optimum."""
        gradient = self.gradient(alpha, margins)
        has_room = np.where(gradient > 0, alpha < self.upper, alpha > 0)
        return np.abs(gradient) * has_room

    def free(self, alpha: ndarray) -> ndarray:
        """Which αᵢ lie strictly inside their box."""
        return (alpha > 0) & (alpha < self.upper)

    def feasible(self, alpha: ndarray) -> ndarray:
        """Clip α to its box, then slide it toward the walls until Σ yᵢαᵢ = 0."""
        alpha = np.clip(alpha, 0, self.upper)
        excess = (self.y * alpha).sum()
        if abs(excess) <= ROUNDING * alpha.sum():
            return alpha
        heavier = self.y * excess > 0
        # Near the optimum a free αᵢ has no gradient, so moving those costs the dual least.
        walls = np.where(heavier, 0, self.upper)
        walls = np.where(self.free(alpha) & np.isfinite(walls), walls, alpha)
        if np.abs(walls - alpha).sum() < abs(excess) * (1 - ROUNDING):
            walls = np.where(heavier, 0, alpha)
        kept = 1 - abs(excess) / np.abs(walls - alpha).sum()
        return walls + kept * (alpha - walls) if kept > ROUNDING else walls

    def best_bias(self, scores: ndarray) -> float:
        """The b that minimises the primal for a given w; of an interval of them, the midpoint."""
        # Sample i lies exactly on its margin when b is its kink.
        y, cost, kinks = self.y[self.used], self.cost[self.used], (self.y - scores)[self.used]
        lowest, highest = kinks[y > 0].max(), kinks[y < 0].min()
        if self.hard or lowest <= highest:  # between the two, no sample has any slack
            return float(lowest + highest) / 2
        solve = _hinge_bias if self.power == 1 else _squared_hinge_bias
        return solve(y, cost, kinks)


def slacks(margins: ndarray) -> ndarray:
    """ξᵢ, the hinge loss: how far each sample falls short of a margin of 1."""
    return np.maximum(0, 1 - margins)


def _hinge_bias(y: ndarray, cost: ndarray, kinks: ndarray) -> float:
    """The slope in b starts at minus the positives' cost, and rises by Cᵢ at each kink."""
    order = np.argsort(kinks)
    positive_cost = cost[y > 0].sum()
    slopes = np.cumsum(cost[order]) - positive_cost
    flat = ROUNDING * positive_cost
    ends = np.searchsorted(slopes[:-1], [-flat, flat])
    return float(kinks[order[ends]].mean())


def _squared_hinge_bias(y: ndarray, cost: ndarray, kinks: ndarray) -> float:
    """The slope in b rises, and is linear between kinks: bisect to the piece where it is 0."""

    def slope(bias: float) -> float:
        return -(cost * y * np.maximum(0, y * (kinks - bias))).sum()

    ordered = np.sort(kinks)
    right = bisect_left(ordered, 0.0, lo=1, key=slope)
    piece = ordered[right - 1 : right + 1]
    return float(np.interp(0, [slope(end) for end in piece], piece))
