"""Which `--min-height` suits some pictures, from the heights of the objects found in them."""

import math
from collections.abc import Iterable

import numpy as np

from detector.base.boxes import sizes
from detector.base.defaults import PresetName
from detector.base.runtime.workers import Threads
from detector.detection.model import Model
from detector.detection.scanning.cascade import Cascade
from detector.detection.scanning.search import Search

_SHORTEST_SHARE = 0.05  # of the objects: so few may be given up, since they are often false
_SAFETY = 0.9  # the sample's shortest objects are not the shortest of all
_SURE = 0.3  # above the threshold: a doubtful box must not make every scan slow
_MOST_PIXELS = 8_000_000  # of the first level: a large photo is not searched for specks
_CROWDED_LIMIT = 0.25  # the share of boxes at the lower limit that hints at more below it
_FEWEST_BOXES = 3


def least_useful_height(model: Model) -> int:
    """Below the first stage's own size, enlarging shows it nothing new."""
    return math.ceil(min(model.stages[0].window.object_height, model.object_height / 2))


def choose_min_height(
    model: Model, pictures: Iterable[np.ndarray], threads: int = 1, max_height: float | None = None
) -> float:
    """Scan a sample of RGB pictures for small objects too, and reach just below what is there.

    The result is never above the model's own height, which is also what an empty sample gives.
    """
    usual = min(model.object_height, max_height or math.inf)
    least, heights = min(least_useful_height(model), usual), [np.empty(0)]
    for pixels in pictures:
        affordable = math.sqrt(pixels.shape[0] * pixels.shape[1] / _MOST_PIXELS)
        lowest = min(max(least, affordable * model.stages[0].window.object_height), usual)
        cascade = Cascade.of(model, PresetName.fast, lowest, max_height, Threads(threads))
        found = Search(cascade).find(pixels, model.threshold + _SURE)
        heights.append(sizes(found.clipped(*pixels.shape[1::-1]).boxes)[:, 1])
    if not len(every := np.concatenate(heights)):
        return usual
    return min(max(math.floor(_SAFETY * np.quantile(every, _SHORTEST_SHARE)), least), usual)


class HeightTally:
    """Counts the boxes that lie at a scan's lower limit, in constant memory."""

    def __init__(self, model: Model, min_height: float) -> None:
        self._min_height, self._least = min_height, least_useful_height(model)
        self._boxes = self._at_limit = 0

    def add(self, boxes: np.ndarray) -> None:
        self._boxes += len(boxes)
        self._at_limit += int((sizes(boxes)[:, 1] <= self._min_height).sum())

    @property
    def suggestion(self) -> int | None:
        """The `--min-height` to try, if many boxes lie at the limit and a lower one can help."""
        if self._at_limit < max(_CROWDED_LIMIT * self._boxes, _FEWEST_BOXES):
            return None
        # A scan notices objects down to about two thirds of its limit, so start from there.
        lower = max(round(0.6 * self._min_height), self._least)
        return lower if lower < _SAFETY * self._min_height else None
