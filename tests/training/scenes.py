"""Small pictures of a drawn figure among clutter, as labelled photos and as crops."""

import json

import numpy as np
from PIL import Image, ImageDraw

import detector
from detector.base.boxes import around, centres, ious
from detector.base.runtime.workers import Threads
from detector.io.media.images import write_image
from detector.training.dataset import Runner
from detector.training.loading import load_dataset
from detector.training.options import TrainingOptions

ASPECT = 0.5
RUNNER = Runner(Threads(1))


def background(rng, size=(160, 128)):
    colours = rng.integers(70, 220, (5, 6, 3), np.uint8)
    picture = Image.fromarray(colours).resize(size, Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)
    for _ in range(size[0] * size[1] // 1500):
        corner = rng.random(2) * size - 10
        draw = (pen.ellipse, pen.rectangle, pen.line)[rng.integers(3)]
        draw([*corner, *corner + rng.uniform(5, 40, 2)], tuple(rng.integers(0, 256, 3).tolist()))
    return picture


def scene(rng, size=(160, 128), height=None, behind=None):
    """A picture of one figure with a head, a body and two legs, and its box."""
    picture, height = behind or background(rng, size), height or rng.uniform(44, 64)
    extent = np.array([ASPECT, 1]) * height
    corner = rng.uniform(0.35 * height, size - extent - 0.35 * height)
    pen, colour = ImageDraw.Draw(picture), tuple(rng.integers(0, 50, 3).tolist())

    def at(*shares):
        return (corner + extent * np.reshape(shares, (-1, 2))).ravel().tolist()

    pen.ellipse(at(0.22, 0, 0.78, 0.28), colour)
    pen.rectangle(at(0.05, 0.3, 0.95, 0.55), colour)
    pen.polygon(at(0.3, 0.55, 0, 1, 0.25, 1, 0.5, 0.65, 0.75, 1, 1, 1, 0.7, 0.55), colour)
    return picture, np.r_[corner, corner + extent]


def labelled(folder, count=6, extra_boxes=()):
    """A COCO file of `count` photos. The extra boxes, as x, y, width, height, go in the first."""
    rng, images, boxes = np.random.default_rng(1), [], [(0, box) for box in extra_boxes]
    for number in range(count):
        picture, box = scene(rng)
        write_image(folder / f"{number}.png", np.asarray(picture))
        images.append({"id": number, "file_name": f"{number}.png"})
        boxes.append((number, [*box[:2], *box[2:] - box[:2]]))
    labels = [{"image_id": number, "category_id": 1, "bbox": box} for number, box in boxes]
    document = {"images": images, "annotations": labels}
    path = folder / "labels.json"
    path.write_text(json.dumps(document | {"categories": [{"id": 1, "name": "figure"}]}))
    return path


def crops(folder, count=8, size=(48, 80), fill=0.6, ending=".png"):
    rng = np.random.default_rng([2, *size])
    for number in range(count):
        picture, box = scene(rng, height=60)
        region = around(centres(box), np.array(size) / size[1] * 60 / fill)
        crop = picture.resize(size, box=tuple(region.tolist()))
        write_image(folder / f"{number}{ending}", np.asarray(crop))
    return folder


def negatives(folder, count=6, size=(200, 160)):
    rng = np.random.default_rng(3)
    for number in range(count):
        write_image(folder / f"{number}.png", np.asarray(background(rng, size)))
    return folder


def loaded(**keywords):
    """The data that these options of training name, and the options."""
    options = TrainingOptions(**keywords)
    return load_dataset(options, None, RUNNER), options


def share_found(model):
    """In how many whole, unseen photos the best detection is the figure."""
    rng, hits = np.random.default_rng(4), []
    finder = detector.Detector(model, threshold=-0.5, min_height=48, threads=1)
    for height in np.linspace(52, 80, 10):
        picture, box = scene(rng, (200, 160), height)
        best = finder.detect(np.asarray(picture)).boxes[:1]
        hits.append((ious(best, box[None]) > 0.5).any())
    return np.mean(hits)
