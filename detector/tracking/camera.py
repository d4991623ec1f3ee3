"""Whether the camera stands still, and how far it has turned."""

import math

import cv2
import numpy as np

THUMBNAIL_PIXELS = 28_000
"""The camera and the background are judged on a grey copy of about this size."""
CHECK_SECONDS = 0.8
SETTLE_SECONDS = 1.5
"""How long a camera that has moved must rest to count as still again."""
_RESTING = 0.3  # thumbnail pixels by which a point may seem to move
_MOVED_SHARE = 0.75  # of the points: fewer may lie on a crowd, on traffic or on leaves
_POINTS = np.array([((x + 0.5) / 8, (y + 0.5) / 6) for x in range(8) for y in range(6)], np.float32)
_FEWEST_POINTS = 12


def thumbnail_of(luma: np.ndarray) -> np.ndarray:
    height, width = luma.shape
    scale = min(math.sqrt(THUMBNAIL_PIXELS / (width * height)), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    # Averaging is quick only by halves, and sixteen pixels are enough to calm the noise.
    double = cv2.resize(luma, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(double, size, interpolation=cv2.INTER_AREA)


class Camera:
    """Follows a grid of points by optical flow: in every frame if it moves, else now and then."""

    def __init__(self, kind: str) -> None:
        self.is_still = kind != "moving"
        self.shift = np.zeros(2)
        """How far the scene has moved in the picture, in thumbnail pixels."""
        self._kind = kind
        self._previous: np.ndarray = np.empty(0)
        self._checked: np.ndarray = np.empty(0)
        self._next_check = self._moved = -math.inf

    def update(
        self, thumbnail: np.ndarray, time: float, people: np.ndarray, is_upset: bool
    ) -> None:
        """`people` are boxes in shares of the picture. `is_upset` calls for a check at once."""
        if self._kind == "fixed":
            return
        previous, self._previous = self._previous, thumbnail
        if not previous.size:
            self._checked, self._next_check = thumbnail, time + CHECK_SECONDS / 8
            return
        if self._kind == "auto" and (time >= self._next_check or is_upset):
            has_moved = np.hypot(*_flow(self._checked, thumbnail, people).T) > _RESTING
            if has_moved.sum() >= max(_MOVED_SHARE * len(has_moved), _FEWEST_POINTS):
                self._moved = time
            if self.is_still:  # no shift since the last check has been counted
                previous = self._checked
            self.is_still = time - self._moved > SETTLE_SECONDS
            self._checked, self._next_check = thumbnail, time + CHECK_SECONDS
        if not self.is_still and len(moves := _flow(previous, thumbnail, people)) >= _FEWEST_POINTS:
            self.shift = self.shift + np.sort(moves, axis=0)[len(moves) // 2]


def _flow(before: np.ndarray, after: np.ndarray, people: np.ndarray) -> np.ndarray:
    """How each point has moved that has texture around it, and no person."""
    is_covered = (_POINTS[:, None] > people[:, :2]) & (_POINTS[:, None] < people[:, 2:])
    points = _POINTS[~np.any(is_covered.all(axis=2), axis=1)] * np.array(
        before.shape[::-1], np.float32
    )
    if not len(points):
        return points
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        _detail(before),
        _detail(after),
        points,
        points.copy(),
        winSize=(8, 8),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
        minEigThreshold=1e-3,
    )
    return (moved - points)[found.ravel() == 1]


def _detail(thumbnail: np.ndarray) -> np.ndarray:
    """Each pixel over the mean around it, since a change of light would pass for motion."""
    return cv2.divide(thumbnail, cv2.blur(thumbnail, (9, 9)), scale=128)
