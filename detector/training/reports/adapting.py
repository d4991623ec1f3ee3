"""A web page on how adapting to a camera went."""

import io
import math
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from detector.detection.model import Model
from detector.detection.model.geometry import Geometry
from detector.pictures.pages.rendering import image_address
from detector.pictures.weights import draw_changes
from detector.training.reports.gallery import figure_address, write_model_page
from detector.training.reports.history import Example, History

_WIDTH = 960
_ACROSS, _DOWN = 9, 7  # places at which a person may be drawn
_YELLOW, _BLACK = (255, 214, 0), (0, 0, 0)


def write_adaptation_report(
    path: str | Path,
    start: Model,
    start_name: str,
    model: Model,
    people: list[Example],
    history: History,
    names: dict[Path, str],
    scene: np.ndarray | None,
) -> None:
    """`names` says which frame each of the examples' files holds. `scene` is the empty view."""
    is_refined = model.training["adapted"]["outcome"] == "refined"
    write_model_page(
        path,
        "training/reports/adapting.html",
        model,
        names,
        start_name=start_name,
        people=people,
        history=history,
        changes=figure_address(draw_changes(start, model)) if is_refined else None,
        figures=None if scene is None or not model.geometry else _figures(scene, model.geometry),
    )


def _figures(scene: np.ndarray, geometry: Geometry) -> str:
    """The scene, with the outline and the head of a person at each of some places."""
    geometry = geometry.at(scene.shape[1::-1]) or geometry
    zoom = _WIDTH / max(scene.shape[:2])
    picture = cv2.resize(scene, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    shares = (np.indices((_ACROSS, _DOWN)).reshape(2, -1).T + 0.5) / (_ACROSS, _DOWN)
    points, drawn = shares * geometry.size, np.empty((0, 2))
    for point, lean, length, width in zip(points, *geometry.figures(points), strict=True):
        if length < geometry.shortest or (np.hypot(*(drawn - point).T) < 0.9 * length).any():
            continue
        drawn = np.vstack([drawn, point])
        body = (point * zoom).tolist(), (width * zoom, length * zoom), math.degrees(lean)
        head = zoom * (point + length / 2 * np.array([math.sin(lean), -math.cos(lean)]))
        for colour, thickness in (_BLACK, 4), (_YELLOW, 2):
            cv2.ellipse(picture, body, colour, thickness, cv2.LINE_AA)
            cv2.circle(picture, head.astype(int).tolist(), 3 + thickness, colour, -1, cv2.LINE_AA)
    encoded = io.BytesIO()
    Image.fromarray(picture).save(encoded, "JPEG", quality=88)
    return image_address("jpeg", encoded.getvalue())
