"""Motion as evidence: what a fixed camera's background adds to the score of a box.

A box gains if it holds a person-shaped piece of foreground: filled along the body, and empty above
and beside it. It loses if it shows the pattern of the background, as a shadow or a bollard does.
These few weights did as well on cameras that were left out as an SVM over 48 cells did.
"""

import numpy as np

from detector.base.boxes import areas, around, centres, intersections, sizes
from detector.base.runtime.compiling import brief_kernel
from detector.detection.model.geometry import Geometry
from detector.tracking.appearance import axes_of
from detector.tracking.background import Background

CHANGED = 0.3  # A box that is unlike the background gains so much score,
# and so much more if this part of it is all foreground:
BODY = 2.0
ABOVE = -0.8  # which keeps out legs, and other parts of something taller
BESIDE = -0.25  # for each side, which keeps out a box around two people
WIDE = -2.0  # for a side on which it goes on for a body's length, which keeps out cars
MOST_GAIN = (2.0, 0.8)  # No box gains more: if the model is unsure of people, and if it is sure.
SURE_MARGIN = (0.5, 1.7)  # It is one or the other if their scores exceed the threshold by so much.
RISE = (1.7, 3.0), (0.0, 0.6)  # Between these greater margins, the threshold rises by so much.
MOST_LOSS = 0.8  # No box loses more, so that whoever stands there from the start is found.
LIKENESS = (0.4, 0.9)  # Between these correlations with the background, a gain turns into the loss.
RIVALRY = 0.5  # A box's gain falls by this share of the lead of a better box that covers it.
REACH = (1.25, 1.2)  # A person's foreground is so many times as wide and as tall as their box.

# Each part's left, top, right and bottom, from the middle of the box and in shares of its size.
_PARTS = np.array(
    [
        (-0.25, -0.44, 0.25, 0.44),  # the body
        (-0.38, -0.69, 0.38, -0.5),  # above the head
        (-0.88, -0.4, -0.5, 0.25),  # left and right, but above the ground with its shadows
        (0.5, -0.4, 0.88, 0.25),
        (-1.8, -0.3, -1.3, 0.25),  # far left and far right
        (1.3, -0.3, 1.8, 0.25),
    ]
)
_POINTS = 6  # A part is sampled at so many points across, and as many down.
_STEPS = 16  # Patterns are compared at so many steps down a box.


def most_gain(usual_margin: float) -> float:
    """Where the model is sure of most people, a weak box is seldom one of them."""
    return float(np.interp(usual_margin, SURE_MARGIN, MOST_GAIN))


def raised_by(usual_margin: float) -> float:
    """For the same reason, the threshold rises there."""
    return float(np.interp(usual_margin, *RISE))


def weigh(
    boxes: np.ndarray, background: Background, people: np.ndarray, geometry: Geometry | None
) -> tuple[np.ndarray, np.ndarray]:
    """What each box gains and loses. Foreground on known `people` counts against no neighbour."""
    scale = background.scale
    middles, axes = centres(boxes) * scale, axes_of(boxes, geometry) * scale[:, None]
    shares, likeness = np.zeros((len(boxes), len(_PARTS))), np.zeros(len(boxes))
    _sample(background.certainty, background.outside(people), middles, axes, shares)
    corners = (boxes * (*scale, *scale)).round().astype(np.int64)
    _correlate(background.thumbnail, background.expected, corners, likeness)
    body, above, near, far = shares[:, 0], shares[:, 1], shares[:, 2:4], shares[:, 4:]
    gains = CHANGED + BODY * body + ABOVE * above + BESIDE * near.sum(axis=1)
    gains += WIDE * np.minimum(near, far).max(axis=1)
    unlike = np.interp(likeness, LIKENESS, (1, 0))
    return unlike * gains.clip(0), (1 - unlike) * MOST_LOSS


def rivalry(boxes: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """How much of its gain each box forfeits, since a better one explains the same foreground."""
    shared = intersections(boxes, around(centres(boxes), sizes(boxes) * REACH))
    covered = (shared / np.minimum(areas(boxes)[:, None], areas(boxes))).clip(max=1)
    return RIVALRY * (covered * (strengths - strengths[:, None])).max(axis=1, initial=0)


@brief_kernel
def _sample(
    certainty: np.ndarray,
    free: np.ndarray,
    middles: np.ndarray,
    axes: np.ndarray,
    shares: np.ndarray,
) -> None:
    """The foreground's share of each part. Outside the body, only `free` pixels count."""
    height, width = certainty.shape
    for index, part, row, column in np.ndindex(len(middles), len(_PARTS), _POINTS, _POINTS):
        across = _PARTS[part, 0] + (_PARTS[part, 2] - _PARTS[part, 0]) * (column + 0.5) / _POINTS
        down = _PARTS[part, 1] + (_PARTS[part, 3] - _PARTS[part, 1]) * (row + 0.5) / _POINTS
        x = int(middles[index, 0] + axes[index, 0, 0] * across + axes[index, 0, 1] * down)
        y = int(middles[index, 1] + axes[index, 1, 0] * across + axes[index, 1, 1] * down)
        x, y = min(max(x, 0), width - 1), min(max(y, 0), height - 1)
        if part == 0 or free[y, x]:
            shares[index, part] += certainty[y, x] / (255 * _POINTS**2)


@brief_kernel
def _correlate(image: np.ndarray, usual: np.ndarray, boxes: np.ndarray, found: np.ndarray) -> None:
    """The correlation of the two images' gradients within each box."""
    height, width = image.shape
    for index in range(len(boxes)):
        both = first = second = 0.0
        step = max((boxes[index, 3] - boxes[index, 1]) // _STEPS, 1)
        for y in range(max(boxes[index, 1], 0), min(boxes[index, 3], height - step), step):
            for x in range(max(boxes[index, 0], 0), min(boxes[index, 2], width - step), step):
                for row, column in ((y, x + step), (y + step, x)):
                    now = float(image[row, column]) - float(image[y, x])
                    then = float(usual[row, column]) - float(usual[y, x])
                    both += now * then
                    first += now * now
                    second += then * then
        found[index] = both / np.sqrt(first * second + 1e-9)
