"""Image files and arrays of any depth and transparency to upright 8-bit pixels, and back."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from detector.base.defaults import MAX_PIXELS
from detector.base.errors import OptionError, PedhogError, cause
from detector.base.files.atomic import atomic_path
from detector.base.files.folders import READABLE_ENDINGS, UNREADABLE_ENDINGS

# Named, because some of Pillow's other decoders start outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "AVIF")
_SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
_FRAMES_SAMPLED = 8  # so many frames of a 16-bit sequence decide its levels
_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS:,} pixels"

# Pillow's own limit is below ours, and can only be set for the whole process.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", f".*limit of {MAX_PIXELS} pixels", Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # of EXIF data that it passes over

_END_MARKER = b"\xff\xd9"
_MOST_LOST = 0.02  # the share of its pixels that a JPEG may lack
_BLOCK = 16  # pixels: the tallest of the blocks in which a JPEG is stored
# The header of a progressive scan that brings one component's finest detail to its last bit.
_FINAL_SCAN = re.compile(rb"\xff\xda\x00\x08\x01(.)..\x3f[\x00\x10]", re.DOTALL)

_SENSOR_BITS = (8, 10, 12, 14, 16)  # the depths that cameras have
_OUTLIERS = 1e-4  # the share of pixels at each end of the range that may be dead or stuck
_MOST_SAMPLES = 2**18  # so many of a picture's values are enough to find its range


class Levels(NamedTuple):
    """The 16-bit values that become black and white."""

    black: int
    white: int

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        table = (np.arange(2**16) - self.black) * 256 // (self.white - self.black + 1)
        return table.clip(0, 255).astype(np.uint8)[pixels]

    def suit(self, pixels: np.ndarray) -> bool:
        """Whether they would show this frame too: little is cut off, and some contrast is left."""
        sample, own = _sample(pixels), levels_for(used_range(pixels))
        inside = np.mean((sample >= self.black) & (sample <= self.white))
        return bool(inside >= 0.75 and self.white - self.black <= 16 * (own.white - own.black))


def read_image(path: str | Path, name: str = "") -> np.ndarray:
    """The pixels as (height, width, 3) uint8 RGB, upright and on white as a viewer shows them."""
    pixels, alpha = _read_pixels(Path(path), name)
    if pixels.dtype != np.uint8:
        pixels = _levels(pixels, Path(path)).apply(pixels)
    return on_white(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3), alpha)


def image_size(path: str | Path) -> tuple[int, int]:
    """Width and height of what `read_image` returns, from the header alone."""
    with _opened(path) as image:
        width, height = image.size
        if image.format == "TIFF":  # whose `size` is upright in some versions of Pillow only
            tags = image.getexif()
            width, height = tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]
        return (height, width) if _orientation(image) in _SIDEWAYS else (width, height)


def is_stored_sideways(path: str | Path) -> bool:
    """Whether the EXIF orientation swaps the width and height in the header."""
    with _opened(path) as image:
        return _orientation(image) in _SIDEWAYS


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
    with suppress(Exception):  # a viewer shows a photo with damaged EXIF data as it is stored
        # The base class keeps to the header, where PNG's own method would decode the pixels.
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    return 1


def _read_pixels(path: Path, name: str = "") -> tuple[np.ndarray, Image.Image | None]:
    """Upright, and either RGB of 8 bits, or grey or RGB of 16. Then their alpha, if any."""
    with _opened(path, name) as opened:
        is_turned = _orientation(opened) != 1
        is_deep = any(";16" in str(tile) for tile in getattr(opened, "tile", ()))
        image = _loaded(opened, path)
        if is_turned:
            with suppress(Exception):  # it turns the pixels first, then rewrites the EXIF data
                ImageOps.exif_transpose(image, in_place=True)
        alpha = alpha_of(image)
        if image.format == "BMP" and alpha and not alpha.getbbox():
            alpha = None  # its fourth byte is padding
        if image.mode.startswith(("I", "F")):
            grey = np.asarray(image)
            if image.mode == "F" or grey.min() < 0 or grey.max() > 0xFFFF:
                raise ValueError("32-bit pixels have no fixed range; save it with 8 or 16 bits")
            return grey.astype(np.uint16), alpha
        image.info.pop("transparency", None)  # or Pillow would warn that RGB has none
        pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        return _with_low_bytes(pixels, path) if is_deep else pixels, alpha


def _loaded(image: Image.Image, path: Path) -> Image.Image:
    try:
        image.load()
    except OSError as error:
        is_cut = image.format in ("JPEG", "MPO") and "truncated" in str(error)
        if not (is_cut and (whole := _completed_jpeg(path.read_bytes()))):
            raise
        return whole
    return image


def _with_low_bytes(high_bytes: np.ndarray, path: Path) -> np.ndarray:
    """Of 16-bit colour Pillow keeps the high byte, which is almost black for a 12-bit camera."""
    import cv2

    deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    return deep[..., ::-1] if deep is not None and deep.shape == high_bytes.shape else high_bytes


def _levels(pixels: np.ndarray, path: Path) -> Levels:
    """Numbered frames share their levels, so that a warm passer-by does not darken the scene."""
    own = levels_for(used_range(pixels))
    if own == (0, 2**16 - 1) or not re.search(r"\d", path.stem):
        return own
    folder, name = path.absolute().parent, re.sub(r"\d+", "0", path.name)
    with suppress(OSError):
        shared = _sequence_levels(folder, name, pixels.shape, folder.stat().st_mtime_ns)
        return shared if shared and shared.suit(pixels) else own
    return own


@lru_cache(maxsize=64)
def _sequence_levels(folder: Path, name: str, shape: tuple[int, ...], mtime: int) -> Levels | None:
    """From a few frames across the sequence. The folder's `mtime` renews the cache."""
    frames = sorted(path for path in folder.iterdir() if re.sub(r"\d+", "0", path.name) == name)
    ranges = []
    for path in frames[:: len(frames) // _FRAMES_SAMPLED + 1]:
        with suppress(PedhogError):
            if (pixels := _read_pixels(path)[0]).shape == shape and pixels.dtype == np.uint16:
                ranges.append(used_range(pixels))
    return levels_for(*ranges) if ranges else None


@contextmanager
def _opened(path: str | Path, name: str = "") -> Iterator[Image.Image]:
    """A message calls the file by its `name`, if it is given one."""
    try:
        with Path(path).open("rb") as file, Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(_TOO_LARGE)
            yield image
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        why = _why(Path(path), error)
        raise PedhogError(f"{name or path}: cannot read the image: {why}") from error


def _why(path: Path, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return _TOO_LARGE
    if not isinstance(error, UnidentifiedImageError):
        return cause(error)
    if path.suffix.lower() in UNREADABLE_ENDINGS:
        return f"{path.suffix[1:].upper()} is not supported; convert it to JPEG or PNG"
    return "it is damaged, or is not JPEG, PNG, TIFF, BMP, WebP, AVIF, GIF, PPM or PGM"


def _completed_jpeg(data: bytes) -> Image.Image | None:
    """Some cameras leave out a JPEG's last few bytes. None if more than a corner of it is lost."""
    data = data.removesuffix(b"\xff")  # half a marker
    image = Image.open(io.BytesIO(data + _END_MARKER), formats=["JPEG"])
    pixels = np.atleast_3d(np.asarray(image))
    if image.info.get("progressive"):
        if len(set(_FINAL_SCAN.findall(data))) < len(image.getbands()):
            return None
        # Where the last scan breaks off, other bytes in place of the lost ones change the pixels.
        padded = io.BytesIO(data + b"\x55" * 1024 + _END_MARKER)
        other = np.atleast_3d(np.asarray(Image.open(padded, formats=["JPEG"])))
        return image if np.array_equal(pixels[: -2 * _BLOCK], other[: -2 * _BLOCK]) else None
    # The decoder makes the blocks that it has no data for mid-grey.
    grey = np.isin(pixels[-_BLOCK:], (127, 128)).min(axis=2)
    lost = grey.sum() if grey[-1, -1] else 0
    return None if grey[-1].all() or lost > _MOST_LOST * image.width * image.height else image


def as_pixels(image: object) -> np.ndarray:
    """A uint8 view of shape (height, width, 1 or 3). Other types are refused.

    An array's fourth channel is dropped, since it is as often padding or depth as alpha.
    """
    if isinstance(image, Image.Image):
        if image.mode not in ("L", "LA", "RGB", "RGBA"):
            raise OptionError(f"the image's mode is {image.mode}: call its convert('RGBA') first")
        image = on_white(np.asarray(image.convert(image.mode.removesuffix("A"))), alpha_of(image))
    try:
        array = np.asarray(image)
    except ValueError:
        raise OptionError("the image must be a uint8 array, not rows of unequal length") from None
    if array.dtype != np.uint8:
        fix = (
            "check that it was read"
            if array.dtype == object
            else "convert it with skimage.util.img_as_ubyte, or with astype if it runs to 255"
        )
        given = type(image).__name__ if array.dtype == object else array.dtype
        raise OptionError(f"the image must be a path or a uint8 array, not {given}: {fix}")
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or not array.size:
        raise OptionError(
            f"the image's shape is {np.shape(array)}: it must be (height, width) or (height, "
            "width, channels) with 1 to 4 channels, and not empty"
        )
    return array[..., :3] if array.shape[2] >= 3 else array[..., :1]


def alpha_of(image: Image.Image) -> Image.Image | None:
    """From a channel, a palette or one transparent colour. None if the image has none of them."""
    if not image.has_transparency_data:
        return None
    if image.mode.startswith("I"):  # converting would cut its values off at 255
        return Image.fromarray(np.asarray(image) != image.info["transparency"])
    return image.convert("RGBA").getchannel("A")


def on_white(pixels: np.ndarray, alpha: Image.Image | None) -> np.ndarray:
    """What a viewer shows. The pixels under a transparent part often still hold a picture."""
    if alpha is None:
        return pixels
    image = Image.fromarray(pixels)
    return np.asarray(Image.composite(image, Image.new(image.mode, image.size, "white"), alpha))


def check_channels(channels: object) -> None:
    if not isinstance(channels, str) or channels not in ("rgb", "bgr"):
        raise OptionError(f"channels must be 'rgb' or 'bgr', not {channels!r}")


def used_range(pixels: np.ndarray) -> np.ndarray:
    return np.quantile(_sample(pixels), [_OUTLIERS, 1 - _OUTLIERS], method="nearest")


def levels_for(*ranges: np.ndarray) -> Levels:
    """A sensor's whole range, or else the narrow band in which a thermal picture lies."""
    low, high = int(np.min(ranges)), int(np.max(ranges))
    top = next(2**bits for bits in _SENSOR_BITS if high < 2**bits)
    if 4 * (high - low) >= top:
        return Levels(0, top - 1)
    # With room for something warmer to come in, and without amplifying the noise of a flat view.
    width = max(round(1.25 * (high - low)), 255)
    black = min(max((low + high - width) // 2, 0), 2**16 - 1 - width)
    return Levels(black, black + width)


def _sample(pixels: np.ndarray) -> np.ndarray:
    return pixels.reshape(-1)[:: pixels.size // _MOST_SAMPLES + 1]
