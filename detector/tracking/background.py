"""What a still camera sees when nobody is there, and what differs from that now."""

import cv2
import numpy as np

from detector.runtime.compiling import brief_kernel

LEARNING_SECONDS = 4.0
"""How soon a change that is no person becomes background."""
CHANGE = (8, 20)
"""By how many levels of 255 a pixel must differ: in a clean picture, and in the noisiest."""
_NOISE_MARGIN = 5
_JOINED = np.ones((5, 3), np.uint8)  # a belt of the ground's colour does not halve a person


class Background:
    """A running mean of thumbnails that leaves people out. Boxes are in the frame's pixels."""

    def __init__(self, thumbnail: np.ndarray, size: tuple[int, int], people: np.ndarray) -> None:
        self._scale = np.tile(np.divide(thumbnail.shape[1::-1], size), 2)
        self._thumbnail, self._mean = thumbnail, thumbnail.astype(np.float32)
        for rows, columns in self._slices(people):  # what they hide is unknown, but unlike them
            self._mean[rows, columns] = cv2.mean(thumbnail)[:3]
        self.foreground: np.ndarray = np.zeros(thumbnail.shape[:2], np.uint8)
        """1 where the last thumbnail differs from the background, else 0."""

    @property
    def changed_share(self) -> float:
        return cv2.countNonZero(self.foreground) / self.foreground.size

    def compare(self, thumbnail: np.ndarray) -> None:
        self._thumbnail = thumbnail
        red, green, blue = cv2.split(cv2.absdiff(thumbnail, cv2.convertScaleAbs(self._mean)))
        change = cv2.max(cv2.max(red, green), blue)
        # The lower quartile is noise even in a crowd.
        sample = change[::5, ::5].ravel()
        noise = int(np.partition(sample, len(sample) // 4)[len(sample) // 4])
        limit = min(max(CHANGE[0], _NOISE_MARGIN * noise), CHANGE[1])
        self.foreground = cv2.threshold(change, limit, 1, cv2.THRESH_BINARY)[1]

    def changes(self) -> tuple[np.ndarray, np.ndarray]:
        """The box and the area of each patch of foreground."""
        if not cv2.countNonZero(self.foreground):
            return np.empty((0, 4)), np.empty(0)
        joined = cv2.morphologyEx(self.foreground, cv2.MORPH_CLOSE, _JOINED)
        outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        boxes = np.array([cv2.boundingRect(outline) for outline in outlines], float)
        # An outline runs through the middle of its pixels, and so leaves out half of each.
        areas = np.array([cv2.contourArea(outline) for outline in outlines])
        areas += boxes[:, 2] + boxes[:, 3] - 1
        boxes[:, 2:] += boxes[:, :2]
        return boxes / self._scale, areas / self._scale[:2].prod()

    def likeness(self, boxes: np.ndarray) -> np.ndarray:
        """How well each box's pattern correlates with the background's, whatever the light."""
        found = np.zeros(len(boxes))
        corners = (boxes * self._scale).round().astype(np.int64)
        _correlate(self._thumbnail, self._mean, corners, found)
        return found

    def learn(self, seconds: float, people: np.ndarray) -> None:
        free = np.ones(self.foreground.shape, np.uint8)
        for rows, columns in self._slices(people):
            free[rows, columns] = 0
        share = min(seconds / LEARNING_SECONDS, 0.25)
        cv2.accumulateWeighted(self._thumbnail, self._mean, share, free)

    def _slices(self, boxes: np.ndarray) -> list[tuple[slice, slice]]:
        corners = np.maximum(boxes * self._scale + (0, 0, 1, 1), 0).astype(int).tolist()
        return [(slice(y0, y1), slice(x0, x1)) for x0, y0, x1, y1 in corners]


@brief_kernel
def _correlate(image: np.ndarray, mean: np.ndarray, boxes: np.ndarray, found: np.ndarray) -> None:
    """The correlation of the two images' gradients of green within each box."""
    height, width = image.shape[:2]
    for index in range(len(boxes)):
        both = first = second = 0.0
        for y in range(max(boxes[index, 1], 0), min(boxes[index, 3], height - 1)):
            for x in range(max(boxes[index, 0], 0), min(boxes[index, 2], width - 1)):
                for row, column in ((y, x + 1), (y + 1, x)):
                    now = float(image[row, column, 1]) - float(image[y, x, 1])
                    usual = mean[row, column, 1] - mean[y, x, 1]
                    both += now * usual
                    first += now * now
                    second += usual * usual
        found[index] = both / np.sqrt(first * second + 1e-9)
