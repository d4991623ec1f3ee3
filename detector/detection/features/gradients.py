"""The gradient of each pixel, as votes for orientation bins.

The gradient is [-1, 0, 1] in the colour where it is strongest. Each kernel runs one flat loop over
an image, without branches, so that it vectorises; what it computes across the ends of rows lands
on the unused border.
"""

import numpy as np

from detector.base.runtime.compiling import inner_kernel, kernel
from detector.base.runtime.simd import prefer_wide_vectors

_PI = np.float32(np.pi)
_TAN_10, _TAN_30, _TAN_50, _TAN_70 = np.tan(np.radians([10, 30, 50, 70])).astype(np.float32)


@inner_kernel
def _gradient(plane: np.ndarray, at: int, width: int) -> tuple[np.float32, np.float32, np.float32]:
    """The squared magnitude, dx and dy."""
    dx = np.float32(plane[np.uint64(at + 1)]) - np.float32(plane[np.uint64(at - 1)])
    dy = np.float32(plane[np.uint64(at + width)]) - np.float32(plane[np.uint64(at - width)])
    return dx * dx + dy * dy, dx, dy


@inner_kernel
def _strongest(red: tuple, green: tuple, blue: tuple) -> tuple:
    best = green if green[0] > blue[0] else blue  # on a tie blue wins, then green, as in OpenCV
    return red if red[0] > best[0] else best


@inner_kernel
def vote_nearest(
    planes: np.ndarray, start: int, width: int, bins: np.ndarray, strengths: np.ndarray
) -> None:
    """The nearest of 18 directions, 0°, 20°, … 340°, and the magnitude.

    `planes` is (3, pixels), of which as many as there are `bins` are read from `start` on.
    """
    prefer_wide_vectors()
    red, green, blue = planes[0, start:], planes[1, start:], planes[2, start:]
    for at in range(width, len(bins) - width):  # whole rows leave the fewest odd pixels
        energy, dx, dy = _strongest(
            _gradient(red, at, width), _gradient(green, at, width), _gradient(blue, at, width)
        )
        # Count the bins' borders below the angle within its quadrant, and then unfold.
        run, rise = abs(dx), abs(dy)
        low = np.uint8(rise > _TAN_10 * run) + np.uint8(rise > _TAN_30 * run)
        chosen = np.uint8(low + np.uint8(rise > _TAN_50 * run) + np.uint8(rise > _TAN_70 * run))
        chosen = np.uint8(9 - chosen) if dx < 0 else chosen
        chosen = np.uint8(18 - chosen) if (dy < 0) & (chosen > 0) else chosen
        bins[np.uint64(at)], strengths[np.uint64(at)] = chosen, np.sqrt(energy)


@inner_kernel
def _orientation(dx: np.float32, dy: np.float32) -> np.float32:
    """The angle from 0 to π, to 0.04 degrees."""
    run, rise = abs(dx), abs(dy)
    ratio = min(run, rise) / (max(run, rise) + np.float32(1e-12))
    square = ratio * ratio
    angle = ratio * (
        np.float32(0.995354) + square * (np.float32(-0.288679) + square * np.float32(0.079331))
    )
    angle = _PI / np.float32(2) - angle if rise > run else angle
    return _PI - angle if (dx < 0) != (dy < 0) else angle


@kernel
def vote_shared(planes: np.ndarray, width: int, bins: np.ndarray, votes: np.ndarray) -> None:
    """Each magnitude is shared between the two nearest of 9 orientations: 10°, 30°, … 170°.

    `planes` is (3, pixels). Each pixel gets its lower bin, and the votes for that and the next.
    """
    prefer_wide_vectors()
    red, green, blue = planes[0], planes[1], planes[2]
    for at in range(width + 1, len(red) - width - 1):
        energy, dx, dy = _strongest(
            _gradient(red, at, width), _gradient(green, at, width), _gradient(blue, at, width)
        )
        position = _orientation(dx, dy) * np.float32(9 / np.pi) - np.float32(0.5)
        below, magnitude = np.floor(position), np.sqrt(energy)
        share = (position - below) * magnitude
        votes[np.uint64(2 * at)], votes[np.uint64(2 * at + 1)] = magnitude - share, share
        bins[np.uint64(at)] = np.int32(below if below >= 0 else np.float32(8))
