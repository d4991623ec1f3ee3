"""Tracks, lines, zones and running counts on a frame."""

import colorsys
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from detector.base.shapes import Line, Shapes, Size, anchors_of
from detector.counting.counter import SourceCounter
from detector.io.pipeline.frame import Frame

Colour = tuple[int, int, int]
LINE_COLOUR, ZONE_COLOUR = (255, 214, 0), (0, 220, 255)
IGNORED_COLOUR = (160, 160, 160)
_TRAIL_SECONDS = 2.0  # the last so many seconds of each path are drawn
_GOLDEN = 0.618034  # a step of hue that keeps neighbouring ids far apart


def colour_of(track: int) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(track * _GOLDEN % 1, 0.65 - 0.15 * (track % 2), 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def visible_ends(line: Line, size: Size) -> tuple[Sequence[int], Sequence[int]]:
    return cv2.clipLine((0, 0, *size), *((round(x), round(y)) for x, y in line.points))[1:]


class TrackPainter:
    """Draws one source's frames, in their order."""

    def __init__(self) -> None:
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}

    def with_counts(self, counter: SourceCounter) -> Callable[[Frame], np.ndarray]:
        """Draws a frame with the counts as they are now, even when the counter has moved on."""
        totals, present, shapes = counter.totals, counter.present, counter.shapes
        crossed = "{}: {in} in, {out} out"
        texts = [crossed.format(line.name, **totals.line(line.name)) for line in shapes.lines]
        for name in (zone.name for zone in shapes.zones):
            texts.append(f"{name}: {present[name]} now, {totals.zone(name)['visits']} so far")
        people = f"{counter.nouns[1]}: {present[None]} now, {totals.people} so far"
        return partial(self._draw, shapes, texts, people)

    def _draw(self, shapes: Shapes, texts: list[str], people: str, frame: Frame) -> np.ndarray:
        picture, found = frame.image.copy(), frame.detections
        size = picture.shape[1], picture.shape[0]
        width = max(2, round(max(size) / 500))

        def polyline(points: ArrayLike, colour: Colour, closed: bool = False) -> None:
            pixels = np.round(np.asarray(points)).astype(np.int32)
            cv2.polylines(picture, [pixels], closed, colour, width, cv2.LINE_AA)

        for area in shapes.ignored:
            polyline(area.outline, IGNORED_COLOUR, closed=True)
        for zone in shapes.zones:
            polyline(zone.outline, ZONE_COLOUR, closed=True)
        for line in shapes.lines:
            polyline(line.points, LINE_COLOUR)
            middle = np.mean(visible_ends(line, size), axis=0)
            arrow = np.array([middle, middle + np.multiply(line.inwards, max(size) / 20)])
            tail, tip = arrow.round().astype(int).tolist()
            cv2.arrowedLine(picture, tail, tip, LINE_COLOUR, width, cv2.LINE_AA, tipLength=0.35)
        ids = [] if found.ids is None else found.ids.tolist()
        self._extend_trails(frame.time or 0, ids, anchors_of(found.boxes, frame.anchor))
        boxes = found.boxes.round().astype(int).tolist()
        for track, (x0, y0, x1, y1) in zip(ids, boxes, strict=True):
            colour = colour_of(track)
            polyline(np.array(self._trails[track])[:, 1:], colour)
            cv2.rectangle(picture, (x0, y0), (x1, y1), colour, width)
            label = _label(str(track), colour, 7 * width)
            _paste(picture, label, x0 - width // 2, y0 - len(label))
        for shape, text in zip(shapes, texts, strict=True):
            label = _label(text, LINE_COLOUR if isinstance(shape, Line) else ZONE_COLOUR, 8 * width)
            x, y = max(shape.points, key=lambda point: point[1])  # people stand above it
            _paste(picture, label, round(x - label.shape[1] / 2), round(y))
        _paste(picture, _label(people, (255, 255, 255), 8 * width), 0, 0)
        return picture

    def _extend_trails(self, time: float, ids: list[int], places: np.ndarray) -> None:
        for track, (x, y) in zip(ids, places.tolist(), strict=True):
            self._trails.setdefault(track, deque()).append((time, x, y))
        for track, trail in list(self._trails.items()):
            while trail and trail[0][0] < time - _TRAIL_SECONDS:
                trail.popleft()
            if not trail:
                del self._trails[track]


@lru_cache(maxsize=256)
def _label(text: str, colour: Colour, size: int) -> np.ndarray:
    font = _font(size)
    label = Image.new("RGB", (round(font.getlength(text) + size / 2), round(1.25 * size)), colour)
    ImageDraw.Draw(label).text((size / 4, 0), text, fill="black", font=font)
    return np.asarray(label)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, because OpenCV 4's and Pillow's own lack most letters beyond ASCII."""
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def _paste(picture: np.ndarray, label: np.ndarray, x: int, y: int) -> None:
    """As near to this corner as fits."""
    label = label[: picture.shape[0], : picture.shape[1]]
    height, width = label.shape[:2]
    x, y = max(min(x, picture.shape[1] - width), 0), max(min(y, picture.shape[0] - height), 0)
    picture[y : y + height, x : x + width] = label
