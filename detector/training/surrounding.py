"""Tight crops and close-ups: the windows that leave them get the surroundings of another photo.

Otherwise the SVM would learn the streaks of repeated edge pixels. It would learn the seam instead,
however faint, so most negatives get the same seam, and then it tells nothing.
"""

import math
from dataclasses import replace

import numpy as np

from detector.base.boxes import areas, around, centres, sizes
from detector.base.defaults import MAX_PIXELS
from detector.detection.scanning.pyramid import Pyramid, plane_features
from detector.training.dataset import Dataset, TrainingImage
from detector.training.options import TrainingOptions
from detector.training.pasting import Mosaic, Surroundings, backdrop_regions, paste
from detector.training.plan import Plan, StagePlan
from detector.training.pool import Samples

_OUTSIDE = 0.2  # in a close-up, more than this share of a window's area lies outside the photo
_MANY = 0.2  # the share of close-ups from which streaks are commoner than among the negatives
_AS_IT_IS = 6  # one close-up in so many keeps its streaks, which a scan of close-ups meets
_SLACK = 1.04  # a window that is so much larger than its crop can still be squeezed into it
_REACH = 1.3  # how much larger than the window its moved and scaled copies may be
_WITH_SEAM = 0.75  # the share of the negatives with a seam; the others show real surroundings
_MOSAIC_SIDE = 320  # the least, in pixels: that of a small photo
_FEWEST_MOSAICS = 20  # so that a fifth can be held out. With few crops, each repeats in its mosaic
_SEAMS = 64  # positives whose seams the negatives take
_MOST_STRETCH = 0.3  # the share of a crop's width that stretching may have added


def with_mosaics(data: Dataset, plan: Plan) -> Dataset:
    """The data with its small negatives laid into mosaics. Neighbouring files share one."""
    window = plan.stages[-1].window
    least = 2 * np.array(window.pixels()) * plan.min_height / window.object_height
    small = [x for x in data.images if x.is_background and (least > (x.width, x.height)).all()]
    if not small:
        return data
    tile = np.median([(image.width, image.height) for image in small], axis=0).astype(int)
    columns, rows = np.ceil(np.maximum(least, _MOSAIC_SIDE) / tile).astype(int).tolist()
    count = max(math.ceil(len(small) / (columns * rows)), min(len(small), _FEWEST_MOSAICS))
    rng, laid = np.random.default_rng(0), set(small)
    images = [image for image in data.images if image not in laid]
    for run in np.array_split(np.array(small), count):
        paths = rng.permutation(np.resize([image.path for image in run], rows * columns))
        mosaic = Mosaic(tuple(map(tuple, paths.reshape(rows, columns))), tuple(tile.tolist()))
        width, height = (tile * (columns, rows)).tolist()
        images.append(replace(run[0], width=width, height=height, mosaic=mosaic))
    return replace(data, images=[replace(image, number=at) for at, image in enumerate(images)])


