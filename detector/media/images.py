"""Image files to upright RGB arrays and back."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from detector.defaults import MAX_PIXELS
from detector.errors import PedhogError, cause
from detector.files.atomic import atomic_path
from detector.files.folders import READABLE_ENDINGS, UNREADABLE_ENDINGS

# Named, because some of Pillow's other decoders start outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS:,} pixels"

# Pillow's own limit is below ours, and can only be set for the whole process.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", f".*limit of {MAX_PIXELS} pixels", Image.DecompressionBombWarning)


def read_image(path: str | Path) -> np.ndarray:
    """The pixels as (height, width, 3) uint8 RGB, turned upright by the EXIF orientation."""
    with _opened(path) as image:
        # Pillow turns a TIFF upright itself.
        turn = None if image.format == "TIFF" else _TURNS.get(_orientation(image))
        return _rgb(image if turn is None else image.transpose(turn))


def image_size(path: str | Path) -> tuple[int, int]:
    """Width and height of what `read_image` returns, from the header alone."""
    with _opened(path) as image:
        width, height = image.size
        if image.format == "TIFF":  # whose `size` is upright in some versions of Pillow only
            tags = image.getexif()
            width, height = tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]
        return (height, width) if _orientation(image) in (5, 6, 7, 8) else (width, height)


def is_stored_sideways(path: str | Path) -> bool:
    """Whether the EXIF orientation swaps the width and height in the header."""
    with _opened(path) as image:
        return _orientation(image) in (5, 6, 7, 8)


def write_image(path: str | Path, pixels: np.ndarray) -> None:
    """Write the type of image that the ending names."""
    if Path(path).suffix.lower() not in READABLE_ENDINGS:
        raise PedhogError(f"{path}: cannot write this type of image; use .jpg or .png")
    # Encoded in memory, because Pillow does not notice a full disk when it writes a JPEG itself.
    encoded, kind = io.BytesIO(), Image.registered_extensions()[Path(path).suffix.lower()]
    with atomic_path(path) as scratch:
        Image.fromarray(pixels).save(encoded, kind, quality=92)
        scratch.write_bytes(encoded.getbuffer())


def _orientation(image: Image.Image) -> int:
    # The base class keeps to the header, where PNG's own method would decode the pixels.
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)


def _rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        grey = np.asarray(image)
        if image.mode == "F" or grey.min() < 0 or grey.max() > 0xFFFF:
            raise ValueError("32-bit pixels have no fixed range; save it with 8 or 16 bits")
        image = Image.fromarray((grey >> 8).astype(np.uint8))
    image.info.pop("transparency", None)  # alpha is dropped, and Pillow would warn of that
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


@contextmanager
def _opened(path: str | Path) -> Iterator[Image.Image]:
    try:
        with Path(path).open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(_TOO_LARGE)
            yield image
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        raise PedhogError(f"{path}: cannot read the image: {_why(Path(path), error)}") from error


def _why(path: Path, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return _TOO_LARGE
    if not isinstance(error, UnidentifiedImageError):
        return cause(error)
    if path.suffix.lower() in UNREADABLE_ENDINGS:
        return f"{path.suffix[1:].upper()} is not supported; convert it to JPEG or PNG"
    return "it is damaged, or is not JPEG, PNG, TIFF, BMP, WebP, GIF, PPM or PGM"
