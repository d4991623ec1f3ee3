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

_GIVEN_UP = 0.05  # the share of a sample's objects, the shortest, that are taken to be false
_SAFETY = 0.9  # of the sample's shortest height, which is not the shortest of all
_SURE = 0.3  # the score above the threshold that a sample's box needs to count
_MOST_PIXELS = 8_000_000  # of a sample's first level: a large photo is not searched for specks


def choose_min_height(
    model: Model, pictures: Iterable[np.ndarray], threads: int = 1, max_height: float | None = None
) -> float:
    """Scan a sample of RGB pictures for small objects too, and reach just below what is there.

    The result is never above the model's own height, which is also what an empty sample gives.
    """
    usual = min(model.object_height, max_height or math.inf)
    first, heights = model.stages[0].window.object_height, [np.empty(0)]
    # Below the first stage's own size, enlarging shows it nothing new.
    least = min(math.ceil(min(first, model.object_height / 2)), usual)
    for pixels in pictures:
        affordable = math.sqrt(pixels.shape[0] * pixels.shape[1] / _MOST_PIXELS)
        lowest = min(max(least, affordable * first), usual)
        cascade = Cascade.of(model, PresetName.fast, lowest, max_height, Threads(threads))
        found = Search(cascade).find(pixels, model.threshold + _SURE)
        heights.append(sizes(found.clipped(*pixels.shape[1::-1]).boxes)[:, 1])
    if not len(every := np.concatenate(heights)):
        return usual
    return min(max(math.floor(_SAFETY * np.quantile(every, _GIVEN_UP)), least), usual)
