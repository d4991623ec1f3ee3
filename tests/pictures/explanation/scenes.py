"""Small models that find rings, and pictures of rings."""

import numpy as np
from PIL import Image, ImageDraw

from detector.detection.features.extractor import Extractor
from detector.detection.model import Model, Stage, Window
from detector.detection.options import SearchOptions
from detector.detection.scanning.pyramid import Pyramid, cut_features
from detector.pictures.explanation.scan import Scan

HEIGHT = 64
RICH = ("fhog", "colour-far", "texture")


def ring(x, y, height=HEIGHT):
    """The box of a ring, from its centre."""
    return np.array([x - height / 4, y - height / 2, x + height / 4, y + height / 2])


def scene(*rings, broken=(), gap=60, size=(240, 200)):
    """Dark rings on faint noise. The broken ones lack a piece, and so score less."""
    noise = np.random.default_rng(0).integers(176, 184, (size[1], size[0], 3), np.uint8)
    picture = Image.fromarray(noise)
    pen = ImageDraw.Draw(picture)
    for box, degrees in [*((box, 360) for box in rings), *((box, 360 - gap) for box in broken)]:
        pen.arc(tuple(box), 0, degrees, (60, 20, 20), round((box[3] - box[1]) / 16))
    return np.asarray(picture)


def ring_stage(names, cell=8, object_height=HEIGHT, best=1.5):
    """Scores `best` on a ring, and 3 less on the background."""
    rows, columns = object_height // cell + 1, object_height // cell // 2 + 1
    window = Window(Extractor(names, cell), rows, columns, object_height / 2, object_height)
    boxes = np.array([ring(60, 100), ring(170, 100)])
    present, absent = cut_features(window, Pyramid(scene(boxes[0])), boxes, 1)
    difference = present - absent
    weights = 3 * difference / (difference**2).sum()
    bias = best - float((weights * present).sum())
    return Stage(window, weights, bias, np.zeros((3, *window.shape), np.float32), np.zeros(3))


def ring_model(kind, first_best=1.5):
    if kind == "two stages":
        stages = ring_stage(("fhog",), 4, 32, first_best), ring_stage(RICH)
    else:
        stages = (ring_stage(RICH if kind == "rich" else (kind,)),)
    return Model(stages, threshold=0.3, object_height=HEIGHT, label="ring")


KINDS = ("dalal", "rich", "two stages")


def scan_of(model, image, preset="balanced", threshold=None, **options):
    return Scan(image, SearchOptions(model=model, preset=preset, threshold=threshold, **options))
