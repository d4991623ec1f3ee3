"""Time without frames in a recording: leaps of its timestamps, and cuts."""

from collections import deque
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
from PIL import Image

from detector.io.media.frames import Frames, Moment
from detector.io.media.pictures import Picture

SHORTEST_LEAP_SECONDS = 2.0
SLOWEST_PACE_SECONDS = 30.0
"""Frames that lie further apart observe nothing, however steadily they come."""
_LEAP_STEPS = 4
_NEIGHBOURS = 3
"""So many frames on each side of a cut show what is moving."""
_WIDTH = 160
_STIR, _CHANGE = 8, 16
"""In grey levels of the small picture. The noise of a new key frame stays below a change."""
_MOST_UNEXPLAINED = 0.2
_STRAY_PIXELS = 8


def with_gaps(frames: Frames) -> Frames:
    """Set `gap` after each leap. A cut comes with a `gap` of 0, and keeps it if the scene jumps."""
    earlier: deque[tuple[Moment, Picture]] = deque(maxlen=_NEIGHBOURS)
    ahead: deque[tuple[Moment, Picture]] = deque()
    while frame := ahead.popleft() if ahead else next(frames, None):
        moment, picture = frame
        step = moment.time - earlier[-1][0].time if earlier else 0
        if moment.gap == 0 or step > SHORTEST_LEAP_SECONDS:
            # Only now, so that the frames of a pipe are not held up.
            ahead.extend(islice(frames, _NEIGHBOURS - 1 - len(ahead)))
            before, after = list(earlier), [frame, *ahead]
            if _is_leap(step, before[-2:], after[:2]):
                moment = replace(moment, gap=round(step, 3))
            elif moment.gap == 0 and (not before or _carries_on(before, after)):
                moment = replace(moment, gap=None)
        earlier.append(frame)
        yield moment, picture


def _is_leap(step: float, *sides: list[tuple[Moment, Picture]]) -> bool:
    paces = [second[0].time - first[0].time for side in sides for first, second in pairwise(side)]
    usual = _LEAP_STEPS * max(paces, default=step)
    return step > min(max(SHORTEST_LEAP_SECONDS, usual), SLOWEST_PACE_SECONDS)


def _carries_on(before: list[tuple[Moment, Picture]], after: list[tuple[Moment, Picture]]) -> bool:
    """What changes across a seamless cut is near what moved both before it and after it.

    Across lost time, people vanish from one place and appear in another.
    """
    if len({picture.size for _, picture in before + after}) > 1:
        return False
    sides = [[_small(picture) for _, picture in side] for side in (before, after)]
    changed = np.abs(sides[0][-1] - sides[1][0]) > _CHANGE
    moved = [np.ptp(side, axis=0) > _STIR for side in sides if len(side) > 1]
    # A walker crosses about a tenth of the picture in a second.
    reach = round(3 + _WIDTH / 10 * min(before[-1][0].duration, 1))
    unexplained = changed & ~np.all([_widened(each, reach) for each in moved], axis=0)
    # In a crowd everything is near motion, so the amount of change must suit too.
    most = max((each.sum() for each in moved), default=0) + _STRAY_PIXELS
    tolerated = _MOST_UNEXPLAINED * changed.sum() + _STRAY_PIXELS
    return bool(unexplained.sum() <= tolerated and changed.sum() <= most)


def _widened(mask: np.ndarray, reach: int) -> np.ndarray:
    import cv2  # here, because most videos have no cut

    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def _small(picture: Picture) -> np.ndarray:
    factor = max(1, max(picture.size) // _WIDTH)
    return np.asarray(Image.fromarray(picture.luma).reduce(factor), np.int16)
