"""Which box continues which track, from the past alone: one assignment for each frame."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from detector.base.detections import Detections
from detector.base.runtime.compiling import brief_kernel
from detector.tracking import kalman
from detector.tracking.appearance import LENGTH, blend, colour_distances
from detector.tracking.kalman import correct, mismatch
from detector.tracking.observations import (
    CUT_OFF,
    GLANCE,
    HIDDEN,
    IN_VIEW,
    MEMORY,
    NEUTRAL,
    NOBODY,
    Observations,
    Size,
    View,
    cut_to,
)

TENTATIVE_MEMORY = 0.3  # A track that is not yet confirmed ends so many seconds after its last box.
COAST = 0.3  # A sure track is still reported for so many seconds after its last box,
HIDDEN_COAST = 1.0  # or so many, if someone else or the frame's edge hides the person.

# A match costs the negative log-likelihood of its position. These are in the same unit.
COLOUR_COST = 30.0  # Wholly different colours cost so much.
WEAKNESS_COST = 3.0  # A box costs so much more for each unit of strength that it lacks.
TENTATIVE_COST = 4.0  # A track that is not yet confirmed pays so much, and so chooses last.
MAX_COST = 12.0  # No match costs more.

# A track's evidence is its boxes' strength above `NEUTRAL`, added up over glances.
CONFIRMED = 0.7  # With so much, it gets an id.
SURE = 4.0  # It never has more.
_MISSED = -0.5  # A glance without a box adds this, until the track is confirmed.
_REFUTED = -1.0  # With so little, it ends.

_COLOUR_SECONDS = 1.0  # In about so many seconds, a track takes on the colours of its boxes.

_TRACK = np.dtype(
    [
        *kalman.STATE,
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
            kalman.predict(self.tracks, self._seconds)

    def clear(self) -> None:
        """End every track. Ids go on."""
        self.tracks = self.tracks[:0]

    def update(self, seen: Observations) -> np.ndarray:
        """Return the key of each box's track, or 0 for a box that has none."""
        keys = np.zeros(len(seen.scores), np.int64)
        if not len(self.tracks) and not len(keys):
            return keys
        rows, columns = best_pairs(self._costs(seen), MAX_COST)
        keys[columns] = self.tracks["key"][rows]
        matches = np.full(len(self.tracks), -1)
        matches[rows] = columns
        boxes = seen.positions, seen.scores, seen.strengths, seen.colours
        noise = kalman.box_noise(seen.strengths)
        _continue(self.tracks, matches, *boxes, noise, self._time, self._seconds)
        kept = np.empty(len(self.tracks), bool)
        _find_living(self.tracks, self._boxes(seen.view), self._time, seen.view.size, kept)
        if not kept.all():
            self.tracks = self.tracks[kept]
        (new,) = ((keys == 0) & (seen.strengths >= NEUTRAL)).nonzero()
        if len(new):
            keys[new] = self._start(new, seen)
        self._next_id = _confirm(self.tracks, self._next_id)
        return keys

    def reported(self, view: View) -> Detections:
        """The people in the last frame, by rising id."""
        tracks, ids = self.tracks, self.tracks["id"]
        if not ids.any():
            return NOBODY
        boxes = self._boxes(view)
        shown = np.empty(len(tracks), bool)
        _find_shown(tracks, boxes, view.time, view.size, shown)
        (rows,) = shown.nonzero()
        rows = rows[ids[rows].argsort()]
        return Detections(cut_to(boxes[rows], view.size), tracks["score"][rows], ids[rows])

    def _boxes(self, view: View) -> np.ndarray:
        return view.boxes(self.tracks["position"] + view.shift, self._aspect)

    def _costs(self, seen: Observations) -> np.ndarray:
        costs = COLOUR_COST * colour_distances(self.tracks["colour"], seen.colours).astype(float)
        _add_costs(self.tracks, seen.positions, seen.strengths, costs)
        return costs

    def _start(self, columns: np.ndarray, seen: Observations) -> np.ndarray:
        tracks = np.zeros(len(self.tracks) + len(columns), _TRACK)
        tracks[: len(self.tracks)], new = self.tracks, tracks[len(self.tracks) :]
        kalman.start(new, seen.positions[columns], kalman.motion_model(seen.view.geometry))
        new["key"] = self._next_key + np.arange(len(new))
        new["seen"], new["score"] = self._time, seen.scores[columns]
        # Only in a source's first frame can one box confirm a track: nothing better is known.
        glances = 1 if self._seconds == np.inf else min(self._seconds / GLANCE, 0.5)
        new["evidence"] = (seen.strengths[columns] - NEUTRAL) * glances
        new["origin"], new["colour"] = seen.positions[columns], seen.colours[columns]
        self.tracks, self._next_key = tracks, self._next_key + len(new)
        return new["key"]


