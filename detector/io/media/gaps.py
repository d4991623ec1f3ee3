"""Time that is not observed: a black or frozen picture, leaps of the timestamps, and cuts."""

import math
import zlib
from collections import deque
from dataclasses import replace
from itertools import islice, pairwise
from typing import Literal

import numpy as np
from PIL import Image

from detector.io.media.frames import Frames, Moment, Picture

BLACK_SECONDS, FROZEN_SECONDS = 1.0, 30.0  # how long a picture must be so, to be called so
_DARK, _FLAT = 32, 6  # grey levels: no part of a black picture is brighter, or differs by more
_VISIBLE = 16  # grey levels: compressing a picture again and again changes no part by as much
_REMEMBERED = 1024  # how many earlier pictures a repeat is looked for among

SHORTEST_LEAP_SECONDS = 2.0  # frames that lie closer together have no gap between them
SLOWEST_PACE_SECONDS = 30.0  # frames that lie further apart observe nothing, however steadily
_LEAP_STEPS = 4  # a leap is more than so many times as long as the steps beside it
_NEIGHBOURS = 3  # so many frames on each side of a cut show what is moving
_WIDTH = 160  # pixels: about how wide the small pictures are that are compared across a cut
_STIR, _CHANGE = 8, 16  # grey levels that count as motion, and as more than a key frame's noise
_MOST_UNEXPLAINED = 0.2  # the share of the change at a seamless cut that may be far from motion
_STRAY_PIXELS = 8  # so many more changed pixels are always tolerated


class Blindness:
    """Notices when a source's frames still come, but show nothing of the scene."""

    def __init__(self) -> None:
        self.since = 0.0
        """The time from which the picture has been black or frozen, once `check` says so."""
        self._last_time = -math.inf
        self._last_lit = 0.0
        self._last_news = 0.0, 0
        self._parts = np.empty(0, np.int16)
        self._seen: deque[int] = deque(maxlen=_REMEMBERED)

    def check(self, picture: Picture, time: float) -> Literal["black", "frozen"] | None:
        is_first, self._last_time = time - self._last_time > SLOWEST_PACE_SECONDS, time
        luma = picture.luma
        # Recorders write a running clock at the top or the bottom, also on a dead picture.
        margin, step = len(luma) // 8, max(1, len(luma) // 120)
        sample = np.ascontiguousarray(luma[margin : len(luma) - margin : step, ::step])
        parts = np.asarray(Image.fromarray(sample).reduce(4), np.int16)  # without the noise
        # An encoder that is fed one picture goes through the same few after each key frame.
        # A clip in a loop repeats itself too, but it moves.
        has_moved = parts.shape != self._parts.shape or np.abs(parts - self._parts).max() > _VISIBLE
        if (checksum := zlib.crc32(sample.data)) not in self._seen or has_moved or is_first:
            self._parts = parts
            self._seen.append(checksum)
            self._last_news = time, picture.key_frames or 0
        if is_first or parts.max() > _DARK or np.ptp(parts) > _FLAT:
            self._last_lit = time
        if time - self._last_lit >= BLACK_SECONDS:
            self.since = self._last_lit
            return "black"
        # A codec may repeat an empty scene for minutes, but its key frames bring fresh noise.
        news, key_frames = self._last_news
        if time - news >= FROZEN_SECONDS and picture.key_frames != key_frames:
            self.since = news
            return "frozen"
        return None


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
    size = before[-1][1].size
    sides = [[_small(picture, size) for _, picture in side] for side in (before, after)]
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


def _small(picture: Picture, size: tuple[int, int]) -> np.ndarray:
    """Reduced from `size`, since the resolution may change at a cut."""
    grey = Image.fromarray(picture.luma).resize(size)
    return np.asarray(grey.reduce(max(1, max(size) // _WIDTH)), np.int16)
