"""Tracks as they look some seconds later: joined, filled in, smoothed, and without flickers.

Frames wait here for `DELAY` seconds, so memory does not grow with the length of the video.
"""

from collections import deque
from itertools import count

import numpy as np

from detector.base.boxes import Detections, areas
from detector.tracking import kalman
from detector.tracking.observations import (
    CUT_OFF,
    GLANCE,
    IN_VIEW,
    MEMORY,
    NEUTRAL,
    NOBODY,
    Observations,
    Size,
    View,
    are_hidden,
    cut_to,
    visible_shares,
)
from detector.tracking.tracklets import (
    END_SECONDS,
    LONGEST_GAP,
    POSITION,
    SCORE,
    STRENGTH,
    TIME,
    Tracklet,
    chains,
)

DELAY = LONGEST_GAP + 2 * END_SECONDS
LONG_GAP = 1.0  # A match across more seconds is judged again, once both sides are known.
EDGE_SECONDS = 1.0  # The frame's edge hides people, so a track is carried on to it for so long,
HIDDEN_SECONDS = 0.5  # and for so long behind somebody else.
PERSON = 3.5  # A track needs so much evidence to be reported,
FLICKER = 0.5  # and a tracklet so much to be a part of one.
SPARSE_SECONDS = 0.4  # With frames so far apart, no more than one box in a row is filled in.
WEAK = 0.5  # A track with a smaller share of its evidence from the model is a part of someone
WEAK_OVERLAP = 0.5  # if this share of the smaller box mostly lies in a surer track's.
_BATCH_SECONDS = 5.0  # Frames are finished in batches of so many seconds.
_FIRM = -0.6  # A track begins and ends with a box of at least this strength.
_HEADING_SECONDS = 0.7  # A track is carried on at the velocity of so many seconds at its end.

_FRAME, _ID, _BOX, _SCORE, _IS_GUESS = 0, 1, slice(2, 6), 6, 7
"""The columns of a table of reported boxes. A guess stands only if somebody hides it."""


