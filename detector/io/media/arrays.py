"""How any array becomes 8-bit pixels: its shape, its transparency and its depth."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from detector.base.errors import OptionError

_SENSOR_BITS = (8, 10, 12, 14, 16)  # the depths that cameras have
_OUTLIERS = 1e-4  # the share of pixels at each end of the range that may be dead or stuck
_MOST_SAMPLES = 2**18  # so many of a picture's values are enough to find its range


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
