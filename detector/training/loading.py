"""Read every input once, before the long work, and describe what there is to learn from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.boxes import areas, around, sizes
from detector.errors import OptionError, PedhogError
from detector.files.folders import find_images
from detector.labels.labelled import LabelledImage, LabelSet
from detector.media.images import read_image
from detector.runtime.progress import Progress, tracked
from detector.runtime.workers import Workers
from detector.training.dataset import Dataset, TrainingImage
from detector.training.mirrors import mirror_groups, thumbnail

_SMALLEST = 8  # pixels: below this an object has no shape to learn
_LEAST_VISIBLE = 0.6


class _Preview(NamedTuple):
    width: int
    height: int
    thumbnail: np.ndarray


@dataclass
class DatasetLoader:
    workers: Workers
    progress: Progress | None
    _images: list[TrainingImage] = field(default_factory=list)
    _skipped: list[str] = field(default_factory=list)
    _unreadable: int = 0

    def of_crops(
        self, pos: Path, neg: Path, fill: float, aspect: float | None, label: str
    ) -> Dataset:
        crop_paths, negative_paths = find_images(pos), find_images(neg)
        crops = self._open(crop_paths, "Checking crops", _SMALLEST / fill)
        width_over_height = float(np.median([crop.width / crop.height for crop in crops]))
        aspect = aspect or float(np.clip(width_over_height, 0.05, 20))
        if aspect * fill > 1.25 * width_over_height:
            raise OptionError(
                f"{pos}: with --object-aspect {aspect:g}, the object is wider than these crops"
            )
        for crop in crops:
            centre = np.array([[crop.width, crop.height]]) / 2
            box = around(centre, np.array([[aspect, 1]]) * fill * crop.height)
            self._images.append(replace(crop, objects=box, is_crop=True))
        self._add_backgrounds(neg, negative_paths)
        return self._data(label, aspect, (width_over_height / fill, 1 / fill))

    def of_labels(self, labels: LabelSet, neg: Path | None) -> Dataset:
        negative_paths = find_images(neg) if neg else []
        self._skipped += labels.skipped
        self._unreadable += labels.unreadable
        images = {image.path.absolute(): image for image in labels.images}
        for photo in self._open(list(images), "Checking images"):
            self._images.append(self._with_labels(photo, images[photo.path]))
        widths, heights = sizes(np.vstack([image.objects for image in self._images])).T
        if not len(heights):
            raise PedhogError(f"no box of '{labels.label}' is usable: {self._skipped[-1]}")
        if neg:
            self._add_backgrounds(neg, negative_paths)
        aspect = float(np.median(widths / heights).clip(0.05, 20))
        return self._data(labels.label, aspect, (np.inf, np.inf))

    def _data(self, label: str, aspect: float, room: tuple[float, float]) -> Dataset:
        return Dataset(self._images, label, aspect, room, self._skipped, self._unreadable)

    def _add_backgrounds(self, folder: Path, paths: list[Path]) -> None:
        taken = {image.path.resolve() for image in self._images if len(image.objects)}
        if shared := next((path for path in paths if path.resolve() in taken), None):
            raise OptionError(f"{folder}: the negatives include {shared}, which shows the object")
        for image in self._open(paths, "Checking negatives"):
            self._images.append(replace(image, is_background=True))

    def _open(
        self, paths: list[Path], task: str, least_height: float = _SMALLEST
    ) -> list[TrainingImage]:
        """Those of the images that decode and are large enough."""
        paths = [path.absolute() for path in paths]
        previews = tracked(self.workers.map(_preview, paths), task, len(paths), self.progress)
        usable = []
        for path, preview in zip(paths, previews, strict=True):
            if isinstance(preview, str):
                self._skipped.append(f"{preview}; image left out")
                self._unreadable += 1
            elif preview.height < least_height or preview.width < _SMALLEST:
                why = (
                    " at this --object-fill"
                    if min(preview.width, preview.height) >= _SMALLEST
                    else ""
                )
                self._skipped.append(f"{path}: {preview.width}×{preview.height} is too small{why}")
            else:
                usable.append((path, preview))
        if not usable:
            raise PedhogError(f"{self._skipped[-1]}, and no other image there is usable")
        first = len(self._images)
        groups = first + mirror_groups(np.array([preview.thumbnail for _, preview in usable]))
        return [
            TrainingImage(first + index, path, preview.width, preview.height, int(groups[index]))
            for index, (path, preview) in enumerate(usable)
        ]

    def _with_labels(self, photo: TrainingImage, labels: LabelledImage) -> TrainingImage:
        """A box that cannot serve as a positive is no negative either."""
        boxes = labels.boxes
        visible = areas(boxes.clip(0, [photo.width, photo.height] * 2)) / areas(boxes)
        tiny = sizes(boxes).max(axis=1) < _SMALLEST
        unusable = tiny | (visible < _LEAST_VISIBLE)
        for box, is_tiny in zip(boxes[unusable], tiny[unusable], strict=True):
            fault = f"it is under {_SMALLEST} px" if is_tiny else "too much is outside the image"
            corners = ", ".join(f"{edge:.0f}" for edge in box)
            self._skipped.append(f"{photo.path}: box {corners} left out: {fault}")
        ignored = np.vstack([labels.ignored, boxes[unusable]])
        return replace(photo, objects=boxes[~unusable], ignored=ignored)


def _preview(path: Path) -> _Preview | str:
    try:
        pixels = read_image(path)
    except PedhogError as error:
        return str(error)
    return _Preview(pixels.shape[1], pixels.shape[0], thumbnail(pixels))
