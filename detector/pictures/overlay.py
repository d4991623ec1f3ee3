"""Boxes on a picture: all of them with their scores, or one in a thumbnail."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detector.base.boxes import Detections, around, centres, sizes
from detector.io.pipeline.frame import Frame

BOX_COLOUR = (255, 214, 0)  # yellow, as RGB
_font = cache(ImageFont.load_default)
_WIDTH = 240  # of a thumbnail, in pixels
_SURROUNDINGS = 1.4  # its size over the box's: enough to see if that is a part of something larger


def draw_boxes(frame: Frame) -> np.ndarray:
    return draw_detections(frame.image, frame.detections)


def draw_detections(pixels: np.ndarray, found: Detections) -> np.ndarray:
    """A copy of the RGB `pixels` with the boxes drawn, the best on top."""
    picture = Image.fromarray(pixels)
    for box, score in zip(found.boxes[::-1], found.scores[::-1], strict=True):
        draw_box(picture, box, BOX_COLOUR, f"{score:.2f}")
    return np.asarray(picture)


def draw_box(picture: Image.Image, box: np.ndarray, colour: tuple, caption: str = "") -> None:
    """One without a caption is half as thick."""
    pen, line = ImageDraw.Draw(picture), max(2, round(max(picture.size) / 500))
    x0, y0, x1, y1 = (round(float(edge)) for edge in box.clip(0, picture.size * 2))
    pen.rectangle((x0, y0, x1, y1), outline=colour, width=line if caption else line // 2)
    if caption:
        font = _font(6 * line)
        width, height = font.getlength(caption) + 2 * line, 7 * line
        left, top = max(0, min(x0, picture.width - width)), max(0, y0 - height)
        pen.rectangle((left, top, left + width, top + height), fill=colour)
        pen.text((left + line, top), caption, fill="black", font=font)


def draw_thumbnail(pixels: np.ndarray, box: np.ndarray, aspect: float) -> Image.Image:
    """Thumbnails for one `aspect` of object have one size. What is outside the image is grey."""
    size = np.array([_WIDTH, round(_WIDTH / np.clip(aspect, 0.75, 2))])
    scale = (size / sizes(box)).min() / _SURROUNDINGS
    region = around(centres(box), size / scale)
    extent = np.ceil(sizes(region)).astype(int).tolist()  # shrinking follows, which smooths
    picture = Image.fromarray(pixels).transform(
        extent, Image.Transform.EXTENT, region.tolist(), fillcolor=(225, 225, 225)
    )
    picture = picture.resize(size.tolist())
    outline = around(size / 2, sizes(box) * scale).round().tolist()
    ImageDraw.Draw(picture).rectangle(outline, outline=BOX_COLOUR, width=3)
    return picture
