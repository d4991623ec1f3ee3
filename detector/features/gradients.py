"""The gradient of each pixel, as votes for orientation bins."""

import numpy as np

from detector.compiling import kernel
from detector.features.pooling import Votes

_PI = np.float32(np.pi)
_ROOTS = np.sqrt(np.arange(256, dtype=np.float32))


def orientation_votes(
    planes: np.ndarray, bins: int, *, signed: bool, first_centre: float, gamma: bool = False
) -> Votes:
    """Share each pixel's gradient magnitude between the two bins nearest to its angle.

    The gradient is [-1, 0, 1] in the colour where it is strongest. Bins divide a full turn if
    `signed`, else half a turn; `first_centre` is the angle of bin 0, in bins.
    """
    count, _, height, width = planes.shape
    shape = (count, height, width)
    votes = Votes(np.empty(shape, np.uint8), np.empty(shape, np.float32), np.empty(shape, np.float32))
    per_radian = np.float32(bins / np.pi / (2 if signed else 1))
    values = np.sqrt(planes, dtype=np.float32) if gamma else planes
    _vote(
        values.reshape(count, 3, -1),
        width,
        np.float32(bins),
        per_radian,
        np.float32(first_centre),
        *(part.reshape(count, -1) for part in votes),
    )
    return votes


@kernel
def _angle(dx: np.float32, dy: np.float32) -> np.float32:
    """atan2 to 0.04 degrees, without branches so that its callers vectorise."""
    run, rise = abs(dx), abs(dy)
    ratio = min(run, rise) / (max(run, rise) + np.float32(1e-12))
    square = ratio * ratio
    angle = ratio * (
        np.float32(0.995354) + square * (np.float32(-0.288679) + square * np.float32(0.079331))
    )
    angle = _PI / np.float32(2) - angle if rise > run else angle
    angle = _PI - angle if dx < 0 else angle
    return -angle if dy < 0 else angle


@kernel
def _gradient(plane: np.ndarray, at: int, width: int) -> tuple[np.float32, np.float32, np.float32]:
    dx = np.float32(plane[np.uint64(at + 1)]) - np.float32(plane[np.uint64(at - 1)])
    dy = np.float32(plane[np.uint64(at + width)]) - np.float32(plane[np.uint64(at - width)])
    return dx * dx + dy * dy, dx, dy


@kernel
def _vote(
    planes: np.ndarray,
    width: int,
    bins: np.float32,
    per_radian: np.float32,
    first_centre: np.float32,
    lower_bins: np.ndarray,
    strengths: np.ndarray,
    next_strengths: np.ndarray,
) -> None:
    # One flat loop per image; what it computes across row ends lands on the unused border.
    for image in range(len(planes)):
        red, green, blue = planes[image, 0], planes[image, 1], planes[image, 2]
        for at in range(width + 1, len(red) - width - 1):
            best = _gradient(blue, at, width)  # on a tie blue wins, then green, as in OpenCV
            other = _gradient(green, at, width)
            best = other if other[0] > best[0] else best
            other = _gradient(red, at, width)
            energy, dx, dy = other if other[0] > best[0] else best
            position = _angle(dx, dy) * per_radian - first_centre
            lower = np.floor(position)
            magnitude = np.sqrt(energy)
            upper_share = (position - lower) * magnitude
            lower = lower + bins if lower < 0 else lower
            lower = lower + bins if lower < 0 else lower
            lower = lower - bins if lower >= bins else lower
            lower_bins[image, np.uint64(at)] = np.int32(lower)
            strengths[image, np.uint64(at)] = magnitude - upper_share
            next_strengths[image, np.uint64(at)] = upper_share
