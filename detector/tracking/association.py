"""Which box continues which track, from the past alone: one assignment for each frame."""

from dataclasses import replace
from typing import Any

import numpy as np

from detector.base.boxes import Detections, areas, intersections, sizes
from detector.base.runtime.compiling import brief_kernel, inner_kernel
from detector.detection.scanning.candidates import suppressors
from detector.tracking import kalman
from detector.tracking.appearance import LENGTH, blend, colour_distances
from detector.tracking.assignment import best_pairs
from detector.tracking.kalman import allow_for_speed, correct, mismatch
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
WALKED = 0.2  # Until a track has come so many heights,
IDLE_LOSS = 0.5  # this share of what its boxes gain from the foreground does not count.
STANDING = (0.12, 2.0)  # Someone stands who has stayed within so many heights for so many seconds.
COVERED = 0.5  # Whoever stands is kept while someone in front covers this share of their box,
LONGEST_WAIT = 120.0  # for at most so many seconds.

# A match costs the negative log-likelihood of its position. These are in the same unit.
COLOUR_COST = 30.0  # Wholly different colours cost so much.
WEAKNESS_COST = 3.0  # A box costs so much more for each unit of strength that it lacks.
TENTATIVE_COST = 4.0  # A track that is not yet confirmed pays so much, and so chooses last.
MAX_COST = 12.0  # No match costs more.
SAME_PLACE = 3.0  # If the position alone costs less, a track without a better box takes any colour.

# A track's evidence is its boxes' strength above `NEUTRAL`, added up over glances.
CONFIRMED = 0.7  # With so much, it gets an id.
SURE = 4.0  # It never has more.
_MISSED = -0.5  # A glance without a box adds this, until the track is confirmed.
_REFUTED = -1.0  # With so little, it ends.

_NEARER = 0.05  # Someone is in front whose feet are so many heights lower.
_COLOUR_SECONDS = 1.0  # In about so many seconds, a track takes on the colours of its boxes.

_TRACK = np.dtype(
    [
        *kalman.STATE,
        ("key", np.int64),  # every track has one
        ("id", np.int64),  # 0 until the track is confirmed
        ("born", float),
        ("seen", float),
        ("score", float),
        ("strength", float),
        ("evidence", float),
        ("origin", float, 3),
        ("has_walked", bool),
        ("spot", float, 3),  # near which it has been since it `arrived`
        ("arrived", float),
        ("detected", float),  # `seen`, but for the time that it waited behind someone
        ("colour", np.float32, LENGTH),
    ],
    align=True,
)


class Association:
    """For each frame that is looked at, call `advance` and then `update`."""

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

    def update(self, seen: Observations) -> tuple[Observations, np.ndarray]:
        """Return the boxes with those of hidden people added, and the key of each one's track.

        The key is 0 for a box that has none.
        """
        if not len(self.tracks) and not len(seen.scores):
            return seen, np.empty(0, np.int64)
        rows, columns = best_pairs(self._costs(seen), MAX_COST)
        if len(waiting := self._waiting(rows, seen.view)):
            rows = np.append(rows, waiting)
            columns = np.append(columns, len(seen.scores) + np.arange(len(waiting)))
            seen = seen.with_guesses(self.tracks["spot"][waiting], self.tracks["colour"][waiting])
        keys = np.zeros(len(seen.scores), np.int64)
        keys[columns] = self.tracks["key"][rows]
        matches = np.full(len(self.tracks), -1)
        matches[rows] = columns
        seen = self._without_idle_gains(seen, rows, columns)
        boxes = seen.positions, seen.scores, seen.strengths, seen.colours
        noise = kalman.box_noise(seen.strengths)
        _continue(self.tracks, matches, *boxes, noise, self._time, self._seconds)
        kept = np.empty(len(self.tracks), bool)
        _find_living(self.tracks, self.boxes(seen.view), self._time, seen.view.size, kept)
        if not kept.all():
            self.tracks = self.tracks[kept]
        (new,) = ((keys == 0) & (seen.strengths >= NEUTRAL)).nonzero()
        if len(new):
            keys[new] = self._start(new, seen)
        self._next_id = _confirm(self.tracks, self._next_id)
        return seen, keys

    def reported(self, view: View) -> Detections:
        """The people in the frame that was last looked at, or in a later one, by rising id."""
        tracks, ids = self.tracks, self.tracks["id"]
        if not ids.any():
            return NOBODY
        boxes = self.boxes(view)
        shown = np.empty(len(tracks), bool)
        _find_shown(tracks, boxes, view.looked, view.size, shown)
        (rows,) = shown.nonzero()
        if view.geometry and view.geometry.is_overhead:
            # From above nobody hides anybody, so a box in that of a surer track is the same person.
            rows = rows[np.lexsort((-tracks["evidence"][rows], -tracks["seen"][rows]))]
            best = suppressors(boxes[rows], max_cover=view.geometry.most_overlap)
            rows = rows[best == np.arange(len(rows))]
        rows = rows[ids[rows].argsort()]
        scores = tracks["score"][rows] if view.time == view.looked else np.full(len(rows), np.nan)
        return Detections(cut_to(boxes[rows], view.size), scores, ids[rows])

    def boxes(self, view: View) -> np.ndarray:
        """Of every track, carried on to the time of this view."""
        carried = self.tracks["velocity"] * (view.time - view.looked)
        return view.boxes(self.tracks["position"] + carried + view.shift, self._aspect)

    def _costs(self, seen: Observations) -> np.ndarray:
        costs = COLOUR_COST * colour_distances(self.tracks["colour"], seen.colours).astype(float)
        _add_costs(self.tracks, seen.positions, seen.strengths, costs)
        return costs

    def _without_idle_gains(
        self, seen: Observations, rows: np.ndarray, columns: np.ndarray
    ) -> Observations:
        """A door or a screen changes too, but stays in its place. Its boxes still start a track."""
        tracks, is_idle = self.tracks, seen.gains > 0
        ways = np.linalg.norm(tracks["position"] - tracks["origin"], axis=1)
        tracks["has_walked"] |= ways >= WALKED * tracks["position"][:, 2]
        is_idle[columns] &= ~tracks["has_walked"][rows]
        least = seen.strengths - IDLE_LOSS * seen.gains * is_idle
        strengths = np.clip(NEUTRAL, least, seen.strengths)
        return replace(seen, strengths=strengths, gains=seen.gains - seen.strengths + strengths)

    def _waiting(self, matched: np.ndarray, view: View) -> np.ndarray:
        """The rows of those who stood still until someone stepped in front of them."""
        tracks = self.tracks
        stood = tracks["detected"] - tracks["arrived"] >= STANDING[1]
        stood &= (tracks["evidence"] >= SURE / 2) & (self._time - tracks["detected"] < LONGEST_WAIT)
        stood[matched] = False
        (rows,) = stood.nonzero()
        if not len(rows):
            return rows
        boxes = view.boxes(tracks["spot"][rows] + view.shift, self._aspect)
        others = self.boxes(view)[tracks["detected"] > self._time - COAST]
        is_in_front = others[:, 3] > boxes[:, 3:] + _NEARER * sizes(boxes)[:, 1:]
        covered = (intersections(boxes, others) * is_in_front).sum(axis=1)
        return rows[covered > COVERED * areas(boxes)]

    def _start(self, columns: np.ndarray, seen: Observations) -> np.ndarray:
        tracks = np.zeros(len(self.tracks) + len(columns), _TRACK)
        tracks[: len(self.tracks)], new = self.tracks, tracks[len(self.tracks) :]
        kalman.start(new, seen.positions[columns], kalman.motion_model(seen.view.geometry))
        new["key"] = self._next_key + np.arange(len(new))
        new["born"] = new["seen"] = new["detected"] = new["arrived"] = self._time
        new["score"], new["strength"] = seen.scores[columns], seen.strengths[columns]
        # Only in a source's first frame can one box confirm a track: nothing better is known.
        glances = 1 if self._seconds == np.inf else min(self._seconds / GLANCE, 0.5)
        new["evidence"] = (seen.strengths[columns] - NEUTRAL) * glances
        new["origin"] = new["spot"] = seen.positions[columns]
        new["colour"] = seen.colours[columns]
        self.tracks, self._next_key = tracks, self._next_key + len(new)
        return new["key"]