class LookAhead:
    """Boxes come out in the order in which their frames went in. All frames have one size."""

    def __init__(self, aspect: float, first_id: int = 1) -> None:
        self._aspect = aspect
        self._waiting: deque[View] = deque()
        self._tracklets: list[Tracklet] = []
        self._growing: dict[int, Tracklet] = {}
        self._ids = count(first_id)
        self._time = self._looked = self._released = -np.inf
        self._step = 0.0  # the usual seconds from one frame to the next

    @property
    def _is_sparse(self) -> bool:
        return self._step >= SPARSE_SECONDS

    def add(self, seen: Observations, keys: np.ndarray) -> list[Detections]:
        """Take a frame, and the key of each box's track. Return the frames that are now final."""
        previous, time = self._time, seen.view.time
        self._time = time
        if time - previous < MEMORY:
            self._step += (time - previous - self._step) * (0.2 if self._step else 1)
        self._waiting.append(seen.view)
        if keys.any():
            self._extend(seen, keys, self._looked)
        self._looked = seen.view.looked
        is_due = time - self._waiting[0].time >= DELAY + _BATCH_SECONDS
        return self._release(time - DELAY) if is_due else []

    def finish(self) -> list[Detections]:
        """Return all the frames that wait. No track goes on into later ones."""
        found = self._release(np.inf) if self._waiting else []
        self._released = self._time
        return found

    def _extend(self, seen: Observations, keys: np.ndarray, previous: float) -> None:
        glances = min((self._time - previous) / GLANCE, 1)
        if self._is_sparse:  # a person is in few frames, so each must count for more
            glances *= 2
        rows = np.column_stack([seen.positions, seen.scores, seen.strengths]).tolist()
        colours = seen.colours / kalman.box_noise(seen.strengths)[:, None]
        for key, row, colour, gain in zip(keys.tolist(), rows, colours, seen.gains, strict=True):
            if not key:
                continue
            tracklet = self._growing.get(key)
            if tracklet is None or previous - tracklet.end > LONG_GAP:
                tracklet = self._growing[key] = Tracklet(np.zeros_like(colour))
                self._tracklets.append(tracklet)
            tracklet.rows.append((self._time, *row))
            tracklet.colour += colour
            tracklet.evidence += max(row[-1] - NEUTRAL, 0) * glances
            tracklet.own += max(row[-1] - gain - NEUTRAL, 0) * glances

    def _release(self, until: float) -> list[Detections]:
        views = []
        while self._waiting and self._waiting[0].time < until:
            views.append(self._waiting.popleft())
        tables, geometry = [np.empty((0, 8))], views[0].geometry
        found = self._chains(kalman.motion_model(geometry))
        # The surer of two tracks of one person comes first.
        found.sort(key=lambda chain: -sum(each.evidence for each in chain))
        for first, *rest in found:
            evidence, own = np.sum([(each.evidence, each.own) for each in (first, *rest)], axis=0)
            if first.id or evidence >= PERSON:
                rows = np.array([row for each in (first, *rest) for row in each.rows])
                table = self._boxes(rows, views)
                most_overlap = WEAK_OVERLAP if own < WEAK * evidence else 1
                most_overlap = geometry.most_overlap if geometry else most_overlap
                if len(table) and not _is_double(table, tables, most_overlap):
                    table[:, _ID] = first.id = first.id or next(self._ids)
                    tables.append(table)
            for later in rest:
                if first.end < until:  # the gap has been reported, so the join is final
                    self._join(first, later)
        self._discard(until)
        table = np.vstack(tables)
        table = table[np.lexsort((table[:, _ID], table[:, _FRAME]))]
        parts = np.split(table, np.searchsorted(table[:, _FRAME], np.arange(1, len(views))))
        return [_detections(part, views[0].size) for part in parts]

    def _chains(self, motion: kalman.MotionModel) -> list[list[Tracklet]]:
        tracklets = [each for each in self._tracklets if each.evidence >= FLICKER]
        ends = np.array([each.end for each in tracklets])
        return chains(tracklets, may_go_on=ends >= self._released, motion=motion)

    def _join(self, first: Tracklet, later: Tracklet) -> None:
        first.absorb(later)
        self._tracklets.remove(later)
        self._growing = {
            key: first if each is later else each
            for key, each in self._growing.items()
            if each is not first
        }

    def _discard(self, until: float) -> None:
        self._released = until
        self._tracklets = [each for each in self._tracklets if each.end >= until - EDGE_SECONDS]
        self._growing = {key: each for key, each in self._growing.items() if each.end >= until}
        for each in self._tracklets:  # some rows stay, so that the next batch joins on smoothly
            del each.rows[: max(each.row_at(until - 2 * END_SECONDS) - 1, 0)]

    def _boxes(self, rows: np.ndarray, views: list[View]) -> np.ndarray:
        """One person's table for these frames."""
        (firm,) = (rows[:, STRENGTH] >= _FIRM).nonzero()
        rows = rows[firm[0] : firm[-1] + 1] if len(firm) else rows
        seen, times = rows[:, TIME], np.array([view.time for view in views])
        if seen[0] - EDGE_SECONDS > times[-1]:
            return np.empty((0, 8))
        shifts, size = np.array([view.shift for view in views]), views[0].size
        noise, motion = kalman.box_noise(rows[:, STRENGTH]), kalman.motion_model(views[0].geometry)
        path = kalman.smoothed(seen, rows[:, POSITION], noise, motion)
        positions = _interpolated(times, seen, path)
        is_sure = (times >= seen[0]) & (np.array([view.looked for view in views]) <= seen[-1])
        is_guess = np.zeros(len(times), bool)
        span = min(_HEADING_SECONDS, seen[-1] - seen[0])
        for end, outwards in ((0, -1), (-1, 1)) if span > _HEADING_SECONDS / 2 else ():
            beyond = (times - seen[end]) * outwards
            if not (near := (beyond > 0) & (beyond <= EDGE_SECONDS)).any():
                continue
            inner = _interpolated(np.array([seen[end] - outwards * span]), seen, path)[0]
            velocity = (path[end] - inner) / span
            positions[near] = kalman.carried_on(path[end], velocity, beyond[near])
            way = kalman.carried_on(path[end], velocity, np.array([0, EDGE_SECONDS]))
            way += shifts[np.abs(beyond).argmin()]
            now, then = visible_shares(views[0].boxes(way, self._aspect), size)
            if then < min(now, CUT_OFF):
                is_sure |= near
            else:
                is_guess |= near & (beyond <= HIDDEN_SECONDS)
        table = np.zeros((len(times), 8))
        table[:, _FRAME], table[:, _IS_GUESS] = np.arange(len(times)), is_guess
        table[:, _BOX] = views[0].boxes(positions + shifts, self._aspect)
        nearest = np.searchsorted(seen, times).clip(max=len(seen) - 1)
        table[:, _SCORE] = np.where(seen[nearest] == times, rows[nearest, SCORE], np.nan)
        if self._is_sparse:
            is_short = seen[nearest] - seen[(nearest - 1).clip(0)] < 2.5 * self._step
            is_sure &= (seen[nearest] == times) | (
                is_short & (times > seen[0]) & (times < seen[-1])
            )
            is_guess[:] = False
        return table[(is_sure | is_guess) & (visible_shares(table[:, _BOX], size) > IN_VIEW)]


def _interpolated(times: np.ndarray, known: np.ndarray, path: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(times, known, axis) for axis in path.T])


def _is_double(table: np.ndarray, others: list[np.ndarray], most_overlap: float) -> bool:
    """Whether a track mostly lies in the same place as another, where two people cannot be."""
    for other in others if most_overlap < 1 else ():
        _, own, theirs = np.intersect1d(table[:, _FRAME], other[:, _FRAME], return_indices=True)
        if 2 * len(own) > len(table):
            pair = np.stack([table[own, _BOX], other[theirs, _BOX]])
            shared = (pair[..., 2:].min(axis=0) - pair[..., :2].max(axis=0)).clip(0).prod(axis=1)
            if 2 * (shared > most_overlap * areas(pair).min(axis=0)).sum() > len(table):
                return True
    return False


def _detections(table: np.ndarray, size: Size) -> Detections:
    if not len(table):
        return NOBODY
    if (is_guess := table[:, _IS_GUESS] > 0).any():
        table = table[~is_guess | are_hidden(table[:, _BOX], table[~is_guess, _BOX])]
    boxes = cut_to(table[:, _BOX], size)
    return Detections(boxes, table[:, _SCORE], table[:, _ID].astype(np.int64))
