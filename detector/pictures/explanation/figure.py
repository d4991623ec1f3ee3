"""Why the detector fired, or did not: heat maps of a photo, and the evidence in its windows."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure, SubFigure

from detector.base import defaults
from detector.detection.detector import ImageLike, ModelLike, as_model
from detector.pictures import panels
from detector.pictures.explanation.evidence_figure import card_height, draw_card, draw_label_maps
from detector.pictures.explanation.explanation import Explanation, explanation_of
from detector.pictures.explanation.heat_figure import draw_photo_and_heat, photo_height
from detector.pictures.explanation.scan import Scan

_CARDS = 3  # to a row
_LEGEND = (
    "Orange speaks for the object and blue against it, compared with an average cell of this "
    "photo. The baseline is what a window of such cells adds to the bias."
)
_KERNEL_LEGEND = (
    "The kernel stage's map takes its gradient at this window as the weights. Its bar is what the "
    "score gains or loses where the kernel's opinion replaces a share of the linear one."
)


def explain(
    image: ImageLike,
    model: ModelLike = defaults.MODEL,
    *,
    box: Sequence[float] | np.ndarray | None = None,
    preset: str = defaults.PRESET,
    threshold: float | None = None,
    min_height: float | None = None,
    max_height: float | None = None,
    linear: bool = False,
) -> Figure:
    """Draw the best score at each place of a photo, and the evidence for each detection.

    Args:
        image: an image file, or a uint8 RGB or grey array.
        box: x0, y0, x1, y1 of one object. The figure then says whether it was found, or else
            why not and which options find it.

    The other arguments are those of `Detector`.
    """
    scan = Scan(as_model(model), image, preset, threshold, min_height, max_height, linear)
    return draw_explanation(explanation_of(scan, box))


def draw_explanation(explanation: Explanation) -> Figure:
    windows = list(explanation.windows.items())
    height = max((card_height(evidence) for _, evidence in windows), default=0)
    has_kernel = explanation.scan.model.stages[-1].kernel is not None
    abreast = _CARDS - has_kernel  # the kernel stage's map makes a card wider
    # Too few cards to fill a row each get one, with a map for every kind of channel.
    in_detail = explanation.target is not None or len(windows) < _CARDS
    rows = len(windows) if in_detail else math.ceil(len(windows) / abreast)
    heights = [
        0.15 + 0.3 * len(explanation.summary),
        photo_height(explanation),
        *[height] * rows,
        0.5 if has_kernel else 0.3,
    ]
    figure, (top, photo, *bands, bottom) = panels.stacked(heights)
    panels.heading(top, "\n".join(explanation.summary), 14)
    draw_photo_and_heat(photo, explanation)
    if not in_detail:
        cards = [card for band in bands for card in _split(band, [1] * abreast)]
        for card, (title, evidence) in zip(cards, windows, strict=False):
            draw_card(card, title, evidence)
    else:
        for band, (title, evidence) in zip(bands, windows, strict=True):
            if len(evidence.by_label()) == 1:  # nothing to take apart
                draw_card(_split(band, [1, 2, 1])[1], title, evidence)
                continue
            card, maps = _split(band, [1, 1.3 if has_kernel else 2])
            draw_card(card, title, evidence)
            draw_label_maps(maps, evidence)
    if windows:
        panels.footnote(bottom, f"{_LEGEND}\n{_KERNEL_LEGEND}" if has_kernel else _LEGEND)
    return figure


def _split(band: SubFigure, shares: list[float]) -> list[SubFigure]:
    return list(band.subfigures(1, len(shares), squeeze=False, width_ratios=shares)[0])
