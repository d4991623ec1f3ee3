"""Image files to upright RGB arrays and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from detector.errors import PedhogError, cause
from detector.io.atomic import atomic_path


def read_image(path: str | Path) -> np.ndarray:
    """The pixels as (height, width, 3) uint8 RGB, turned upright by the EXIF orientation."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def image_size(path: str | Path) -> tuple[int, int]:
    """Width and height of what `read_image` returns, from the header alone."""
    with _opened(path) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


def write_image(path: str | Path, pixels: np.ndarray) -> None:
    with atomic_path(path) as scratch:
        Image.fromarray(pixels).save(scratch, quality=92)


@contextmanager
def _opened(path: str | Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except OSError as error:
        raise PedhogError(f"{path}: cannot read the image: {cause(error)}") from error
