"""Patches of a fixed camera's frames in which people stand upright, to train on as on photos."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.detection.model import Model
from detector.detection.model.geometry import Geometry
from detector.detection.scanning.atlas import plan_cells
from detector.io.media.images import write_image
from detector.training.dataset import TrainingImage
from detector.training.plan import Plan

_ROOM = np.array([2.2, 1.4])  # a patch's width and height beside one person, in person lengths
_WINDOW_MARGIN = 0.2  # the lengths around a person that must be in a patch for them to count
_HEIGHTS = (0.75, 1.35)  # the range of the negatives' heights, in lengths
_NEW_AREA = 96 * 40  # pixels of a person, for a new model
_C, _BLENDS = 0.005, (1.0, 0.8)  # in fine-tuning, the least price of slack, and each stage's blend


@dataclass(frozen=True, eq=False)
class Patch:
    """The surroundings of one place, as a scan sees them."""

    middle: np.ndarray
    turn: np.ndarray
    """What turns a step in the patch into one in the frame."""
    length: float
    """Of a usual person in the patch, in pixels."""
    aspect: float

    @staticmethod
    def at(point: np.ndarray, geometry: Geometry, length: float, aspect: float) -> "Patch":
        usual = geometry.figures(point[None]).lengths.clip(geometry.shortest)[0]
        return Patch(point, geometry.uprights(point[None])[0] * usual / length, length, aspect)

    @property
    def size(self) -> np.ndarray:
        return np.round(np.add(_ROOM, (self.aspect, 1)) * self.length).astype(int)

    def cut(self, picture: np.ndarray, scale: float = 1.0) -> np.ndarray:
        """From a frame, or from a copy of it that is smaller by `scale`."""
        turn = self.turn / scale
        while abs(np.linalg.det(turn)) >= 4:
            picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            turn, scale = turn / 2, 2 * scale
        first = self.middle / scale - turn @ (self.size - 1) / 2 - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warp, size = np.column_stack([turn, first]), self.size.tolist()
        return cv2.warpAffine(picture, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def boxes(self, positions: np.ndarray) -> np.ndarray:
        """Of the people at these positions in the frame."""
        heights = positions[:, 2:] / np.linalg.norm(self.turn[:, 1])
        return around(self._points(positions[:, :2]), heights * (self.aspect, 1))

    def covering(self, boxes: np.ndarray) -> np.ndarray:
        """The box around each box of the frame."""
        extents = sizes(boxes) @ np.abs(np.linalg.inv(self.turn)).T
        return around(self._points(centres(boxes)), extents)

    def _points(self, points: np.ndarray) -> np.ndarray:
        return (points - self.middle) @ np.linalg.inv(self.turn).T + self.size / 2


def saved(
    path: Path, number: int, group: int, pixels: np.ndarray, people: np.ndarray, ignored: np.ndarray
) -> TrainingImage:
    """A patch as an image to train on. People whom its edge cuts are ignored."""
    write_image(path, pixels)
    height, width = pixels.shape[:2]
    margins = np.minimum(people[:, :2], (width, height) - people[:, 2:]).min(axis=1)
    is_whole = margins >= _WINDOW_MARGIN * sizes(people)[:, 1]
    ignored = np.vstack([ignored, people[~is_whole]])
    ignored = ignored[((ignored[:, 2:] > 0) & (ignored[:, :2] < (width, height))).all(axis=1)]
    return TrainingImage(number, path, width, height, group, people[is_whole], ignored)


def near(position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The middle of a patch that holds this person, who is seldom in the middle of a cell."""
    return position[:2] + rng.uniform(-0.25, 0.25, 2) * position[2]


def scattered(geometry: Geometry, count: int, rng: np.random.Generator) -> np.ndarray:
    """Points all over the frame, as densely as a scan looks there."""
    cells = plan_cells(geometry, geometry.shortest)
    windows = np.cumsum(sizes(cells[:, :4]).prod(axis=1) / cells[:, 4:].prod(axis=1))
    chosen = cells[np.searchsorted(windows, (np.arange(count) + 0.5) / count * windows[-1]), :4]
    return rng.permutation(chosen[:, :2] + rng.random((count, 2)) * sizes(chosen))


def patch_shape(geometry: Geometry, start: Model | None) -> tuple[float, float]:
    """A person's width and height in a patch: as in the window of `start`, or their own shape."""
    if start:
        return start.stages[-1].window.object_width, start.stages[-1].window.object_height
    height = math.sqrt(_NEW_AREA / geometry.aspect)
    return height * geometry.aspect, height


def on_patches(plan: Plan, length: float) -> Plan:
    """Only the heights that a scan meets are negatives.

    A model for one camera need not suit any other, so fine-tuning goes much further than usual.
    """
    if plan.is_fine_tuning:
        stages = tuple(replace(stage, c=max(stage.c, _C)) for stage in plan.stages)
        plan = replace(plan, stages=stages).with_blends(*_BLENDS)
    return replace(plan, min_height=_HEIGHTS[0] * length, max_height=_HEIGHTS[1] * length)


def for_scanning(model: Model, geometry: Geometry) -> Model:
    """The model's own height serves pictures of another shape, so it stays within its windows'."""
    first, last = (model.stages[at].window.object_height for at in (0, -1))
    shortest = min(max(geometry.shortest, first / 4), last)
    return replace(model, geometry=geometry, object_height=float(math.ceil(shortest)))
