"""Whether things move as walkers do: slowly, and with a changing shape. Cars do neither.

Turned and stretched in every way, a car can look enough like a person for a weak score. So a weak
score alone confirms nothing.
"""

import math
from contextlib import suppress

import cv2
import numpy as np

from detector.detection.model.geometry import GIRTH, Geometry
from detector.training.adapting import blobs as blob
from detector.training.adapting.footage import Shot
from detector.training.adapting.self_labelling import Labels, Step, steps_of

_RUNNING = 1.5  # Nobody walks so many heights a second. A car does that at 30 km/h.
_RIGID = 0.022  # A larger share of a walker's figure changes from one shot to the next.
_SIDE = 52  # Figures are compared in a square of so many pixels.
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)


def are_walking(labels: dict[Shot, Labels], geometry: Geometry) -> bool:
    def as_blob(position: np.ndarray) -> np.ndarray:
        (lean,), (length,), (width,) = geometry.figures(position[None, :2])
        return np.array([*position, lean, position[2] * width / length])

    steps = steps_of(labels)
    steps = [
        ((a, as_blob(p)), (b, as_blob(q))) for (a, p), (b, q) in steps[:: len(steps) // 60 + 1]
    ]
    return bool(steps) and _walks(steps, geometry)


def _walks(steps: list[Step], geometry: Geometry) -> bool:
    """The steps are between rows of blobs."""
    speeds, changes = [], []
    for (earlier, before), (later, after) in steps:
        _, (length,), (width,) = geometry.figures(after[None, :2])
        height = max(length, width / GIRTH)  # the length is foreshortened
        speeds.append(math.dist(before[:2], after[:2]) / height / (later.time - earlier.time))
        with suppress(cv2.error):  # they have nothing in common, as when one is hidden
            one, other = _figure(earlier, before), _figure(later, after)
            warp, whole = np.eye(2, 3, dtype=np.float32), np.ones(one.shape, np.uint8)
            # What no shift, turn or stretch explains is a change of shape.
            likeness, _ = cv2.findTransformECC(
                one, other, warp, cv2.MOTION_AFFINE, _ENOUGH, whole, 3
            )
            changes.append(1 - likeness**2)
    return bool(np.median(speeds) < _RUNNING and np.median(changes or [1]) > _RIGID)


def _figure(shot: Shot, row: np.ndarray) -> np.ndarray:
    """A blob's foreground, without that of its neighbours."""
    x, y, length, width = row[[blob.X, blob.Y, blob.LENGTH, blob.WIDTH]] / shot.scale
    side = math.ceil(1.3 * max(length, width))
    part = cv2.getRectSubPix(shot.foreground, (side, side), (x, y), patchType=cv2.CV_32F)
    outline = (
        (side / 2, side / 2),
        (width + 0.4 * length, 1.3 * length),
        math.degrees(row[blob.LEAN]),
    )
    part = cv2.multiply(part, cv2.ellipse(np.zeros_like(part), outline, 1, cv2.FILLED))
    return cv2.resize(part, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
