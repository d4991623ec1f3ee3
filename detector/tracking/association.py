"""Which box continues which track, from the past alone: one assignment for each frame."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from detector.detections import Detections
from detector.tracking import motion
from detector.tracking.appearance import LENGTH, colour_distances, normalised
from detector.tracking.sightings import (
    GLANCE,
    IN_VIEW,
    NEUTRAL,
    Sightings,
    View,
    are_hidden,
    boxes_at,
    visible_shares,
)

# Seconds since a track's last box.
MEMORY = 3.0
"""For so long someone is still expected,"""
TENTATIVE_MEMORY = 0.3
"""or so long, if the track is not yet confirmed."""
COAST = 0.3
"""For so long a sure track is still reported,"""
HIDDEN_COAST = 1.0
"""or so long, if someone else or the frame's edge hides the person."""

# A match costs the negative log-likelihood of its position, and these.
COLOUR_COST = 30.0
WEAKNESS_COST = 3.0
TENTATIVE_COST = 4.0
MAX_COST = 12.0

# Evidence is strength above `NEUTRAL`, added up over glances.
CONFIRMED = 0.7
SURE = 4.0
_MISSED = -0.5  # a glance without a box, until the track is confirmed
_REFUTED = -1.0

_COLOUR_SECONDS = 1.0  # how soon a track's colours follow its boxes'

_TRACK = np.dtype(
    [
        *motion.STATE,
        ("key", np.int64),  # every track has one
        ("id", np.int64),  # 0 until the track is confirmed
        ("seen", float),
        ("score", float),
        ("evidence", float),
        ("origin", float, 3),
        ("colour", np.float32, LENGTH),
    ],
    align=True,
)


def best_pairs(costs: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest assignment of rows to columns, where leaving a pair apart costs `limit`."""
    rows, columns = linear_sum_assignment(np.minimum(costs, limit))
    paired = costs[rows, columns] < limit
    return rows[paired], columns[paired]


class Association:
    """For each frame, call `advance` and then `update`."""

    def __init__(self, aspect: float, first_id: int = 1) -> None:
        self.tracks = np.zeros(0, _TRACK)
        self._aspect = aspect
        self._next_key, self._next_id = 1, first_id
        self._time, self._seconds = -np.inf, 0.0

    def advance(self, time: float) -> None:
        """Move the tracks to where they are expected."""
        self._seconds, self._time = time - self._time, time
        if self._seconds > MEMORY:
            self.clear()
        elif len(self.tracks):
            motion.predict(self.tracks, self._seconds)

    def clear(self) -> None:
        """End every track. Ids go on."""
        self.tracks = self.tracks[:0]

    def update(self, seen: Sightings) -> np.ndarray:
        """Return the key of each box's track, or 0 for a box that has none."""
        keys = np.zeros(len(seen.scores), np.int64)
        if len(self.tracks):
            rows, columns = best_pairs(self._costs(seen), MAX_COST)
            self._continue(rows, columns, seen)
            keys[columns] = self.tracks["key"][rows]
            self._forget(seen.view)
        (new,) = ((keys == 0) & (seen.strengths >= NEUTRAL)).nonzero()
        if len(new):
            keys[new] = self._start(new, seen)
        (ripe,) = ((self.tracks["id"] == 0) & (self.tracks["evidence"] >= CONFIRMED)).nonzero()
        self.tracks["id"][ripe] = self._next_id + np.arange(len(ripe))
        self._next_id += len(ripe)
        return keys

    def reported(self, view: View) -> Detections:
        """The people in the last frame, by rising id."""
        tracks, ids = self.tracks, self.tracks["id"]
        boxes = boxes_at(tracks["position"] + view.shift, self._aspect)
        unseen = view.time - tracks["seen"]
        shown = (ids > 0) & (unseen == 0)
        if (missed := (ids > 0) & (unseen > 0)).any():
            later = tracks["position"] + view.shift + tracks["velocity"] * HIDDEN_COAST / 2
            leaving = visible_shares(boxes_at(later, self._aspect), view.size) < 0.5
            coast = np.where(leaving | are_hidden(boxes, boxes[shown]), HIDDEN_COAST, COAST)
            shown |= missed & (unseen <= coast * tracks["evidence"] / SURE)
        (rows,) = shown.nonzero()
        rows = rows[ids[rows].argsort()]
        return Detections(boxes[rows].clip(0, view.size * 2), tracks["score"][rows], ids[rows])

    def _costs(self, seen: Sightings) -> np.ndarray:
        costs = motion.surprise(self.tracks, seen.positions)
        costs += COLOUR_COST * colour_distances(self.tracks["colour"], seen.colours)
        costs -= WEAKNESS_COST * np.minimum(seen.strengths, 0.3)
        return costs + TENTATIVE_COST * (self.tracks["id"] == 0)[:, None]

    def _continue(self, rows: np.ndarray, columns: np.ndarray, seen: Sightings) -> None:
        tracks, strengths = self.tracks, seen.strengths[columns]
        noise = motion.box_noise(strengths)
        motion.correct(tracks, rows, seen.positions[columns], noise)
        share = np.minimum(self._seconds / _COLOUR_SECONDS / noise, 0.5).astype(np.float32)
        colours = tracks["colour"][rows]
        colours += share[:, None] * (seen.colours[columns] - colours)
        tracks["colour"][rows] = normalised(colours)
        tracks["seen"][rows], tracks["score"] = self._time, np.nan
        tracks["score"][rows] = seen.scores[columns]
        gains = _MISSED * (tracks["id"] == 0)
        gains[rows] = strengths - NEUTRAL
        glances = min(self._seconds / GLANCE, 1)
        tracks["evidence"] = np.minimum(tracks["evidence"] + gains * glances, SURE)

    def _forget(self, view: View) -> None:
        tracks = self.tracks
        boxes = boxes_at(tracks["position"] + view.shift, self._aspect)
        kept = view.time - tracks["seen"] <= np.where(tracks["id"] > 0, MEMORY, TENTATIVE_MEMORY)
        kept &= (tracks["evidence"] > _REFUTED) & (visible_shares(boxes, view.size) > IN_VIEW)
        if not kept.all():
            self.tracks = tracks[kept]

    def _start(self, columns: np.ndarray, seen: Sightings) -> np.ndarray:
        tracks = np.zeros(len(self.tracks) + len(columns), _TRACK)
        tracks[: len(self.tracks)], new = self.tracks, tracks[len(self.tracks) :]
        motion.start(new, seen.positions[columns])
        new["key"] = self._next_key + np.arange(len(new))
        new["seen"], new["score"] = self._time, seen.scores[columns]
        # One box alone confirms a track only if it is very strong.
        new["evidence"] = (seen.strengths[columns] - NEUTRAL) * min(self._seconds / GLANCE, 0.5)
        new["origin"], new["colour"] = seen.positions[columns], seen.colours[columns]
        self.tracks, self._next_key = tracks, self._next_key + len(new)
        return new["key"]
