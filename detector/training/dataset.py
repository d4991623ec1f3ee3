"""The images that training learns from, and the workers that go through them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from detector.base.boxes import sizes
from detector.base.runtime.progress import Progress, tracked
from detector.base.runtime.workers import Item, Result, Threads, Workers
from detector.training.pasting import Mosaic, Surroundings, read_source
from detector.training.reports.history import Example


@dataclass(frozen=True, eq=False)
class TrainingImage:
    """A crop of one object, a labelled photo, or an image without the object."""

    number: int
    """Its place in the data. It seeds the image's own random choices."""
    path: Path
    width: int
    height: int
    group: int
    """The same for an image and its mirror image, which must never be split up."""
    objects: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    ignored: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    is_crop: bool = False
    """Around a crop's object there may be others, without labels."""
    is_background: bool = False
    """It is known to hold no object at any size."""
    has_mirror: bool = False
    """Its mirror image is among the data."""
    surroundings: Surroundings | None = None
    """What the file's picture is pasted into. The size and the boxes then include the margins."""
    mosaic: Mosaic | None = None
    """The small negatives that it is made of. `path` is the first of them."""

    @property
    def is_labelled_photo(self) -> bool:
        return not (self.is_crop or self.is_background)

    @property
    def files(self) -> set[Path]:
        return self.mosaic.files if self.mosaic else {self.path}

    def pixels(self, variant: int = 0) -> np.ndarray:
        """The picture that `objects` and `ignored` refer to."""
        pixels = read_source(self.mosaic or self.path)
        return self.surroundings.around(pixels, variant) if self.surroundings else pixels

    def example(self, box: np.ndarray, score: float | None = None) -> Example:
        """A box of that picture, as it lies in the file."""
        if self.mosaic:
            return Example(*self.mosaic.locate(box), score)
        corner = self.surroundings.margins[:2] if self.surroundings else (0, 0)
        return Example(self.path, box - np.tile(corner, 2), score)

    def sides(self, mirror: bool) -> int:
        """2 if training is to add its mirror image, and else 1."""
        return 2 if mirror and not self.has_mirror else 1


@dataclass(frozen=True, eq=False)
class Dataset:
    images: list[TrainingImage]
    label: str
    aspect: float
    """The objects' width over their height."""
    room: tuple[float, float] = (np.inf, np.inf)
    """The width and height of real pixels around an object's centre, in object heights."""
    skipped: list[str] = field(default_factory=list)
    """A message for each image or box that was left out."""
    unreadable: int = 0
    set_aside: list[Example] = field(default_factory=list)
    """The labels that have become ignored regions, because no template fits them."""
    suspects: list[Example] | None = None
    """Those that stay, but look like background. None if they could not be judged."""
    unlabelled: list[Example] = field(default_factory=list)
    """The places that are ignored because the starting model is sure of an object there."""
    estimated: str = ""
    """The options that were estimated for crops with a margin, as they would be typed."""
    misshapen: list[Example] = field(default_factory=list)
    """The labels whose shape is far from `aspect`, the farthest first."""

    @property
    def has_crops(self) -> bool:
        return any(image.is_crop for image in self.images)

    @property
    def has_labelled_photos(self) -> bool:
        return any(image.is_labelled_photo for image in self.images)

    def split(self, groups: Collection[int]) -> tuple[list[TrainingImage], list[TrainingImage]]:
        """The images outside these groups, and those in them."""
        inside = [image for image in self.images if image.group in groups]
        return [image for image in self.images if image.group not in groups], inside

    def examples(self, mirror: bool) -> int:
        """The number of objects, with the mirror images that training adds."""
        return sum(len(image.objects) * image.sides(mirror) for image in self.images)

    @property
    def heights(self) -> np.ndarray:
        return np.concatenate([sizes(image.objects)[:, 1] for image in self.images])

    def counts(self) -> dict[str, int]:
        kinds = {
            "crops": sum(image.is_crop for image in self.images),
            "labelled_images": sum(image.is_labelled_photo for image in self.images),
        }
        backgrounds = (image for image in self.images if image.is_background)
        return {name: count for name, count in kinds.items() if count} | {
            "objects": len(self.heights),
            **({"set_aside": len(self.set_aside)} if self.set_aside else {}),
            "negative_images": sum(len(image.files) for image in backgrounds),
            "skipped": len(self.skipped),
            "unreadable_images": self.unreadable,
        }


@dataclass(frozen=True)
class Runner:
    """Applies a function to images on the workers, and reports the progress under a task's name."""

    workers: Workers
    progress: Progress | None = None

    @property
    def threads(self) -> Threads:
        """For work that stays on this machine."""
        return self.workers if isinstance(self.workers, Threads) else Threads(1)

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], task: str
    ) -> Iterator[Result]:
        return tracked(self.workers.map(function, items), task, len(items), self.progress)

    def pairs(
        self, function: Callable[[Item], Result], items: Sequence[Item], task: str
    ) -> Iterator[tuple[Item, Result]]:
        return zip(items, self.map(function, items, task), strict=True)
