"""A small picture of one box and what is around it."""

import numpy as np
from PIL import Image, ImageDraw

from detector.base.boxes import around, centres, sizes
from detector.pictures.overlay import BOX_COLOUR

_WIDTH = 240
_SURROUNDINGS = 1.4  # enough to see whether the box is on a part of something larger


def draw_thumbnail(pixels: np.ndarray, box: np.ndarray, aspect: float) -> Image.Image:
    """Thumbnails for one `aspect` of object have one size. What is outside the image is grey."""
    size = np.array([_WIDTH, round(_WIDTH / np.clip(aspect, 0.75, 2))])
    scale = (size / sizes(box)).min() / _SURROUNDINGS
    corner = centres(box) - size / scale / 2
    region = np.r_[corner, corner + size / scale]
    seen = region.clip(0, [pixels.shape[1], pixels.shape[0]] * 2)
    x0, y0, x1, y1 = ((seen - np.tile(corner, 2)) * scale).round().astype(int).tolist()
    picture = Image.new("RGB", tuple(size.tolist()), (225, 225, 225))
    if x0 < x1 and y0 < y1:
        part = Image.fromarray(pixels).resize((x1 - x0, y1 - y0), box=tuple(seen.tolist()))
        picture.paste(part, (x0, y0))
    outline = around(size / 2, sizes(box) * scale).round().tolist()
    ImageDraw.Draw(picture).rectangle(outline, outline=BOX_COLOUR, width=3)
    return picture
