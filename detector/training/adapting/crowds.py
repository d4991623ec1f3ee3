"""Made-up crowds with exact labels: lone people, cut out and pasted onto the empty scene.

In a real crowd nobody knows which window is a person. Here every other window is known to be
none, so that parts of people, pairs and shadows become negatives.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from detector.base.boxes import areas, around, centres, intersections, sizes

_TRUNK = np.array([0.45, 0.6])  # A person's trunk has these shares of the box's width and height.
_SOLID = 28  # Foreground that differs by so many grey levels is opaque.
_FILLED = 0.4  # This share of a person's box must be foreground.
_SPILLS = (0.3, 1.5)  # So much foreground beside a box, over that in it, is always and never fine.
_PEOPLE = (2, 7)  # A crowd has from the first number of people to under the second.
_APART = (0.6, 1.5)  # A neighbour stands so many widths, or half heights, of a box away.
_MOST_HIDDEN = 0.45  # Who has a larger share of their box hidden is ignored.
_SIZES = 0.08  # The logs of people's sizes have this standard deviation.
_CUT = 0.3  # The frame's edge cuts this share of the crowds.


@dataclass(frozen=True, eq=False)
class Cutout:
    pixels: np.ndarray
    """(height, width, 4): colour and opacity."""
    box: np.ndarray
    spill: float
    """Its shadow, mostly."""


def cut_out(
    pixels: np.ndarray, foreground: np.ndarray, box: np.ndarray, others: np.ndarray
) -> Cutout | None:
    """The person in `box`, unless their foreground is patchy, or reaches the `others`."""
    _, labels = cv2.connectedComponents((foreground > 0).view(np.uint8))
    core = labels[_part(around(centres(box), 0.6 * sizes(box)))]
    own = np.isin(labels, core[core > 0])
    inside = own[_part(around(centres(box), sizes(box) * (1.3, 1.1)))].sum()
    touched = (own[_part(around(centres(other), sizes(other) / 2))].any() for other in others)
    if inside < _FILLED * areas(box) or any(touched):
        return None
    opacity = np.minimum(foreground * (255 / _SOLID), 255).astype(np.uint8) * own
    # Clothes may have the colour of the ground, but the trunk is never transparent.
    cv2.ellipse(
        opacity, (centres(box).tolist(), (_TRUNK * sizes(box)).tolist(), 0), 255, cv2.FILLED
    )
    # The mask is a little too large, since it comes from a blurred picture.
    opacity = cv2.blur(cv2.erode(opacity, np.ones((3, 3), np.uint8)), (3, 3))
    return Cutout(np.dstack([pixels, opacity]), box, own.sum() / inside - 1)


def lone(cutouts: Sequence[Cutout]) -> list[Cutout]:
    """Under a low sun everybody has a long shadow. More than is usual is somebody else."""
    usual = np.quantile([each.spill for each in cutouts], 0.4) if cutouts else 0
    return [each for each in cutouts if each.spill <= np.clip(usual, *_SPILLS)]


def crowd(
    empty: np.ndarray, cutouts: Sequence[Cutout], most_overlap: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The picture, the boxes of those in clear view, and the boxes of the others."""
    size = np.array(empty.shape[1::-1])
    chosen = [cutouts[at] for at in rng.integers(len(cutouts), size=rng.integers(*_PEOPLE))]
    boxes, room = np.empty((0, 4)), 1.8 - 0.8 * most_overlap  # from above, people keep apart
    for cutout in chosen:
        extent = sizes(cutout.box) * np.exp(rng.normal(0, _SIZES))
        boxes = np.vstack([boxes, around(_free_place(boxes, extent * room, size, rng), extent)])
    order, picture = np.argsort(boxes[:, 3]), empty.copy()  # from the back to the front
    for index in order:
        _paste(picture, chosen[index], boxes[index], mirrored=rng.random() < 0.5)
    boxes = boxes[order]
    is_clear = np.triu(intersections(boxes, boxes), 1).sum(axis=1) <= _MOST_HIDDEN * areas(boxes)
    if rng.random() < _CUT:
        is_clear &= _cut_by_edge(picture, boxes, rng)
    return picture, boxes[is_clear], boxes[~is_clear]


def _free_place(
    boxes: np.ndarray, extent: np.ndarray, size: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Next to somebody, but in nobody's place."""
    point = size * rng.uniform(0.4, 0.6, 2)
    unit = np.array([extent[0], max(extent[0], extent[1] / 2)])
    for _ in range(10 * bool(len(boxes))):
        angle = rng.uniform(0, 2 * np.pi)
        step = rng.uniform(*_APART) * unit * (np.cos(angle), np.sin(angle))
        point = centres(rng.choice(boxes)) + step
        if np.hypot(*((centres(boxes) - point) / unit).T).min() >= _APART[0]:
            break
    return point


def _paste(picture: np.ndarray, cutout: Cutout, box: np.ndarray, *, mirrored: bool) -> None:
    scales = sizes(box) / sizes(cutout.box) * (-1 if mirrored else 1, 1)
    warp = np.column_stack([np.diag(scales), centres(box) - scales * centres(cutout.box)])
    moved = cv2.warpAffine(cutout.pixels, warp, picture.shape[1::-1])
    opacity = moved[..., 3] / np.float32(255)
    picture[:] = cv2.blendLinear(
        np.ascontiguousarray(moved[..., :3]), picture, opacity, 1 - opacity
    )


def _cut_by_edge(picture: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Beyond a frame's edge a scan sees the last pixels again. Says who is still half in view."""
    axis, sign = rng.integers(2), rng.choice([-1, 1])
    places = sign * centres(boxes)[:, axis]
    edge = places.max() + rng.uniform(0, 0.4) * sizes(boxes)[places.argmax(), axis]
    lines = picture if axis else picture.swapaxes(0, 1)
    at = int(np.clip(sign * edge, 0, len(lines) - 1))
    lines[at::sign] = lines[at]
    return places <= edge


def _part(box: np.ndarray) -> tuple[slice, slice]:
    x0, y0, x1, y1 = box.clip(0).round().astype(int).tolist()
    return slice(y0, y1), slice(x0, x1)
