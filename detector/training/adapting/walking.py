"""Which tracks are people: those that the model is sure of, and those that move as walkers do.

Turned and stretched in every way, a car can look enough like a person for a weak score. But it goes
fast or keeps its shape, and a walker does neither.
"""

import math
from contextlib import suppress

import cv2
import numpy as np

from detector.base import defaults
from detector.detection.model import Model
from detector.detection.model.geometry import GIRTH, Geometry
from detector.training.adapting.footage import Shot
from detector.training.adapting.self_labelling import Labels, Step, steps_of

SURE = 1.0  # The model is sure of a box that scores so much above the threshold,
_SURE_SHARE = 0.5  # and of a track if of this share of its boxes.
_HINT = -0.5  # A walker must once have scored so near the threshold.
_STEPS = 7  # So many steps of a track show how it moves.
_RUNNING = 1.5  # Nobody walks so many heights a second. A car does that at 30 km/h.
_RIGID = 0.022  # A larger share of a walker's figure changes from one shot to the next.
_SIDE = 52  # Figures are compared in a square of so many pixels.
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)


def people_among(
    labels: dict[Shot, Labels], geometry: Geometry, model: Model
) -> dict[Shot, Labels]:
    """The labels, with the tracks that nothing confirms as neither people nor background."""
    every, sure, walking = Labels.joined(labels), [], []
    is_person = defaults.is_people(model.label)  # other things need not walk
    for walk, steps in steps_of(labels).items():
        margins = every.scores[every.walks == walk] - model.threshold
        if np.mean(margins > SURE * is_person) > _SURE_SHARE:
            sure.append(walk)
        elif is_person and (margins > _HINT).any() and _walks(steps, geometry):
            walking.append(walk)
    # Among many cars, a few pass for walkers by chance.
    is_usual = 2 * np.isin(every.walks, sure + walking).sum() > len(every.walks)
    people = sure + walking if is_usual else sure
    return {shot: own.only(np.isin(own.walks, people)) for shot, own in labels.items()}


def _walks(steps: list[Step], geometry: Geometry) -> bool:
    speeds, changes = [], []
    for (earlier, before), (later, after) in steps[:: len(steps) // _STEPS + 1]:
        _, (length,), (width,) = geometry.figures(after[None, :2])
        height = max(length, width / GIRTH)  # the length is foreshortened
        speeds.append(math.dist(before[:2], after[:2]) / height / (later.time - earlier.time))
        with suppress(cv2.error):  # they have nothing in common, as when one is hidden
            one, other = _figure(earlier, before, geometry), _figure(later, after, geometry)
            warp, whole = np.eye(2, 3, dtype=np.float32), np.ones(one.shape, np.uint8)
            # What no shift, turn or stretch explains is a change of shape.
            likeness, _ = cv2.findTransformECC(
                one, other, warp, cv2.MOTION_AFFINE, _ENOUGH, whole, 3
            )
            changes.append(1 - likeness**2)
    return bool(np.median(speeds) < _RUNNING and np.median(changes or [1]) > _RIGID)


def _figure(shot: Shot, position: np.ndarray, geometry: Geometry) -> np.ndarray:
    """The foreground of the person at this position, without that of their neighbours."""
    (lean,), (usual,), (width,) = geometry.figures(position[None, :2])
    x, y, length = position / shot.scale
    width *= length / usual
    side = math.ceil(1.3 * max(length, width))
    part = cv2.getRectSubPix(shot.foreground, (side, side), (x, y), patchType=cv2.CV_32F)
    outline = (side / 2, side / 2), (width + 0.4 * length, 1.3 * length), math.degrees(lean)
    part = cv2.multiply(part, cv2.ellipse(np.zeros_like(part), outline, 1, cv2.FILLED))
    return cv2.resize(part, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
