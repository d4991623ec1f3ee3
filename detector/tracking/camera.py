"""Whether the camera stands still, and how far it has turned."""

import math

import cv2
import numpy as np

THUMBNAIL_PIXELS = 28_000
"""The camera and the background are judged on a grey copy of about this size."""
CHECK_SECONDS = 0.4
SETTLE_SECONDS = 1.5
"""How long a camera that has moved must rest to count as still again."""
_RESTING = 0.3  # thumbnail pixels by which a point may seem to move
_RESTING_SHARE = 0.25  # of the points: all the others may lie on a crowd
_POINTS = np.array([((x + 0.5) / 8, (y + 0.5) / 6) for x in range(8) for y in range(6)], np.float32)
_FEWEST_POINTS = 10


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

    def update(self, thumbnail: np.ndarray, time: float, is_upset: bool) -> None:
        """`is_upset` says that much of the picture has changed, which calls for a check now."""
        if self._kind == "fixed":
            return
        if not self._previous.size:
            self._previous = self._checked = thumbnail
            self._next_check = time + CHECK_SECONDS / 4
            return
        if self._kind == "auto" and (time >= self._next_check or is_upset):
            moves = _flow(self._checked, thumbnail)
            if len(moves) and np.mean(np.hypot(*moves.T) < _RESTING) < _RESTING_SHARE:
                self._moved = time
            self.is_still = time - self._moved > SETTLE_SECONDS
            self._checked, self._next_check = thumbnail, time + CHECK_SECONDS
        if not self.is_still and len(moves := _flow(self._previous, thumbnail)):
            self.shift = self.shift + np.sort(moves, axis=0)[len(moves) // 2]
        self._previous = thumbnail


def _flow(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How each point with texture around it has moved. Too few such points give no answer."""
    points = _POINTS * np.array(before.shape[::-1], np.float32)
    # A change of light would otherwise pass for motion.
    after = cv2.convertScaleAbs(after, alpha=(cv2.mean(before)[0] + 1) / (cv2.mean(after)[0] + 1))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points.copy(),
        winSize=(8, 8),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
        minEigThreshold=2e-3,
    )
    moves = (moved - points)[found.ravel() == 1]
    return moves if len(moves) >= _FEWEST_POINTS else moves[:0]
