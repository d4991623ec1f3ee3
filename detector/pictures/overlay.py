"""Boxes and scores on a picture."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detector.base.detections import Detections

BOX_COLOUR = (255, 214, 0)
_font = cache(ImageFont.load_default)


def draw_detections(pixels: np.ndarray, found: Detections) -> np.ndarray:
    """A copy of the RGB `pixels` with the boxes drawn, the best on top."""
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    line = max(2, round(max(picture.size) / 500))
    font = _font(6 * line)
    for box, score in zip(found.boxes[::-1], found.scores[::-1], strict=True):
        x0, y0, x1, y1 = (round(float(edge)) for edge in box)
        pen.rectangle((x0, y0, x1, y1), outline=BOX_COLOUR, width=line)
        text = f"{score:.2f}"
        width, height = font.getlength(text) + 2 * line, 7 * line
        left, top = max(0, min(x0, picture.width - width)), max(0, y0 - height)
        pen.rectangle((left, top, left + width, top + height), fill=BOX_COLOUR)
        pen.text((left + line, top), text, fill="black", font=font)
    return np.asarray(picture)
