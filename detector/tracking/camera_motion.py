"""Whether the camera stands still, and how far it has turned."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

THUMBNAIL_PIXELS = 60_000  # The camera is judged on a grey copy of at most so many pixels.
CHECK_SECONDS = 0.8  # So often, a still camera is checked for having moved.
SETTLE_SECONDS = 1.5  # A camera that has moved must rest for so long to count as still again.
_RESTING = 0.3  # A point at rest may seem to move by so many pixels of the thumbnail.
_MOVED_SHARE = 0.72  # A smaller share of the grid's points may move with a crowd or with leaves.
_FEWEST_POINTS = 12  # Fewer of the grid's points say nothing of the camera.
_FEWEST_CORNERS = 16  # A clock that is written into the picture has fewer corners.
_CHANGE = 10  # A camera that moves changes pixels by more than so many grey levels,
_CHANGED_SHARE = 0.03  # in at least this share of the picture.
_BARE_SHARE = 0.3  # A view without corners is the same while a smaller share of it changes.
_SWAY = 0.05  # A camera that strays by more than this share of the diagonal shows another view.

NO_WARP = np.eye(2, 3)
_POINTS = np.array([((x + 0.5) / 8, (y + 0.5) / 6) for x in range(8) for y in range(6)], np.float32)
_WINDOW = (8, 8)
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


def thumbnail_of(luma: np.ndarray, pixels: int = THUMBNAIL_PIXELS) -> np.ndarray:
    """By halving, which OpenCV does several times faster than any other scale."""
    while luma.size > pixels and min(luma.shape) > 1:
        height, width = luma.shape[0] // 2, luma.shape[1] // 2
        even = luma[: 2 * height, : 2 * width]
        luma = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return np.array(luma, order="C")


def quantile_picture(pictures: Iterable[np.ndarray], share: float = 0.5) -> np.ndarray:
    """Each pixel's value at this share of their order. The median is the scene without people."""
    ranked = list(pictures)
    for end in range(1, len(ranked)):  # whole pictures at a time, which is faster than `np.sort`
        for at in range(end, 0, -1):
            pair = ranked[at - 1], ranked[at]
            ranked[at - 1], ranked[at] = np.minimum(*pair), np.maximum(*pair)
    return ranked[int(share * len(ranked))]


def changed_share(before: np.ndarray, after: np.ndarray, levels: float = _CHANGE) -> float:
    """The share of a picture that differs by more than so many grey levels."""
    return float(np.mean(cv2.absdiff(before, after) > levels))


class CameraMotion:
    """Follows a grid of points by optical flow: in every frame if it moves, else now and then."""

    def __init__(self, may_rest: bool = True) -> None:
        self.is_still = self._may_rest = may_rest
        self.shift = np.zeros(2)
        """How far the scene has moved in the picture, in thumbnail pixels."""
        self._previous: np.ndarray = np.empty(0)
        self._checked: np.ndarray = np.empty(0)
        self._next_check = self._moved = -math.inf

    def update(
        self, thumbnail: np.ndarray, time: float, people: np.ndarray, is_urgent: bool
    ) -> None:
        """`people` are boxes in shares of the picture. An urgent check is made at once."""
        previous, self._previous = self._previous, thumbnail
        if not previous.size:
            self._checked, self._next_check = thumbnail, time + CHECK_SECONDS / 8
            return
        if self._may_rest and (time >= self._next_check or is_urgent):
            # A camera that is under way may have gone too far since the last check to be followed.
            earlier = [self._checked] if self.is_still else [self._checked, previous]
            if any(_has_moved(each, thumbnail, people) for each in earlier):
                self._moved = time
            if self.is_still:  # no shift since the last check has been counted
                previous = self._checked
            self.is_still = time - self._moved > SETTLE_SECONDS
            self._checked, self._next_check = thumbnail, time + CHECK_SECONDS
        if not self.is_still:
            self.shift = self.shift + _shift_between(previous, thumbnail, people)


