"""Which tracks are people: those that the model is sure of, and those that move as walkers do.

Turned and stretched in every way, a car can look enough like a person for a fair score. But it goes
fast or keeps its shape, and a walker does neither.
"""

import math
from contextlib import suppress

import cv2
import numpy as np

from detector.base import defaults
from detector.detection.model import Model
from detector.detection.model.geometry import GIRTH, Geometry, uprights
from detector.training.adapting.footage import Shot
from detector.training.adapting.self_labelling import Labels, Step, steps_of

_SURE = 2.0  # A track needs no walk if half of its boxes score so much above the threshold.
_HINT = -0.5  # A walker must once have scored so near the threshold.
_STEPS = 7  # So many steps of a track show how it moves.
_FASTEST = (2.5, 1.0)  # People go fewer heights a second: sideways, and the way their head points.
_RIGID = 0.09  # A larger share of the variance in a walker's figure is new in the next shot.
_ROOM, _SIDE = 1.4, 52  # Figures are compared in a square of so many lengths, and so many pixels.
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)


def people_among(
    labels: dict[Shot, Labels], geometry: Geometry, model: Model
) -> dict[Shot, Labels]:
    """The labels, with the tracks that nothing confirms as neither people nor background."""
    every, sure, walking = Labels.joined(labels), set(), set()
    is_person = defaults.is_people(model.label)  # other things need not walk
    for walk, steps in steps_of(labels).items():
        margins = every.scores[every.walks == walk] - model.threshold
        if np.mean(margins > _SURE * is_person) > 0.5:
            sure.add(walk)
        if is_person and (margins > _HINT).any() and _walks(steps, geometry):
            walking.add(walk)
    # Among many cars, a few pass either test by chance.
    is_usual = np.isin(every.walks, [*sure | walking]).mean() > 0.5 if len(every.walks) else False
    people = sure | walking if is_usual or not is_person else sure & walking
    return {shot: own.only(np.isin(own.walks, [*people])) for shot, own in labels.items()}


def _walks(steps: list[Step], geometry: Geometry) -> bool:
    speeds, changes = [], []
    for (earlier, before), (later, after) in steps[:: len(steps) // _STEPS + 1]:
        (lean,), (length,), (width,) = geometry.figures(after[None, :2])
        height = max(length, width / GIRTH)  # the length is foreshortened
        way = (after - before)[:2] @ uprights(np.array([lean]), np.ones(1))[0] / height
        speeds.append(np.hypot(*way / _FASTEST) / (later.time - earlier.time))
        side = math.ceil(_ROOM * max(length, width))
        first = _square(cv2.cvtColor(earlier.read(), cv2.COLOR_RGB2GRAY), before, side, 1)
        second = _square(cv2.cvtColor(later.read(), cv2.COLOR_RGB2GRAY), after, side, 1)
        # The figure's own pixels, without those of its neighbours or of the ground behind it.
        moves = _square((later.foreground > 0).view(np.uint8), after, side, later.scale) > 0.8
        extent = np.array([width + 0.3 * length, 1.1 * length]) * _SIDE / side
        outline = (_SIDE / 2, _SIDE / 2), extent.tolist(), math.degrees(lean)
        own = cv2.ellipse(np.zeros(moves.shape, np.uint8), outline, 1, cv2.FILLED)
        own = cv2.multiply(own, cv2.erode(moves.view(np.uint8), np.ones((3, 3), np.uint8)))
        with suppress(cv2.error):  # they have nothing in common, as when one is hidden
            # What no shift, turn or stretch explains is a change of shape.
            warp = np.eye(2, 3, dtype=np.float32)
            fit, _ = cv2.findTransformECC(first, second, warp, cv2.MOTION_AFFINE, _ENOUGH, own, 1)
            changes.append(1 - fit**2)
    return bool(np.median(speeds) < 1 and np.median(changes or [1]) > _RIGID)


def _square(picture: np.ndarray, position: np.ndarray, side: int, scale: float) -> np.ndarray:
    """Around a position in the frame, from a picture that is smaller by `scale`."""
    size, middle = (math.ceil(side / scale),) * 2, (position[:2] / scale).tolist()
    part = cv2.getRectSubPix(picture, size, middle, patchType=cv2.CV_32F)
    how = cv2.INTER_AREA if size[0] > _SIDE else cv2.INTER_LINEAR
    return cv2.resize(part, (_SIDE, _SIDE), interpolation=how)
