"""Where a detector went wrong: each image's misses and false positives, and pictures of them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from detector.base.detections import Detections
from detector.io.labels.labelled import LabelledImage
from detector.io.media.images import read_image, write_image
from detector.training.evaluation.matching import match_image

MISSED, FALSE_POSITIVE, FOUND, IGNORED = (255, 214, 0), (255, 0, 110), (0, 200, 255), (170,) * 3
"""RGB colours that stay apart for the colour-blind too."""


@dataclass(frozen=True, eq=False)
class Mistakes:
    """One image's results at one threshold."""

    missed: np.ndarray
    """(n, 4): the labels that no detection took."""
    false_positives: Detections
    """Best first."""
    found: Detections
    ignored: np.ndarray

    def __len__(self) -> int:
        return len(self.missed) + len(self.false_positives)


def find_mistakes(
    detections: Detections,
    image: LabelledImage,
    threshold: float = -np.inf,
    *,
    aspect: float | None = None,
    ignore_below: float = 0,
) -> Mistakes:
    """The mistakes that `match` counts among the detections that score at least `threshold`."""
    result = match_image(detections[detections.scores >= threshold], image, aspect, ignore_below)
    wrong, right = result.judged[~result.hits], result.judged[result.hits]
    return Mistakes(result.labels[~result.taken], wrong, right, result.regions)


def draw_mistakes(pixels: np.ndarray, mistakes: Mistakes) -> np.ndarray:
    """A copy of the RGB `pixels`, with captioned boxes on the mistakes and thin ones elsewhere."""
    picture = np.array(pixels, order="C")
    line = max(1, round(max(picture.shape[:2]) / 800))
    for box in mistakes.ignored:
        _draw_box(picture, box, IGNORED, line)
    for box in mistakes.found.boxes:
        _draw_box(picture, box, FOUND, line)
    for box in mistakes.missed:
        _draw_box(picture, box, MISSED, 2 * line, "missed")
    wrong = mistakes.false_positives[::-1]
    for box, score in zip(wrong.boxes, wrong.scores, strict=True):
        _draw_box(picture, box, FALSE_POSITIVE, 2 * line, f"false {score:.2f}")
    return picture


def picture_paths(images: Sequence[LabelledImage], folder: str | Path) -> list[Path]:
    """Where each image's picture goes: below `folder`, as the images lie below theirs."""
    paths = [Path(os.path.normpath(image.path.absolute())) for image in images]
    root = os.path.commonpath([path.parent for path in paths])
    places = (Path(folder, path.relative_to(root)) for path in paths)
    return [p if p.suffix.lower() in (".jpg", ".png") else Path(f"{p}.jpg") for p in places]


def save_mistakes(image: LabelledImage, mistakes: Mistakes, path: Path) -> None:
    """An image without mistakes gets no picture, unless one of an earlier run would mislead."""
    if mistakes or path.exists():
        write_image(path, draw_mistakes(read_image(image.path), mistakes))


def _draw_box(
    picture: np.ndarray, box: np.ndarray, colour: tuple[int, ...], line: int, caption: str = ""
) -> None:
    height, width = picture.shape[:2]
    x0, y0, x1, y1 = box.clip(0, [width - 1, height - 1] * 2).round().astype(int).tolist()
    cv2.rectangle(picture, (x0, y0), (x1, y1), colour, line)
    if caption:
        font, scale, stroke = cv2.FONT_HERSHEY_SIMPLEX, 0.22 * line, line // 2
        (across, up), below = cv2.getTextSize(caption, font, scale, stroke)
        left, base = max(0, min(x0, width - across)), max(y0 - below, up + 1)
        cv2.rectangle(picture, (left - 1, base - up - 1), (left + across, base + below), colour, -1)
        cv2.putText(picture, caption, (left, base), font, scale, (0, 0, 0), stroke, cv2.LINE_AA)
