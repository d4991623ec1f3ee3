"""The one rule by which an array becomes pixels."""

import numpy as np
from PIL import Image

from detector.base.errors import OptionError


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