class Stabiliser:
    """Lays a camera's pictures over one of them, though it sways on a pole or in a hand."""

    def __init__(self, thumbnail: np.ndarray, warp: np.ndarray = NO_WARP) -> None:
        """`warp` is a guess at the next one."""
        self._thumbnail, self._first = thumbnail, _detail(thumbnail)
        self._corners, self._warp = _corners(self._first), warp

    def warp(self, thumbnail: np.ndarray) -> np.ndarray | None:
        """What takes a point of the first thumbnail to this one. None if the view is another."""
        if thumbnail.shape != self._first.shape:
            return None
        if (warp := self.fit(thumbnail)) is not None:
            return warp.copy()
        # A bare floor has nothing to hold on to, but then little of the picture changes.
        change = changed_share(self._thumbnail, thumbnail, 2 * _CHANGE)
        return self._warp.copy() if change < _BARE_SHARE else None

    def fit(self, thumbnail: np.ndarray) -> np.ndarray | None:
        """The same, but only if enough corners agree on it."""
        detail, corners = _detail(thumbnail), self._corners
        guesses = corners @ self._warp[:, :2].T + self._warp[:, 2]
        for levels in (0, 2):  # in coarser pictures, people drag the floor's corners along
            moved = _followed(self._first, detail, corners, guesses, levels)
            found = ~np.isnan(moved[:, 0])
            if found.sum() < _FEWEST_CORNERS:
                continue
            warp, agreeing = cv2.estimateAffinePartial2D(
                corners[found], moved[found], ransacReprojThreshold=_RESTING, maxIters=300
            )
            if warp is not None and agreeing.sum() >= _FEWEST_CORNERS:
                strays = np.hypot(*(corners @ warp[:, :2].T + warp[:, 2] - corners).T).mean()
                if strays > _SWAY * math.hypot(*detail.shape):
                    return None
                self._warp = warp if strays > _RESTING else NO_WARP
                return self._warp
        return None


def _has_moved(before: np.ndarray, after: np.ndarray, people: np.ndarray) -> bool:
    if changed_share(before, after) < _CHANGED_SHARE:
        return False
    before, after = _detail(before), _detail(after)
    points, moves, errors = _flow(before, after, people)
    # Points also follow noise. A real move explains the change, unless it is too far to follow.
    columns, rows = points.astype(int).T
    changes = cv2.blur(cv2.absdiff(before, after), _WINDOW)[rows, columns]
    has_moved = (np.hypot(*moves.T) > _RESTING) & (changes > np.minimum(1.5 * errors, _CHANGE))
    if has_moved.sum() < max(_MOVED_SHARE * len(has_moved), _FEWEST_POINTS):
        return False
    # A crowd may cover most of the grid. But if the camera moves, no corner anywhere stays put.
    corners = _corners(before)
    moves = _followed(before, after, corners, corners) - corners
    return (np.hypot(*moves.T) < _RESTING).sum() < _FEWEST_CORNERS


def _shift_between(before: np.ndarray, after: np.ndarray, people: np.ndarray) -> np.ndarray:
    _, moves, _ = _flow(_detail(before), _detail(after), people)
    return np.sort(moves, axis=0)[len(moves) // 2] if len(moves) >= _FEWEST_POINTS else np.zeros(2)


def _flow(before: np.ndarray, after: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, ...]:
    """The points with texture and no person around them, their moves, and the mismatch left."""
    is_covered = (_POINTS[:, None] > people[:, :2]) & (_POINTS[:, None] < people[:, 2:])
    is_free = ~np.any(is_covered.all(axis=2), axis=1)
    points = _POINTS * np.array(before.shape[::-1], np.float32)
    moved, found, errors = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points.copy(),
        winSize=_WINDOW,
        maxLevel=2,
        criteria=_ENOUGH,
        minEigThreshold=4e-4,
    )
    kept = is_free & (found.ravel() == 1)
    return points[kept], (moved - points)[kept], errors.ravel()[kept]


def _corners(detail: np.ndarray) -> np.ndarray:
    """Evenly spread, and as faint as the joints of a floor."""
    found = cv2.goodFeaturesToTrack(detail, 400, 1e-4, max(detail.shape) / 20, blockSize=5)
    return np.empty((0, 2), np.float32) if found is None else found.reshape(-1, 2)


def _followed(
    before: np.ndarray, after: np.ndarray, corners: np.ndarray, guesses: np.ndarray, levels: int = 2
) -> np.ndarray:
    """Where the corners have gone; NaN for those that are lost."""
    if not len(corners):
        return corners
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        corners,
        guesses.astype(np.float32),
        winSize=_WINDOW,
        maxLevel=levels,
        criteria=_ENOUGH,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=2e-5,
    )
    return np.where(found == 1, moved, np.nan)


def _detail(thumbnail: np.ndarray) -> np.ndarray:
    """Each pixel over the mean around it, since a change of light would pass for motion."""
    return cv2.divide(thumbnail, cv2.blur(thumbnail, (9, 9)), scale=128)
