"""Train for one fixed camera, on patches of its frames in which people stand upright.

`adapt` and `train` both cut their patches here, and fine-tune by the recipe of `camera_plan`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from detector.base import defaults
from detector.base.boxes import around, centres, sizes
from detector.detection.model import Model, without_kernel
from detector.detection.model.geometry import Geometry
from detector.detection.scanning.atlas import plan_cells
from detector.io.media.images import write_image
from detector.tracking.camera_motion import Stabiliser, quantile_picture, thumbnail_of
from detector.training.dataset import Dataset, TrainingImage
from detector.training.options import TrainingOptions
from detector.training.perspective import fit_to_boxes
from detector.training.plan import Plan, make_plan

_C = 0.005  # Fine-tuning has at least this price of slack,
_BLENDS = (1.0, 0.5)  # and each stage goes this share of the way to its new weights.
_ROOM = np.array([2.2, 1.4])  # A patch is so many lengths wider and taller than a person.
_WINDOW_MARGIN = 0.2  # A person counts if so many lengths around them are in the patch.
_HEIGHTS = (0.75, 1.35)  # Negatives are between so many times as tall as a usual person.
_NEW_AREA = 96 * 40  # For a new model, a person has so many pixels.
_FEWEST_FRAMES, _FEWEST_BOXES = 5, 30  # A geometry is fitted to no fewer labelled ones.
_COMPARED, _SAME_VIEW = 15, 0.8  # Of so many frames, this share must show the view of the first.
_LOOSEST = 1.4  # If heights at one place differ by a larger factor, there is more than one floor.
_WITH_PEOPLE, _ANYWHERE = 600, 150  # Labelled frames give so many patches of each kind.
_EDGE = 2  # A box within so many pixels of the frame's edge may have been cut there.
_UPRIGHT_GIRTHS = (0.3, 0.45)  # A standing person's width over their height is in this range.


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
    def at(point: np.ndarray, geometry: Geometry, start: Model | None) -> "Patch":
        """People have the shape of the window of `start`, or else their own."""
        aspect, length = geometry.aspect, math.sqrt(_NEW_AREA / geometry.aspect)
        if start:
            aspect, length = start.object_aspect, start.stages[-1].window.object_height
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


class LabelledPatch(NamedTuple):
    name: str
    group: int
    pixels: np.ndarray
    people: np.ndarray
    ignored: np.ndarray


def find_camera(data: Dataset, options: TrainingOptions, start: Model | None) -> Geometry | None:
    """The geometry, if all the images are frames of one view, with people on one floor."""
    # Some options ask for a model of whole photos, and a cluster cannot read the patches.
    if options.window or options.kernel or options.features != "rich" or options.scheduler:
        return None
    frames, known = data.images, start.geometry if start else None
    if not (known or defaults.is_people(data.label)) or len(frames) < _FEWEST_FRAMES:
        return None
    size = frames[0].width, frames[0].height
    if any(each.is_crop or (each.width, each.height) != size for each in frames):
        return None
    boxes = np.vstack([each.objects[_are_whole(each)] for each in frames])
    if len(boxes) < _FEWEST_BOXES or (view := _common_view(frames)) is None:
        return None
    geometry = known.at(size) if known and known.fits(size, view) else None
    if geometry is None:
        geometry = fit_to_boxes(size, boxes).with_view(view)
        if start is None:
            geometry = geometry.with_own_shape()
        else:
            aspect = known.aspect if known else float(np.clip(geometry.girth, *_UPRIGHT_GIRTHS))
            geometry = replace(geometry, aspect=aspect)
    return geometry if geometry.spread <= _LOOSEST else None


def cut_patches(
    data: Dataset, geometry: Geometry, options: TrainingOptions, start: Model | None, folder: Path
) -> tuple[Dataset, Plan]:
    """Patches to train on in place of labelled frames, each in the group of its frame."""
    people = [geometry.positions(frame.objects[_are_whole(frame)]) for frame in data.images]
    chosen = places(people, None, _WITH_PEOPLE, _ANYWHERE, geometry, np.random.default_rng(0))

    def patches() -> Iterator[LabelledPatch]:
        for number, points in chosen.items():
            frame, pixels = data.images[number], data.images[number].pixels()
            ignored = np.vstack([frame.ignored, frame.objects[~_are_whole(frame)]])
            for patch in (Patch.at(point, geometry, start) for point, _ in points):
                boxes = patch.boxes(people[number]), patch.covering(ignored)
                yield LabelledPatch(frame.path.stem, frame.group, patch.cut(pixels), *boxes)

    return training_set(patches(), data, geometry, options, start, folder)


def places(
    people: Sequence[np.ndarray],
    weights: np.ndarray | None,
    with_people: int,
    anywhere: int,
    geometry: Geometry,
    rng: np.random.Generator,
) -> dict[int, list[tuple[np.ndarray, int | None]]]:
    """Where to cut each frame, given the positions of its `people`, and around which of them."""
    every = [(frame, at) for frame, own in enumerate(people) for at in range(len(own))]
    chosen: dict[int, list[tuple[np.ndarray, int | None]]] = defaultdict(list)
    chances = None if weights is None else weights / weights.sum()
    for index in rng.choice(len(every), min(with_people, len(every)), False, chances):
        frame, at = every[index]
        x, y, length = people[frame][at]  # in a scan, too, a person is seldom in the very middle
        chosen[frame].append((rng.uniform(-0.25, 0.25, 2) * length + (x, y), at))
    for point in scattered(geometry, anywhere, rng):
        chosen[int(rng.integers(len(people)))].append((point, None))
    return chosen


def scattered(geometry: Geometry, count: int, rng: np.random.Generator) -> np.ndarray:
    """Points all over the frame, as densely as a scan looks there."""
    cells = plan_cells(geometry, geometry.shortest)
    windows = np.cumsum(sizes(cells[:, :4]).prod(axis=1) / cells[:, 4:].prod(axis=1))
    chosen = cells[np.searchsorted(windows, (np.arange(count) + 0.5) / count * windows[-1]), :4]
    return rng.permutation(chosen[:, :2] + rng.random((count, 2)) * sizes(chosen))


def training_set(
    patches: Iterable[LabelledPatch],
    data: Dataset,
    geometry: Geometry,
    options: TrainingOptions,
    start: Model | None,
    folder: Path,
) -> tuple[Dataset, Plan]:
    """`data` with the patches for its images. People whom a patch's edge cuts are ignored."""
    images: list[TrainingImage] = []
    for number, (name, group, pixels, people, ignored) in enumerate(patches):
        plain, size = re.sub(r"[^\w .-]", "_", name)[-60:], (pixels.shape[1], pixels.shape[0])
        write_image(path := folder / f"{plain}, patch {number}.jpg", pixels)
        margins = np.minimum(people[:, :2], size - people[:, 2:]).min(axis=1)
        is_whole = margins >= _WINDOW_MARGIN * sizes(people)[:, 1]
        ignored = np.vstack([ignored, people[~is_whole]])
        ignored = ignored[((ignored[:, 2:] > 0) & (ignored[:, :2] < size)).all(axis=1)]
        images.append(TrainingImage(number, path, *size, group, people[is_whole], ignored))
    patch = Patch.at(np.zeros(2), geometry, start)
    data = replace(data, images=images, aspect=patch.aspect, room=(np.inf, np.inf), misshapen=[])
    low, high = (share * patch.length for share in _HEIGHTS)  # a scan meets no other negatives
    return data, replace(camera_plan(data, options, start), min_height=low, max_height=high)