@brief_kernel
def _add_costs(
    tracks: np.ndarray, positions: np.ndarray, strengths: np.ndarray, costs: np.ndarray
) -> None:
    for row in range(len(tracks)):
        for column in range(len(positions)):
            costs[row, column] += (
                mismatch(tracks[row], positions[column])
                - WEAKNESS_COST * min(strengths[column], 0.3)
                + TENTATIVE_COST * (tracks[row].id == 0)
            )


@brief_kernel
def _continue(
    tracks: np.ndarray,
    matches: np.ndarray,
    positions: np.ndarray,
    scores: np.ndarray,
    strengths: np.ndarray,
    colours: np.ndarray,
    noise: np.ndarray,
    time: float,
    seconds: float,
) -> None:
    """`matches` has the box of each track, or -1."""
    glances = min(seconds / GLANCE, 1.0)
    for row in range(len(tracks)):
        track, box = tracks[row], matches[row]
        if box < 0:
            track.score = np.nan
            track.evidence += _MISSED * glances * (track.id == 0)
            continue
        correct(track, positions[box], noise[box])
        blend(track.colour, colours[box], min(seconds / _COLOUR_SECONDS / noise[box], 0.5))
        track.seen, track.score = time, scores[box]
        track.evidence = min(track.evidence + (strengths[box] - NEUTRAL) * glances, SURE)


@brief_kernel
def _find_living(
    tracks: np.ndarray, boxes: np.ndarray, time: float, size: Size, kept: np.ndarray
) -> None:
    for row in range(len(tracks)):
        track, box = tracks[row], boxes[row]
        kept[row] = (
            time - track.seen <= (MEMORY if track.id else TENTATIVE_MEMORY)
            and track.evidence > _REFUTED
            and _covered(box, (0.0, 0.0, float(size[0]), float(size[1]))) > IN_VIEW
        )


@brief_kernel
def _confirm(tracks: np.ndarray, next_id: int) -> int:
    for track in tracks:
        if track.id == 0 and track.evidence >= CONFIRMED:
            track.id, next_id = next_id, next_id + 1
    return next_id


@brief_kernel
def _find_shown(
    tracks: np.ndarray, boxes: np.ndarray, time: float, size: Size, shown: np.ndarray
) -> None:
    for row in range(len(tracks)):
        track, box = tracks[row], boxes[row]
        hidden = 0.0
        for other in range(len(tracks)):
            if tracks[other].id and tracks[other].seen == time:
                hidden += _covered(box, boxes[other])
        x, y = track.velocity[0] * HIDDEN_COAST / 2, track.velocity[1] * HIDDEN_COAST / 2
        later = box[0] + x, box[1] + y, box[2] + x, box[3] + y
        is_leaving = _covered(later, (0.0, 0.0, float(size[0]), float(size[1]))) < CUT_OFF
        coast = HIDDEN_COAST if is_leaving or hidden > HIDDEN else COAST
        shown[row] = track.id > 0 and time - track.seen <= max(coast * track.evidence / SURE, 0.0)


@brief_kernel
def _covered(box: Any, other: Any) -> float:
    """The share of a box that lies in another."""
    width = min(box[2], other[2]) - max(box[0], other[0])
    height = min(box[3], other[3]) - max(box[1], other[1])
    return max(width, 0.0) * max(height, 0.0) / ((box[2] - box[0]) * (box[3] - box[1]))
