"""What a still camera sees when nobody is there, and what differs from that now."""

from typing import NamedTuple

import cv2
import numpy as np

from detector.base.runtime.compiling import brief_kernel
from detector.tracking.observations import Size

LEARNING_SECONDS = 4.0  # In about so many seconds, a change that is no person becomes background.
CHANGE = (8, 20)  # Foreground differs by so many grey levels: in a clean picture, and a noisy one.
_NOISE_MARGIN = 8  # Between the two, it differs by so many times the noise.
_SPECK = np.ones((3, 3), np.uint8)  # rain, leaves and the digits of a clock
_JOINED = np.ones((5, 3), np.uint8)  # a belt of the ground's colour does not halve a person


class Blob(NamedTuple):
    box: tuple[float, float, float, float]
    area: float


class Background:
    """A running mean of thumbnails that leaves people out. Boxes are in the frame's pixels."""

    def __init__(self, thumbnail: np.ndarray, size: Size, people: np.ndarray) -> None:
        self._scale = np.tile(np.divide(thumbnail.shape[1::-1], size), 2)
        self.thumbnail, self._mean = thumbnail, thumbnail.astype(np.float32)
        for rows, columns in self._slices(people):  # what they hide is unknown, but unlike them
            self._mean[rows, columns] = cv2.mean(thumbnail)[0]
        self.foreground: np.ndarray = np.zeros(thumbnail.shape[:2], np.uint8)
        """1 where the last thumbnail differs from the background, else 0."""

    @property
    def changed_share(self) -> float:
        return cv2.countNonZero(self.foreground) / self.foreground.size

    def compare(self, thumbnail: np.ndarray) -> None:
        self.thumbnail = thumbnail
        change = cv2.absdiff(thumbnail, cv2.convertScaleAbs(self._mean))
        # The lower quartile is noise even in a crowd.
        sample = change[::5, ::5].ravel()
        noise = int(np.partition(sample, len(sample) // 4)[len(sample) // 4])
        limit = min(max(CHANGE[0], _NOISE_MARGIN * noise), CHANGE[1])
        self.foreground = cv2.threshold(change, limit, 1, cv2.THRESH_BINARY)[1]

    def changes(self, explained: np.ndarray) -> list[Blob]:
        """The blobs of foreground outside these boxes."""
        if not cv2.countNonZero(self.foreground):
            return []
        left = cv2.morphologyEx(self.foreground, cv2.MORPH_CLOSE, _JOINED)
        for rows, columns in self._slices(explained):
            left[rows, columns] = 0
        across, down = self._scale[:2].tolist()
        blobs = []
        for outline in cv2.findContours(left, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(outline)
            # An outline runs through the middle of its pixels, and so leaves out half of each.
            area = (cv2.contourArea(outline) + width + height - 1) / (across * down)
            box = x / across, y / down, (x + width) / across, (y + height) / down
            blobs.append(Blob(box, area))
        return blobs

    def moving(
        self, earlier: np.ndarray, people: np.ndarray, ignored: np.ndarray
    ) -> tuple[float, float]:
        """The share of the picture that moves, and the share that does so outside people's boxes.

        What moves is foreground, and differs from an `earlier` thumbnail too.
        """
        moves = self.foreground & (cv2.absdiff(self.thumbnail, earlier) > CHANGE[1])
        moves = cv2.morphologyEx(moves, cv2.MORPH_OPEN, _SPECK)
        for rows, columns in self._slices(ignored):
            moves[rows, columns] = 0
        whole = cv2.countNonZero(moves)
        for rows, columns in self._slices(people):
            moves[rows, columns] = 0
        return whole / moves.size, cv2.countNonZero(moves) / moves.size

    def likeness(self, boxes: np.ndarray) -> np.ndarray:
        """How well each box's pattern correlates with the background's, whatever the light."""
        found = np.zeros(len(boxes))
        corners = (boxes * self._scale).round().astype(np.int64)
        _correlate(self.thumbnail, self._mean, corners, found)
        return found

    def learn(self, seconds: float, people: np.ndarray) -> None:
        free = np.ones(self.foreground.shape, np.uint8)
        for rows, columns in self._slices(people):
            free[rows, columns] = 0
        share = min(seconds / LEARNING_SECONDS, 0.25)
        cv2.accumulateWeighted(self.thumbnail, self._mean, share, free)

    def _slices(self, boxes: np.ndarray) -> list[tuple[slice, slice]]:
        corners = np.maximum(boxes * self._scale + (0, 0, 1, 1), 0).astype(int).tolist()
        return [(slice(y0, y1), slice(x0, x1)) for x0, y0, x1, y1 in corners]


@brief_kernel
def _correlate(image: np.ndarray, mean: np.ndarray, boxes: np.ndarray, found: np.ndarray) -> None:
    """The correlation of the two images' gradients within each box."""
    height, width = image.shape[:2]
    for index in range(len(boxes)):
        both = first = second = 0.0
        for y in range(max(boxes[index, 1], 0), min(boxes[index, 3], height - 1)):
            for x in range(max(boxes[index, 0], 0), min(boxes[index, 2], width - 1)):
                for row, column in ((y, x + 1), (y + 1, x)):
                    now = float(image[row, column]) - float(image[y, x])
                    usual = mean[row, column] - mean[y, x]
                    both += now * usual
                    first += now * now
                    second += usual * usual
        found[index] = both / np.sqrt(first * second + 1e-9)