def camera_plan(data: Dataset, options: TrainingOptions, start: Model | None) -> Plan:
    """A model for one camera need not suit any other, so fine-tuning goes further than usual."""
    if start is None:
        return make_plan(data, options)
    plan = make_plan(data, options, without_kernel(start))
    stages = tuple(replace(stage, c=max(stage.c, _C)) for stage in plan.stages)
    return replace(plan, stages=stages).with_blends(*_BLENDS)


def for_scanning(model: Model, geometry: Geometry) -> Model:
    """The model's own height serves pictures of another shape, so it stays within its windows'."""
    first, last = (model.stages[at].window.object_height for at in (0, -1))
    shortest = min(max(geometry.shortest, first / 4), last)
    return replace(model, geometry=geometry, object_height=float(math.ceil(shortest)))


def _are_whole(frame: TrainingImage) -> np.ndarray:
    margins = np.minimum(frame.objects[:, :2], (frame.width, frame.height) - frame.objects[:, 2:])
    return margins.min(axis=1) > _EDGE


def _common_view(frames: Sequence[TrainingImage]) -> np.ndarray | None:
    """The scene without people, if the frames show one."""
    greys = [
        thumbnail_of(cv2.transform(pixels, np.full((1, pixels.shape[2]), 1 / pixels.shape[2])))
        for pixels in (frame.pixels() for frame in frames[:: len(frames) // _COMPARED + 1])
    ]
    stabiliser = Stabiliser(greys[0])
    if np.mean([stabiliser.warp(grey) is not None for grey in greys[1:]]) < _SAME_VIEW:
        return None
    return quantile_picture(greys)
