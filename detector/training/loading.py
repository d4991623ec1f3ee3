"""Read every input once, before the long work, and describe what there is to learn from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.base.boxes import areas, around, sizes
from detector.base.errors import OptionError, PedhogError
from detector.base.files.folders import find_images
from detector.base.runtime.progress import Progress, tracked
from detector.base.runtime.workers import Workers
from detector.io.labels.labelled import LabelledImage, LabelSet
from detector.io.media.images import read_image
from detector.training.dataset import Dataset, TrainingImage
from detector.training.evaluation.margins import estimate_fill
from detector.training.mirrors import mirror_groups, thumbnail
from detector.training.reports.history import Example

_SMALLEST = 8  # pixels: below this an object has no shape to learn
_LEAST_VISIBLE = 0.6
_MISSHAPEN = 1.5  # times as wide, or as narrow, as the window's box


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
    _aspect: float | None = None
    _estimated: str = ""
    _room: tuple[float, float] = (np.inf, np.inf)

    def add_crops(
        self, folder: Path, fill: float | None, aspect: float | None, *, may_cut: bool = False
    ) -> None:
        """Without `fill`, a margin is estimated. With `may_cut`, `aspect` need not fit in them."""
        crops = self._open(find_images(folder), "Checking crops", _SMALLEST / (fill or 1))
        width_over_height = float(np.median([crop.width / crop.height for crop in crops]))
        if fill is None and (shares := estimate_fill([crop.path for crop in crops], self.workers)):
            fill = round(shares[1], 2)
            self._estimated = f"--object-fill {fill:g}"
            if aspect is None:
                aspect = round(float(np.clip(width_over_height * shares[0] / fill, 0.05, 20)), 2)
                self._estimated += f" --object-aspect {aspect:g}"
        fill, aspect = fill or 1.0, aspect or float(np.clip(width_over_height, 0.05, 20))
        if aspect * fill > 1.25 * width_over_height and not may_cut:
            raise OptionError(
                f"{folder}: with --object-aspect {aspect:g}, the object is wider than these crops"
            )
        for crop in crops:
            centre = np.array([[crop.width, crop.height]]) / 2
            box = around(centre, np.array([[aspect, 1]]) * fill * crop.height)
            self._images.append(replace(crop, objects=box, is_crop=True))
        self._aspect, self._room = aspect, (width_over_height / fill, 1 / fill)

    def add_labels(self, labels: LabelSet) -> None:
        self._skipped += labels.skipped
        self._unreadable += labels.unreadable
        labelled = {image.path.absolute(): image for image in labels.images}
        if again := self._among(list(labelled), self._images):
            raise OptionError(f"{again} is in two of the data sets; give each image once")
        photos = self._open(list(labelled), "Checking images")
        photos = [self._with_labels(photo, labelled[photo.path]) for photo in photos]
        if not any(len(photo.objects) for photo in photos):
            raise PedhogError(f"no box of '{labels.label}' is usable: {self._skipped[-1]}")
        self._images += photos

    def add_backgrounds(self, folder: Path) -> None:
        paths = find_images(folder)
        if shared := self._among(paths, [image for image in self._images if len(image.objects)]):
            raise OptionError(f"{folder}: the negatives include {shared}, which shows the object")
        for image in self._open(paths, "Checking negatives"):
            self._images.append(replace(image, is_background=True))

    def dataset(self, label: str) -> Dataset:
        """All that was added. Crops settle the object's shape; without them the labels do."""
        widths, heights = sizes(np.vstack([image.objects for image in self._images])).T
        aspect = self._aspect or float(np.median(widths / heights).clip(0.05, 20))
        data = Dataset(self._images, label, aspect, self._room, self._skipped, self._unreadable)
        return replace(data, estimated=self._estimated, misshapen=self._misshapen(aspect))

    def _misshapen(self, aspect: float) -> list[Example]:
        """A crop has no label but its own frame, which is compared with the other crops'."""
        found = []
        for image in self._images:
            frame = np.array([[0.0, 0, image.width, image.height]])
            usual = self._room[0] / self._room[1] if image.is_crop else aspect
            for box in frame if image.is_crop else image.objects:
                ratio = (box[2] - box[0]) / (box[3] - box[1]) / usual
                if (ratio := max(ratio, 1 / ratio)) > _MISSHAPEN:
                    found.append((ratio, image.example(box)))
        return [example for _, example in sorted(found, key=lambda pair: -pair[0])]

    @staticmethod
    def _among(paths: list[Path], images: list[TrainingImage]) -> Path | None:
        taken = {image.path.resolve() for image in images}
        return next((path for path in paths if path.resolve() in taken), None)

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
        groups = mirror_groups(np.array([preview.thumbnail for _, preview in usable]))
        paired = np.bincount(groups)[groups] > 1
        return [
            TrainingImage(
                first + index,
                path,
                preview.width,
                preview.height,
                first + int(groups[index]),
                has_mirror=bool(paired[index]),
            )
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
