"""Read every input once, before the long work, and describe what there is to learn from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from detector.base.boxes import areas, around, sizes
from detector.base.errors import OptionError, PedhogError
from detector.base.files.atomic import protect_inputs
from detector.detection.model import Model
from detector.io.labels.labelled import LabelledImage, LabelSet
from detector.io.labels.locating import folded
from detector.io.labels.reading import read_labels
from detector.io.media.images import read_image
from detector.io.media.inputs import image_files
from detector.training.dataset import Dataset, Runner, TrainingImage
from detector.training.evaluation.margins import estimate_fill
from detector.training.options import TrainingOptions
from detector.training.reports.history import Example

_SMALLEST = 8  # pixels: below this an object has no shape to learn
_LEAST_VISIBLE = 0.6  # the share of a box that must lie inside its image
_MISSHAPEN = 1.5  # a label so many times as wide, or as narrow, as the usual one is odd
_THUMBNAIL = 6  # the side, in pixels, at which images are compared with mirror images
_SAME = 1.0  # their root mean square difference in grey levels, if only JPEG has changed them


def load_dataset(options: TrainingOptions, start: Model | None, runner: Runner) -> Dataset:
    crops, negatives = image_files(options.pos), image_files(options.neg)
    label_sets = [
        read_labels(path, options.label, options.split, "train", images=options.images)
        for path in options.data
    ]
    protect_inputs([options.out, options.report], crops, negatives, *(x.files for x in label_sets))
    label = label_sets[0].label if label_sets else options.label or (start and start.label)
    for path, labels in zip(options.data, label_sets, strict=True):
        if folded(labels.label) != folded(label_sets[0].label):
            raise OptionError(
                f"{path} labels '{labels.label}', but {options.data[0]} labels '{label}': "
                "a model learns one class, so give it one name"
            )
    loader = _Loader(runner)
    if crops:
        loader.add_crops(crops, options, start)
    for labels in label_sets:
        loader.add_labels(labels)
    if negatives:
        loader.add_backgrounds(negatives)
    return loader.dataset(label or "object")


class _Loader:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._unreadable, self._estimated = runner, 0, ""
        self._images: list[TrainingImage] = []
        self._skipped: list[str] = []
        self._aspect: float | None = None
        self._room = np.inf, np.inf

    def add_crops(self, paths: list[Path], options: TrainingOptions, start: Model | None) -> None:
        """Without `--object-fill`, a margin is estimated. The shape of `start` need not fit."""
        fill, aspect = options.object_fill, start.object_aspect if start else options.object_aspect
        crops = self._open(paths, "Checking crops", _SMALLEST / (fill or 1))
        width_over_height = float(np.median([crop.width / crop.height for crop in crops]))
        paths = [crop.path for crop in crops]
        if fill is None and (shares := estimate_fill(paths, self._runner.workers)):
            fill = round(shares[1], 2)
            self._estimated = f"--object-fill {fill:g}"
            if aspect is None:
                aspect = round(float(np.clip(width_over_height * shares[0] / fill, 0.05, 20)), 2)
                self._estimated += f" --object-aspect {aspect:g}"
        fill, aspect = fill or 1.0, aspect or float(np.clip(width_over_height, 0.05, 20))
        if aspect * fill > 1.25 * width_over_height and not start:
            raise OptionError(
                f"with --object-aspect {aspect:g}, the object is wider than these crops"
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
        if again := _among(list(labelled), self._images):
            raise OptionError(f"{again} is in two of the data sets; give each image once")
        photos = self._open(list(labelled), "Checking images")
        photos = [self._with_labels(photo, labelled[photo.path]) for photo in photos]
        if not any(len(photo.objects) for photo in photos):
            raise PedhogError(f"no box of '{labels.label}' is usable: {self._skipped[-1]}")
        self._images += photos

    def add_backgrounds(self, paths: list[Path]) -> None:
        if shared := _among(paths, [image for image in self._images if len(image.objects)]):
            raise OptionError(f"the negatives include {shared}, which shows the object")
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

    def _open(
        self, paths: list[Path], task: str, least_height: float = _SMALLEST
    ) -> list[TrainingImage]:
        """Those of the images that decode and are large enough."""
        paths = [path.absolute() for path in paths]
        usable, thumbnails = [], []
        for path, preview in self._runner.pairs(_preview, paths, task):
            if isinstance(preview, str):
                self._skipped.append(f"{preview}; image left out")
                self._unreadable += 1
                continue
            width, height, thumbnail = preview
            if height < least_height or width < _SMALLEST:
                why = " at this --object-fill" if min(width, height) >= _SMALLEST else ""
                self._skipped.append(f"{path}: {width}×{height} is too small{why}")
            else:
                usable.append((path, width, height))
                thumbnails.append(thumbnail)
        if not usable:
            raise PedhogError(f"{self._skipped[-1]}, and no other image there is usable")
        first, groups = len(self._images), _mirror_groups(np.array(thumbnails))
        paired = (np.bincount(groups)[groups] > 1).tolist()
        return [
            TrainingImage(first + at, *file, first + int(groups[at]), has_mirror=paired[at])
            for at, file in enumerate(usable)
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


def _among(paths: list[Path], images: list[TrainingImage]) -> Path | None:
    taken = {image.path.resolve() for image in images}
    return next((path for path in paths if path.resolve() in taken), None)


def _preview(path: Path) -> tuple[int, int, np.ndarray] | str:
    """An image's width, height and thumbnail, or why it cannot be read."""
    try:
        green = Image.fromarray(read_image(path)[..., 1])
    except PedhogError as error:
        return str(error)
    return *green.size, np.asarray(green.resize((_THUMBNAIL,) * 2, Image.Resampling.BILINEAR))


def _mirror_groups(thumbnails: np.ndarray) -> np.ndarray:
    """For each image, the index of the first one among it and its mirror images."""
    count = len(thumbnails)
    mirrored = thumbnails[..., ::-1].reshape(count, -1)
    _, mirrors = KDTree(thumbnails.reshape(count, -1)).query(
        mirrored, distance_upper_bound=_SAME * _THUMBNAIL
    )
    paired = np.flatnonzero(mirrors < count)
    links = coo_array((np.ones(len(paired)), (paired, mirrors[paired])), shape=(count, count))
    _, components = connected_components(links, directed=False)
    return np.unique(components, return_index=True)[1][components]
