"""The one rule by which an array becomes pixels."""

import numpy as np
from PIL import Image

from detector.errors import OptionError


def as_pixels(image: object) -> np.ndarray:
    """A uint8 view of shape (height, width, 1 or 3). Alpha is dropped; other types are refused."""
    if isinstance(image, Image.Image) and image.mode not in ("L", "LA", "RGB", "RGBA"):
        raise OptionError(f"the image's mode is {image.mode}: call its convert('RGB') first")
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


def check_channels(channels: object) -> None:
    if not isinstance(channels, str) or channels not in ("rgb", "bgr"):
        raise OptionError(f"channels must be 'rgb' or 'bgr', not {channels!r}")
