"""Read a JPEG that lacks only its end marker or its last few bytes, as some cameras write it."""

import io
import re

import numpy as np
from PIL import Image

_END_MARKER = b"\xff\xd9"
_MOST_LOST = 0.02
"""Of the pixels."""
_BLOCK = 16
# The header of a progressive scan that brings one component's finest detail to its last bit.
_FINAL_SCAN = re.compile(rb"\xff\xda\x00\x08\x01(.)..\x3f[\x00\x10]", re.DOTALL)


def completed_jpeg(data: bytes) -> Image.Image | None:
    """The picture, or None if more than a corner of it is lost."""
    data = data.removesuffix(b"\xff")  # half a marker
    image = _decoded(data + _END_MARKER)
    pixels = np.atleast_3d(np.asarray(image))
    if image.info.get("progressive"):
        if len(set(_FINAL_SCAN.findall(data))) < len(image.getbands()):
            return None
        # Where the last scan breaks off, other bytes in place of the lost ones change the pixels.
        other = np.atleast_3d(np.asarray(_decoded(data + b"\x55" * 1024 + _END_MARKER)))
        return image if np.array_equal(pixels[: -2 * _BLOCK], other[: -2 * _BLOCK]) else None
    # The decoder makes the blocks that it has no data for mid-grey.
    grey = np.isin(pixels[-_BLOCK:], (127, 128)).min(axis=2)
    lost = grey.sum() if grey[-1, -1] else 0
    return None if grey[-1].all() or lost > _MOST_LOST * image.width * image.height else image


def _decoded(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    image.load()
    return image