def surrounded(data: Dataset, plan: Plan, options: TrainingOptions) -> tuple[Dataset, Plan]:
    """The data with surroundings where they lack, and the plan with the seams that these leave."""
    cramped = _tight_crops(data, plan) + _close_ups(data, plan)
    if not cramped:
        return data, plan
    rng, images = np.random.default_rng([options.seed, 3]), list(data.images)
    backdrops = [image for image in data.images if not len(image.objects)] or data.images[::-1]
    seams, is_stretched = [], not options.object_aspect and _look_stretched(data)
    for at, image in enumerate(cramped):
        frame, reach = _frame(image), _regions(image.objects, plan, _REACH)
        wanted = np.r_[-reach[:, :2].min(axis=0), reach[:, 2:].max(axis=0) - frame[2:]]
        left, top, right, bottom = margins = tuple(np.ceil(wanted).clip(0).astype(int).tolist())
        if (left + image.width + right) * (top + image.height + bottom) > MAX_PIXELS:
            continue
        other, shift = backdrops[at * len(backdrops) // len(cramped)], np.array([left, top] * 2)
        is_turned = bool(len(other.objects) or len(other.ignored))
        lost = rng.uniform(0, _MOST_STRETCH) if is_stretched and image.is_crop else 0
        narrowing, seed = round(lost * image.width / 2), int(rng.integers(2**31))
        frame[::2] += narrowing, -narrowing
        images[image.number] = replace(
            image,
            width=left + image.width + right,
            height=top + image.height + bottom,
            objects=image.objects + shift,
            ignored=image.ignored + shift,
            surroundings=Surroundings(
                other.mosaic or other.path, is_turned, margins, seed, narrowing
            ),
        )
        seams += list((frame - np.tile(centres(image.objects), 2)) / sizes(image.objects)[:, 1:])
    sample = tuple(tuple(seam.tolist()) for seam in seams[:: len(seams) // _SEAMS + 1])
    share = _WITH_SEAM * len(seams) / len(data.heights)
    return replace(data, images=images), replace(plan, seams=sample, seam_share=share)


def _tight_crops(data: Dataset, plan: Plan) -> list[TrainingImage]:
    if len(plan.stages) == 1 and not plan.is_fine_tuning:  # its window was made to fit the crops
        return []
    needed = sizes(_regions(np.array([[0.0, 0, 1, 1]]), plan))
    is_tight = (needed > _SLACK * np.array(data.room)).any()
    return [image for image in data.images if image.is_crop and is_tight]


def _look_stretched(data: Dataset) -> bool:
    """Tight crops that all have the 1:2 of Dalal and Triggs' window were resized to fit it.

    What people cut for that window is mostly narrower, by an amount that is lost.
    """
    shapes = {(image.width, image.height) for image in data.images if image.is_crop}
    return len(shapes) == 1 and data.room == (0.5, 1)


def _close_ups(data: Dataset, plan: Plan) -> list[TrainingImage]:
    """Most photos that are smaller than an object's window, if there are many."""
    found, count = [], 0
    for photo in data.images:
        if photo.is_labelled_photo:
            regions, size = _regions(photo.objects, plan), _frame(photo)[2:]
            inside = areas(regions.clip(0, np.tile(size, 2))) / areas(regions)
            fills = (sizes(regions) > size).any(axis=1)
            found += [photo] * bool(fills.any() and photo.number % _AS_IT_IS)
            count += (fills & (inside < 1 - _OUTSIDE)).sum()
    return found if count >= _MANY * len(data.heights) else []


def _frame(image: TrainingImage) -> np.ndarray:
    return np.array([0, 0, image.width, image.height])


def _regions(objects: np.ndarray, plan: Plan, factor: float = 1) -> np.ndarray:
    """All that the stages read around each object."""
    each = [sizes(stage.window.regions(objects, stage.context)) for stage in plan.stages]
    return around(centres(objects), factor * np.max(each, axis=0))


class Seamer:
    """Gives the negatives of one image the seams that the positives have."""

    def __init__(
        self, image: TrainingImage, pyramid: Pyramid, plan: Plan, rng: np.random.Generator
    ) -> None:
        self._pyramid, self._plan, self._rng = pyramid, plan, rng
        other = image.surroundings
        self._backdrop = plan.pyramid(other.photo()) if other else pyramid

    def __call__(self, negatives: Samples, stage: StagePlan) -> Samples:
        """Changes their vectors in place, and returns them."""
        if not self._plan.seams:
            return negatives
        rng, window, backdrop = self._rng, stage.window, self._backdrop
        rows = np.flatnonzero(rng.random(len(negatives)) < self._plan.seam_share)
        if len(rows):
            size = window.pixels(stage.context)
            planes = self._pyramid.cut(window.regions(negatives.boxes[rows], stage.context), *size)
            behind = backdrop_regions((backdrop.width, backdrop.height), size, len(rows), rng)
            canvases = backdrop.cut(behind, *size)
            pictures, targets = (each.transpose(0, 2, 3, 1) for each in (planes, canvases))
            for index, (x0, y0, x1, y1) in enumerate(self._frames(stage, len(rows)).tolist()):
                paste(pictures[index, y0:y1, x0:x1], targets[index], x0, y0)
            features = plane_features(window, canvases, stage.context)
            negatives.vectors[rows] = features.reshape(len(rows), -1)
        return negatives

    def _frames(self, stage: StagePlan, count: int) -> np.ndarray:
        """Seams in the window's pixels, moved and scaled as those of the positives are."""
        rng, (shift, scale) = self._rng, stage.jitter or (0, 0)
        frames = rng.choice(np.array(self._plan.seams), count)
        frames *= np.exp(rng.uniform(-scale, scale, (count, 1)))
        frames += np.tile(rng.uniform(-shift, shift, (count, 2)), 2)
        size = np.tile(stage.window.pixels(stage.context), 2)
        frames = (frames * stage.window.object_height + size / 2).round().astype(int)
        frames[:, :2] = frames[:, :2].clip(0, size[:2] - 1)
        frames[:, 2:] = frames[:, 2:].clip(frames[:, :2] + 1, size[2:])
        return frames
