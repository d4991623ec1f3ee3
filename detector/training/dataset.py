"""The images that training learns from."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from detector.boxes import sizes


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


@dataclass(frozen=True, eq=False)
class Dataset:
    images: list[TrainingImage]
    label: str
    aspect: float
    """The objects' width over their height."""
    room: tuple[float, float]
    """The width and height of real pixels around an object's centre, in object heights."""
    skipped: list[str]
    """A message for each image or box that was left out."""
    unreadable: int

    @property
    def of_crops(self) -> bool:
        return self.images[0].is_crop

    @property
    def heights(self) -> np.ndarray:
        return np.concatenate([sizes(image.objects)[:, 1] for image in self.images])

    def counts(self) -> dict[str, int]:
        backgrounds = sum(image.is_background for image in self.images)
        return {
            "crops" if self.of_crops else "labelled_images": len(self.images) - backgrounds,
            "objects": len(self.heights),
            "negative_images": backgrounds,
            "skipped": len(self.skipped),
            "unreadable_images": self.unreadable,
        }
