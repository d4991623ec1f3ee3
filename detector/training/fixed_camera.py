"""Labelled frames of one fixed camera: its geometry, and upright patches to train on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from detector.base import defaults
from detector.detection.model import Model, without_kernel
from detector.detection.model.geometry import Geometry
from detector.tracking.camera_motion import Stabiliser, thumbnail_of
from detector.training import upright
from detector.training.dataset import Dataset, TrainingImage
from detector.training.options import TrainingOptions
from detector.training.perspective import fit_to_boxes
from detector.training.plan import Plan, make_plan

_FEWEST_FRAMES, _FEWEST_BOXES = 5, 30  # what it takes to fit a geometry
_COMPARED, _SAME_VIEW = 15, 0.8  # frames, and the share of them that must show the first's view
_LOOSEST = 1.4  # the spread of heights at one place beyond which people are not on one floor
_WITH_PEOPLE, _ANYWHERE = 600, 150  # patches to cut around people, and at random
_EDGE = 2  # pixels: a box this near the frame's edge may have been cut there
_UPRIGHT_GIRTHS = (0.3, 0.45)  # the range of a standing person's width over their height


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
    """Patches to train on in place of the frames, each in the group of its frame."""
    width, length = upright.patch_shape(geometry, start)
    rng, aspect = np.random.default_rng(0), width / length
    anywhere = np.array_split(upright.scattered(geometry, _ANYWHERE, rng), len(data.images))
    images: list[TrainingImage] = []
    for frame, points in zip(data.images, anywhere, strict=True):
        is_whole, pixels = _are_whole(frame), frame.pixels()
        people = geometry.positions(frame.objects[is_whole])
        ignored = np.vstack([frame.ignored, frame.objects[~is_whole]])
        chosen = people[rng.random(len(people)) * len(data.heights) < _WITH_PEOPLE]
        for point in (*(upright.near(person, rng) for person in chosen), *points):
            patch, number = upright.Patch.at(point, geometry, length, aspect), len(images)
            path = folder / f"{frame.path.stem}, patch {number}.jpg"
            boxes = patch.boxes(people), patch.covering(ignored)
            images.append(upright.saved(path, number, frame.group, patch.cut(pixels), *boxes))
    data = replace(data, images=images, aspect=aspect, room=(np.inf, np.inf), misshapen=[])
    plan = make_plan(data, options, start and without_kernel(start))
    return data, upright.on_patches(plan, length)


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
    return np.median(greys, axis=0).astype(np.uint8)
