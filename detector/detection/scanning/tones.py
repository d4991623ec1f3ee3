"""The tones that a model reads: a dim image is brightened, and shadows are opened up.

HOG divides contrast out, but only down to a floor that keeps noise quiet. A person at night, or
in a dark doorway, lies under that floor.
"""

import math
from functools import lru_cache

import numpy as np

from detector.base.runtime.compiling import kernel
from detector.base.runtime.simd import CAN_LOOK_UP, load, look_up, store
from detector.detection.model import Window

_DAYLIGHT = 100  # the mean level, of 255, that a dim image is brightened to
_UNBURNT = 0.9  # the share of an image that brightening must leave below white
_SAMPLES = 32  # pixels along each side that the gain is judged by


def tone_curve(image: np.ndarray, window: Window) -> np.ndarray | None:
    """The level that each of the 256 becomes, or None if all stay as they are."""
    gain = _gain(image, window.max_gain) if window.max_gain > 1 else 1
    if gain == window.gamma == 1:
        return None
    shares = np.minimum(np.arange(256) * (gain / 255), 1)
    return (255 * shares**window.gamma + 0.5).astype(np.uint8)


def _gain(image: np.ndarray, most: float) -> float:
    """Brings the mean level up to daylight's, unless that would burn out much of the image."""
    down, across = (math.ceil(side / _SAMPLES) for side in image.shape[:2])
    levels = np.sort(image[down // 2 :: down, across // 2 :: across], axis=None, kind="stable")
    bright = int(levels[int(_UNBURNT * len(levels))])
    return max(min(_DAYLIGHT / (float(levels.mean()) + 1), 255 / (bright + 1), most), 1)


def apply_tones(levels: np.ndarray, curve: np.ndarray, out: np.ndarray) -> None:
    """64 levels at a time if the processor can, and else two, in a table of every pair."""
    whole = len(levels) // 64 * 64
    given = levels[:whole]
    given.flags.writeable = False  # or Numba would compile for both kinds of array
    if CAN_LOOK_UP:
        _look_up_vectors(given, curve, out)
    else:
        pairs = _pair_table(curve.tobytes())
        _look_up_pairs(given.view(np.uint16), pairs, out[:whole].view(np.uint16))
    out[whole:] = curve[levels[whole:]]


@kernel
def _look_up_vectors(levels: np.ndarray, curve: np.ndarray, results: np.ndarray) -> None:
    table = load(curve, 0, 256)
    for at in range(0, len(levels), 64):
        store(results, at, look_up(table, load(levels, at, 64)))


@lru_cache(maxsize=4)
def _pair_table(curve: bytes) -> np.ndarray:
    levels = np.frombuffer(curve, np.uint8).astype(np.uint16)
    return (levels[:, None] << 8 | levels).ravel()


@kernel
def _look_up_pairs(pairs: np.ndarray, table: np.ndarray, results: np.ndarray) -> None:
    for at in range(len(pairs)):
        results[at] = table[pairs[at]]
