"""A photo with its boxes, beside each stage's best score at each place."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.patches import Rectangle
from PIL import Image

from detector.detection.model import stage_name
from detector.pictures import panels
from detector.pictures.explanation.explanation import Explanation
from detector.pictures.explanation.heat import stage_heat_maps
from detector.pictures.overlay import BOX_COLOUR

_LONGER_SIDE = 1200  # of the photo as it is shown
_DETECTION, _TARGET = (BOX_COLOUR[0] / 255, BOX_COLOUR[1] / 255, BOX_COLOUR[2] / 255), "#00E5FF"


def photo_height(explanation: Explanation) -> float:
    """In inches."""
    height, width, _ = explanation.scan.pixels.shape
    inches = panels.WIDTH / (1 + len(explanation.scan.model.stages)) * height / width
    return float(np.clip(inches, 0.8, 5.5)) + 0.9


def draw_photo_and_heat(band: SubFigure, explanation: Explanation) -> None:
    scan, stages = explanation.scan, explanation.scan.model.stages
    height, width, _ = scan.pixels.shape
    extent = (0, width, height, 0)
    picture = Image.fromarray(np.ascontiguousarray(scan.pixels))
    picture.thumbnail((_LONGER_SIDE, _LONGER_SIDE))
    photo, *maps = band.subplots(1, 1 + len(stages))
    photo.imshow(picture, extent=extent)
    photo.set_title(
        "Detections" if explanation.target is None else "Your box (dashed) and detections"
    )
    for number, box in enumerate(scan.detections.boxes[:99], 1):
        _outline(photo, box, _DETECTION, "-")
        tag = {"facecolor": _DETECTION, "linewidth": 0, "pad": 1}
        photo.text(*box[:2], str(number), va="bottom", fontsize=9, bbox=tag)

    titles = [
        "First stage: best score of the windows centred here",
        *(f"{stage_name(n).capitalize()}, where it looked" for n in range(1, len(stages))),
    ]
    if len(stages) == 1:
        titles = ["Best score of the windows centred here"]
    for axes, title, heat in zip(maps, titles, stage_heat_maps(scan), strict=True):
        axes.imshow(picture.convert("L"), extent=extent, cmap="gray", vmin=0, vmax=400)
        scores = np.r_[heat[np.isfinite(heat)], -1, 1]
        low, high = min(np.percentile(scores, 25), -1), scores.max()
        image = axes.imshow(heat, extent=extent, cmap="magma", vmin=low, vmax=high, alpha=0.8)
        panels.colour_bar(axes, image, "SVM score", ticks=7, share=0.025)
        axes.set(title=title, xticks=[], yticks=[])
    for axes in (photo, *maps):
        if explanation.target is not None:
            _outline(axes, explanation.target, _TARGET, "--")
        axes.set(xlim=extent[:2], ylim=extent[2:], anchor="N")
    photo.tick_params(labelsize=8)  # to read off a box


def _outline(
    axes: Axes, box: np.ndarray, colour: str | tuple[float, float, float], dashes: str
) -> None:
    x0, y0, x1, y1 = box
    axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, ec=colour, ls=dashes, lw=1.6))
