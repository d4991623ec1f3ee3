"""The small pictures of the tracking report."""

from collections import Counter

import cv2
import numpy as np

from detector.base.boxes import with_aspect

THUMBNAIL = (56, 112)  # a person's picture is so many pixels wide and high
_SCENE_PIXELS = 1280  # the scene's longer side has at most so many pixels
_SCENE_SAMPLES = 8  # the scene is the median of at most so many frames
_STILL = 8  # the camera is fixed if most of a frame is within so many grey levels of that median


class Backdrop:
    """Keeps a few frames, spread evenly over however long the footage turns out to be."""

    def __init__(self) -> None:
        self._samples: list[np.ndarray] = []
        self._finished = b""
        self._seconds, self.next_moment = 0.25, -np.inf

    def add(self, image: np.ndarray, now: float) -> None:
        scale = min(_SCENE_PIXELS / max(image.shape[:2]), 1)
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._samples = [each for each in self._samples if each.shape == small.shape] + [small]
        if len(self._samples) > _SCENE_SAMPLES:
            self._samples, self._seconds = self._samples[::2], 2 * self._seconds
        self.next_moment = now + self._seconds

    def finish(self) -> None:
        """Free the frames, which would add up over a run of many videos."""
        self._finished, self._samples = self.picture(), []

    def picture(self) -> bytes:
        """The scene without its passers-by or, if the camera moves, simply a frame."""
        if not self._samples:
            return self._finished
        median = np.sort(self._samples, axis=0)[len(self._samples) // 2]
        is_still = np.median(cv2.absdiff(median, self._samples[0])) < _STILL
        return jpeg(median if is_still else self._samples[len(self._samples) // 2])


def heat_map(counts: Counter[tuple[int, int]], columns: int, rows: int) -> bytes:
    """A PNG file with a pixel for each square of the scene."""
    grid = np.zeros((rows, columns), np.float32)
    for (x, y), count in counts.items():
        grid[y : y + 1, x : x + 1] = count
    # The root keeps a path in sight beside a place where somebody stood for long.
    heat = np.sqrt(cv2.GaussianBlur(grid, (0, 0), 1.5))
    levels = (255 * heat / max(heat.max(), 1e-9)).astype(np.uint8)
    opacity = np.minimum(levels * 2.0, 200).astype(np.uint8)
    picture = np.dstack([cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), opacity])
    return cv2.imencode(".png", picture)[1].tobytes()


def thumbnail(image: np.ndarray, box: np.ndarray) -> bytes:
    x0, y0, x1, y1 = with_aspect(box, THUMBNAIL[0] / THUMBNAIL[1]).tolist()
    size = [max(min(round(1.1 * side), 2 * max(image.shape)), 1) for side in (x1 - x0, y1 - y0)]
    crop = cv2.getRectSubPix(image, size, ((x0 + x1) / 2, (y0 + y1) / 2))
    return jpeg(cv2.resize(crop, THUMBNAIL, interpolation=cv2.INTER_AREA))


def jpeg(image: np.ndarray, quality: int = 85) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()
