"""Made-up observations, records, and footage of real people pasted on a made-up ground."""

from functools import cache

import cv2
import numpy as np

from detector.base.boxes import Detections
from detector.io.media.images import read_image
from detector.io.records.record import Record
from detector.tracking.appearance import LENGTH
from detector.tracking.observations import Observations, View
from tests.io.media.videos import PHOTO, make_video

SIZE = (320, 160)
_CUTOUTS = [(468, 224, 532, 340), (630, 190, 694, 306)]


def observations(time, people, shift=(0, 0), size=(1000, 500)):
    """`people` has (x, y, who, strength) for boxes 100 px tall. Each `who` has their own colour."""
    table = np.array(people, float).reshape(-1, 4)
    positions = np.column_stack([table[:, :2], np.full(len(table), 100.0)])
    colours = np.eye(LENGTH, dtype=np.float32)[table[:, 2].astype(int)]
    view, strengths = View(time, time, size, np.array([*shift, 0.0])), table[:, 3].copy()
    return Observations(view, positions, strengths, strengths, 0 * strengths, colours)


def record(frame, feet, clock=None, gap=None, source="door.mp4"):
    """At ten frames a second. `feet` maps ids to the feet of boxes 100 px tall."""
    boxes = [[x - 20, y - 100, x + 20, y] for x, y in feet.values()]
    found = Detections(np.reshape(boxes, (-1, 4)), np.ones(len(feet)), np.array(list(feet), int))
    return Record(source, frame, round(frame / 10, 3), 640, 480, found, clock, gap)


@cache
def ground():
    """Larger than a frame, so that the camera can turn."""
    noise = np.random.default_rng(0).normal(0, 1, (SIZE[1] + 80, SIZE[0] + 400))
    texture = 175 + 110 * cv2.GaussianBlur(noise, (0, 0), 3)
    return np.dstack([texture] * 3).clip(0, 255).astype(np.float32)


@cache
def _cutout(who):
    x0, y0, x1, y1 = _CUTOUTS[who]
    weights = np.zeros((y1 - y0, x1 - x0), np.float32)
    weights[5:-5, 7:-7] = 1
    return read_image(PHOTO)[y0:y1, x0:x1], cv2.blur(weights, (9, 9))[..., None]


def picture(places=(), camera=(0, 0), light=1.0, seed=0):
    """`places` has each person's x, or None. The person is about 90 px tall, with feet at 125."""
    canvas = ground().copy()
    for who, x in enumerate(places):
        if x is not None:
            pixels, weights = _cutout(who)
            left = round(x) + 100 - pixels.shape[1] // 2
            part = canvas[60 : 60 + len(pixels), left : left + pixels.shape[1]]
            part += weights * (pixels - part)
    left, top = 100 + camera[0], 40 + camera[1]
    view = canvas[top : top + SIZE[1], left : left + SIZE[0]] * light
    noise = np.random.default_rng(seed).integers(-3, 4, (*view.shape[:2], 1))
    return (view + noise).clip(0, 255).astype(np.uint8)


def crossing(frames=30):
    """Two people who swap sides, at ten frames a second."""
    return [picture([50 + 7 * n, 270 - 7 * n], seed=n) for n in range(frames)]


def make_crossing(path, frames=30):
    return make_video(path, range(0, 100 * frames, 100), pictures=crossing(frames))
