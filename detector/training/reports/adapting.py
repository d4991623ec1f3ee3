"""A web page on how adapting to a camera went."""

import math
from pathlib import Path

import cv2
import numpy as np

from detector.detection.model import Model
from detector.detection.model.geometry import Geometry
from detector.pictures.pages.rendering import image_address
from detector.pictures.weights import draw_changes
from detector.training.adapting.adaptation import Adapted
from detector.training.adapting.footage import Shot
from detector.training.reports.gallery import figure_address, write_model_page
from detector.training.reports.history import Example

_SIDE = 640  # A frame is shown with so many pixels along its longer side.
_FRAMES = 4  # So many frames are shown: the fullest of each part of the footage.
_YELLOW, _BLACK = (0, 214, 255), (0, 0, 0)  # blue, green and red


def write_report(
    path: Path, start: Model, start_name: str, result: Adapted, shots: list[Shot]
) -> None:
    people, frames, labels = [], {}, result.labels
    if geometry := result.geometry:
        for shot, own in labels.items():
            for box, score in zip(geometry.boxes(own.people), own.scores.tolist(), strict=True):
                people.append(Example(shot.path, box, None if math.isnan(score) else score))
        peopled = [shot for shot, own in labels.items() if len(own.people)]
        for part in np.array_split(np.array(peopled), min(_FRAMES, len(peopled))):
            shot = max(part, key=lambda shot: len(labels[shot].people))
            points = np.vstack([labels[shot].people, labels[shot].doubtful])[:, :2]
            frames[shot.name] = _outlined(shot, points, geometry)
    names = {each.path: each.path.stem for each in result.history.hardest_negatives}
    is_refined = result.outcome == "refined"
    write_model_page(
        path,
        "training/reports/adapting.html",
        result.model,
        names | {shot.path: shot.name for shot in shots},
        footage=", ".join(dict.fromkeys(shot.source for shot in shots)),
        start_name=start_name,
        people=sorted(people, key=lambda each: -math.inf if each.score is None else each.score),
        history=result.history,
        changes=figure_address(draw_changes(start, result.model)) if is_refined else None,
        geometry=geometry,
        frames=frames,
    )


def _outlined(shot: Shot, points: np.ndarray, geometry: Geometry) -> str:
    """The frame, with the outline and the head that are expected of a person at these points."""
    zoom = _SIDE / max(shot.size)
    picture = cv2.resize(shot.read()[..., ::-1], None, None, zoom, zoom, cv2.INTER_AREA)
    for point, lean, length, width in zip(points, *geometry.figures(points), strict=True):
        body = (point * zoom).tolist(), (width * zoom, length * zoom), math.degrees(lean)
        head = zoom * (point + length / 2 * np.array([math.sin(lean), -math.cos(lean)]))
        for colour, thickness in (_BLACK, 3), (_YELLOW, 1):
            cv2.ellipse(picture, body, colour, thickness, cv2.LINE_AA)
            cv2.circle(picture, head.astype(int).tolist(), 2 + thickness, colour, -1, cv2.LINE_AA)
    return image_address("jpeg", cv2.imencode(".jpg", picture)[1].tobytes())
