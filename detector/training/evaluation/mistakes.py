"""Pictures of where a detector went wrong: each image's misses and false positives."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from detector.io.labels.labelled import LabelledImage
from detector.io.media.images import read_image, write_image
from detector.pictures.overlay import draw_box
from detector.training.evaluation.matching import ImageMatch

MISSED, FALSE_POSITIVE, FOUND, IGNORED = (255, 214, 0), (255, 0, 110), (0, 200, 255), (170,) * 3
"""RGB colours that stay apart for the colour-blind too."""


def picture_paths(images: Sequence[LabelledImage], folder: str | Path) -> list[Path]:
    """Where each image's picture goes: below `folder`, as the images lie below theirs."""
    paths = [Path(os.path.normpath(image.path.absolute())) for image in images]
    root = os.path.commonpath([path.parent for path in paths])
    places = (Path(folder, path.relative_to(root)) for path in paths)
    return [p if p.suffix.lower() in (".jpg", ".png") else Path(f"{p}.jpg") for p in places]


def save_mistakes(image: LabelledImage, result: ImageMatch, path: Path) -> None:
    """The mistakes get boxes with a caption, and all else thin ones.

    An image without mistakes gets no picture, unless one of an earlier run would mislead.
    """
    wrong = result.false_positives[::-1]
    if not (len(result.missed) or len(wrong) or path.exists()):
        return
    picture = Image.fromarray(read_image(image.path))
    for box in result.ignored:
        draw_box(picture, box, IGNORED)
    for box in result.judged.boxes[result.hits]:
        draw_box(picture, box, FOUND)
    for box in result.missed:
        draw_box(picture, box, MISSED, "missed")
    for box, score in zip(wrong.boxes, wrong.scores, strict=True):
        draw_box(picture, box, FALSE_POSITIVE, f"false {score:.2f}")
    write_image(path, np.asarray(picture))
