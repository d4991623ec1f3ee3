"""What passes the lines and zones by its motion alone, and whether the tracker has a box for it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from detector.base.boxes import areas, centres, intersections, sizes
from detector.base.shapes import Shapes, anchors_of
from detector.io.media.frames import Picture
from detector.tracking.assignment import best_pairs
from detector.tracking.background import Background

_LONGEST_STEP = 1.5  # No blob is followed across more seconds than this.
_SHARES = (0.0006, 0.4)  # A blob between these shares of the picture is no speck, and no light.
_MOST = 40  # So many of the largest are followed.
_SPEED = 4.0  # A blob moves by at most so many of its sizes a second,
_GROWTH = 2.0  # and its size changes by at most this factor in a step.
_TRAVELS = 0.8  # What passes goes so many of its sizes, which leaves and screens do not,
_FEWEST_STEPS = 3  # and is seen so often.
_SHARED = 0.25  # A blob has a box if the two share so much of the smaller one.
_ZONE_SECONDS = 3.0  # What enters a zone must get a box within so many seconds.
_SIGHT_PIXELS = 160  # What passes is pictured in a square of this side.


class Passing(NamedTuple):
    box: np.ndarray
    person: float
    """The area of the tracker's box, or 0 if it had none."""


class Sight:
    """Something that moves, where it was nearest the frame's middle, and so least cut off."""

    def __init__(self) -> None:
        self.square: np.ndarray = np.empty(0)
        """A small picture, which costs time, and so is made only once it is to be kept."""
        self._offset = math.inf
        self._best: tuple[Picture, np.ndarray] | None = None

    def see(self, picture: Picture, box: np.ndarray) -> None:
        if (offset := math.dist(2 * centres(box), picture.size)) < self._offset:
            self._offset, self._best = offset, (picture, box)
            if self.square.size:
                self.kept()

    def kept(self) -> "Sight":
        assert self._best
        (picture, box), self._best = self._best, None
        side = min(math.ceil(1.5 * sizes(box).max()), *picture.size)
        x, y = (centres(box) - side / 2).clip(0, np.subtract(picture.size, side)).astype(int)
        self.square = cv2.resize(picture.rgb[y : y + side, x : x + side], (_SIGHT_PIXELS,) * 2)
        return self


@dataclass
class _Mover:
    box: np.ndarray
    origin: np.ndarray
    person: float
    sight: Sight = field(default_factory=Sight)
    steps: int = 1
    has_travelled: bool = False
    due: float | None = None
    """When its box is too late, once it has reached a line or zone."""
    is_told: bool = False


class PassingFinder:
    """Each box passes once. Without lines and zones, the whole picture is a zone."""

    def __init__(self) -> None:
        self._time = -np.inf
        self._movers: list[_Mover] = []

    def update(
        self,
        boxes: np.ndarray,
        people: np.ndarray,
        time: float,
        shapes: Shapes,
        anchor: str,
        picture: Picture,
        zoom: float,
    ) -> list[tuple[Passing, Sight]]:
        """The `boxes` are followed from call to call. `people` are the tracker's."""
        seconds, self._time = time - self._time, time
        if not (len(boxes) or self._movers):
            return []
        boxes = boxes[~shapes.are_ignored(boxes, anchor)]
        earlier = self._movers if 0 < seconds <= _LONGEST_STEP else []
        pairs = _continued(np.reshape([each.box for each in earlier], (-1, 4)), boxes, seconds)
        self._movers = []
        for at, (box, person) in enumerate(zip(boxes, _boxed(boxes, people), strict=True)):
            mover = earlier[pairs[at]] if at in pairs else _Mover(box, centres(box), person)
            if at in pairs and not mover.is_told:
                _step(mover, box, person, time, shapes, anchor)
            mover.box = box
            mover.sight.see(picture, zoom * box)
            self._movers.append(mover)
        passings = []
        for at, mover in enumerate(earlier):
            is_over = mover.due is not None and (time >= mover.due or at not in pairs.values())
            if is_over and mover.has_travelled and not mover.is_told:
                mover.is_told = True
                passings.append((Passing(mover.box, mover.person), mover.sight))
        return passings


def _step(
    mover: _Mover, box: np.ndarray, person: float, time: float, shapes: Shapes, anchor: str
) -> None:
    before, after = map(tuple, anchors_of(np.array([mover.box, box]), anchor).tolist())
    if mover.due is None and any(line.crossing(before, after) for line in shapes.lines):
        mover.due = time
    if mover.due is None and (not any(shapes) or any(z.depth(after) > 0 for z in shapes.zones)):
        mover.due = time + _ZONE_SECONDS
    if mover.due is None:
        mover.person = person
    elif time <= mover.due:
        mover.person = person or mover.person
    mover.steps += 1
    is_far = np.hypot(*(centres(box) - mover.origin)) >= _TRAVELS * np.sqrt(areas(box))
    mover.has_travelled |= bool(is_far and mover.steps >= _FEWEST_STEPS)


def blobs_of(background: Background) -> np.ndarray:
    if background.changed_share > _SHARES[1]:
        return np.empty((0, 4))
    least = _SHARES[0] * background.foreground.size / background.scale.prod()
    blobs = sorted(background.blobs(np.empty((0, 4))), key=lambda blob: -blob.area)[:_MOST]
    return np.reshape([blob.box for blob in blobs if blob.area >= least], (-1, 4))


def _boxed(blobs: np.ndarray, people: np.ndarray) -> list[float]:
    """The area of the largest box on each blob, or 0."""
    is_on = intersections(blobs, people) > _SHARED * np.minimum.outer(areas(blobs), areas(people))
    return (is_on * areas(people)).max(axis=1, initial=0).tolist()


def _continued(before: np.ndarray, after: np.ndarray, seconds: float) -> dict[int, int]:
    """For each blob that goes on, where it was among those before."""
    if not (len(before) and len(after)):
        return {}
    old, new = np.sqrt(areas(before))[:, None], np.sqrt(areas(after))
    ways = np.linalg.norm(centres(before)[:, None] - centres(after), axis=2) / np.maximum(old, new)
    costs = np.hypot(ways / np.clip(_SPEED * seconds, 1.2, 2), np.log(old / new) / np.log(_GROWTH))
    rows, columns = best_pairs(costs, 1)
    return dict(zip(columns.tolist(), rows.tolist(), strict=True))