@brief_kernel
def _add_costs(
    tracks: np.ndarray, positions: np.ndarray, strengths: np.ndarray, costs: np.ndarray
) -> None:
    for row in range(len(tracks)):
        for column in range(len(positions)):
            cost = mismatch(tracks[row], positions[column])
            cost -= WEAKNESS_COST * min(strengths[column], 0.3)
            cost += TENTATIVE_COST * (tracks[row].id == 0)
            # Tinted glass and infrared change a person's colours at once.
            last_resort = MAX_COST - 1 + cost / SAME_PLACE
            costs[row, column] = min(costs[row, column] + cost, last_resort)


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
        if track.id == 0 and strengths[box] > 0:
            allow_for_speed(track, positions[box], seconds)
        correct(track, positions[box], noise[box])
        blend(track.colour, colours[box], min(seconds / _COLOUR_SECONDS / noise[box], 0.5))
        track.seen, track.score, track.strength = time, scores[box], strengths[box]
        track.evidence = min(track.evidence + (strengths[box] - NEUTRAL) * glances, SURE)
        if not np.isnan(scores[box]):
            _note_stay(track, time, seconds)


@inner_kernel
def _note_stay(track: Any, time: float, seconds: float) -> None:
    """Keep `spot` at the mean of a track's positions since it last moved away."""
    way = np.hypot(track.position[0] - track.spot[0], track.position[1] - track.spot[1])
    if way > STANDING[0] * track.position[2]:
        track.arrived = time
    track.detected, share = time, min(seconds / (time - track.arrived + 1e-9), 1.0)
    for axis in range(3):
        track.spot[axis] += share * (track.position[axis] - track.spot[axis])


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
    frame = 0.0, 0.0, float(size[0]), float(size[1])
    for row in range(len(tracks)):
        track, box = tracks[row], boxes[row]
        hidden = 0.0
        for other in range(len(tracks)):
            if tracks[other].id and tracks[other].seen == time:
                hidden += _covered(box, boxes[other])
        x, y = track.velocity[0] * HIDDEN_COAST / 2, track.velocity[1] * HIDDEN_COAST / 2
        later = box[0] + x, box[1] + y, box[2] + x, box[3] + y
        coast = HIDDEN_COAST if _covered(later, frame) < CUT_OFF or hidden > HIDDEN else COAST
        is_fresh = time - track.seen <= max(coast * track.evidence / SURE, 0.0)
        shown[row] = track.id > 0 and is_fresh and _covered(box, frame) > IN_VIEW


@brief_kernel
def _covered(box: Any, other: Any) -> float:
    """The share of a box that lies in another."""
    width = min(box[2], other[2]) - max(box[0], other[0])
    height = min(box[3], other[3]) - max(box[1], other[1])
    return max(width, 0.0) * max(height, 0.0) / ((box[2] - box[0]) * (box[3] - box[1]))
