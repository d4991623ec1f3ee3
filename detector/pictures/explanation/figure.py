"""Why the detector fired, or did not: heat maps of a photo, and the evidence in its windows."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle
from numpy import ndarray
from PIL import Image

from detector.base.options import with_keywords
from detector.detection.detector import ImageLike
from detector.detection.options import SearchOptions
from detector.pictures import panels
from detector.pictures.explanation.explanation import Explanation, explanation_of
from detector.pictures.explanation.scan import Evidence, Scan
from detector.pictures.overlay import BOX_COLOUR
from detector.pictures.panels import AGAINST, FOR

_CARDS = 3  # to a row
_LEGEND = (
    "Orange speaks for the object and blue against it, compared with an average cell of this "
    "photo. The baseline is what a window of such cells adds to the bias."
)
_KERNEL_LEGEND = (
    "The kernel stage's map takes its gradient at this window as the weights. Its bar is what the "
    "score gains or loses where the kernel's opinion replaces a share of the linear one."
)
_LONGER_SIDE = 1200  # of the photo as it is shown, in pixels
_DETECTION, _TARGET = f"#{bytes(BOX_COLOUR).hex()}", "#00E5FF"
_SHADES = LinearSegmentedColormap.from_list(
    "evidence", ["#003A66", AGAINST, "white", FOR, "#7A2A00"]
)
_PANEL_WIDTH = 1.15  # inches


@with_keywords(positional="model", without=["threads"])
def explain(
    image: ImageLike, *, box: Sequence[float] | ndarray | None = None, options: SearchOptions
) -> Figure:
    """Draw the best score at each place of a photo, and the evidence for each detection.

    Args:
        image: an image file, or a uint8 RGB or grey array.
        box: x0, y0, x1, y1 of one object. The figure then says whether it was found, or else
            why not and which options find it.

    The other arguments are those of `Detector`.
    """
    return draw_explanation(explanation_of(Scan(image, options), box))


def draw_explanation(explanation: Explanation) -> Figure:
    windows = list(explanation.windows.items())
    shapes = [each.stage.window.height / each.stage.window.width for _, each in windows]
    height = float(np.clip(_PANEL_WIDTH * max(shapes, default=0), 2, 3.5)) + 1.05  # of a card
    has_kernel = explanation.scan.model.stages[-1].kernel is not None
    abreast = _CARDS - has_kernel  # the kernel stage's map makes a card wider
    # Too few cards to fill a row each get one, with a map for every kind of channel.
    in_detail = explanation.target is not None or len(windows) < _CARDS
    rows = len(windows) if in_detail else math.ceil(len(windows) / abreast)
    heights = [
        0.15 + 0.3 * len(explanation.summary),
        _photo_height(explanation),
        *[height] * rows,
        0.5 if has_kernel else 0.3,
    ]
    figure, (top, photo, *bands, bottom) = panels.stacked(heights)
    panels.heading(top, "\n".join(explanation.summary), 14)
    _draw_photo_and_heat(photo, explanation)
    if not in_detail:
        cards = [card for band in bands for card in _split(band, [1] * abreast)]
        for card, (title, evidence) in zip(cards, windows, strict=False):
            _draw_card(card, title, evidence)
    else:
        for band, (title, evidence) in zip(bands, windows, strict=True):
            if len(evidence.by_label()) == 1:  # nothing to take apart
                _draw_card(_split(band, [1, 2, 1])[1], title, evidence)
                continue
            card, maps = _split(band, [1, 1.3 if has_kernel else 2])
            _draw_card(card, title, evidence)
            _draw_label_maps(maps, evidence)
    if windows:
        panels.footnote(bottom, f"{_LEGEND}\n{_KERNEL_LEGEND}" if has_kernel else _LEGEND)
    return figure


def _split(band: SubFigure, shares: list[float]) -> list[SubFigure]:
    return list(band.subfigures(1, len(shares), squeeze=False, width_ratios=shares)[0])


def _photo_height(explanation: Explanation) -> float:
    """In inches."""
    height, width, _ = explanation.scan.pixels.shape
    inches = panels.WIDTH / (1 + len(explanation.scan.seen)) * height / width
    return float(np.clip(inches, 0.8, 5.5)) + 0.9


def _draw_photo_and_heat(band: SubFigure, explanation: Explanation) -> None:
    scan = explanation.scan
    height, width, _ = scan.pixels.shape
    extent = (0, width, height, 0)
    picture = Image.fromarray(np.ascontiguousarray(scan.pixels))
    picture.thumbnail((_LONGER_SIDE, _LONGER_SIDE))
    photo, *maps = band.subplots(1, 1 + len(scan.seen))
    photo.imshow(picture, extent=extent)
    has_target = explanation.target is not None
    photo.set_title("Your box (dashed) and detections" if has_target else "Detections")
    for number, box in enumerate(scan.detections.boxes[:99], 1):
        _outline(photo, box, _DETECTION, "-")
        tag = {"facecolor": _DETECTION, "linewidth": 0, "pad": 1}
        photo.text(*box[:2], str(number), va="bottom", fontsize=9, bbox=tag)

    best = "best score of the windows centred here"
    titles = [f"First stage: {best}", "Second stage, where it looked"]
    if len(maps) == 1:
        titles = [best.capitalize()]
    for axes, title, heat in zip(maps, titles, scan.heat_maps(), strict=True):
        axes.imshow(picture.convert("L"), extent=extent, cmap="gray", vmin=0, vmax=400)
        scores = np.r_[heat[np.isfinite(heat)], -1, 1]
        low, high = min(np.percentile(scores, 25), -1), scores.max()
        image = axes.imshow(heat, extent=extent, cmap="magma", vmin=low, vmax=high, alpha=0.8)
        panels.colour_bar(axes, image, share=0.025).set_label("SVM score", labelpad=-8)
        axes.set(title=title, xticks=[], yticks=[])
    for axes in (photo, *maps):
        if explanation.target is not None:
            _outline(axes, explanation.target, _TARGET, "--")
        axes.set(xlim=extent[:2], ylim=extent[2:], anchor="N")
    photo.tick_params(labelsize=8)  # to read off a box


def _outline(axes: Axes, box: ndarray, colour: str, dashes: str) -> None:
    x0, y0, x1, y1 = box
    axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, ec=colour, ls=dashes, lw=1.6))


def _draw_card(card: SubFigure, title: str, evidence: Evidence) -> None:
    panels.heading(card, f"{title}: score {evidence.score:.2f}", 12)
    widths = [1, 1, 1, 0.85] if evidence.stage.kernel else [1, 1, 0.85]
    pixels, cells, *others, sums = card.subplots(1, len(widths), width_ratios=widths)
    panels.show(pixels, evidence.stage.window, evidence.pixels)
    pixels.set_title("window", fontsize=10)
    _draw_cells(cells, evidence, "all channels", evidence.parts.sum(axis=2))
    if evidence.kernel_parts is not None:
        _draw_cells(others[0], evidence, "kernel stage", evidence.kernel_parts.sum(axis=2))
    elif others:
        others[0].text(0.5, 0.5, "under the\nkernel stage's\ngate", ha="center", color="0.3")
        others[0].set_axis_off()
    _draw_sums(sums, evidence)


def _draw_label_maps(band: SubFigure, evidence: Evidence) -> None:
    """One map for each kind of channel, all on one scale."""
    maps = evidence.by_label()
    panels.heading(band, "By kind of channel", 12)
    grid = band.add_gridspec(1, len(maps))
    top = max(np.abs(parts).max() for parts in maps.values())
    for column, (label, parts) in enumerate(maps.items()):
        _draw_cells(band.add_subplot(grid[column]), evidence, label, parts, top)


def _draw_cells(axes: Axes, evidence: Evidence, name: str, parts: ndarray, top: float = 0) -> None:
    window, top = evidence.stage.window, top or np.abs(parts).max() or 1
    image = panels.show(axes, window, parts, parts.shape, cmap=_SHADES, vmin=-top, vmax=top)
    grey = evidence.pixels.mean(axis=2)
    panels.show(axes, window, grey, cmap="gray", vmin=0, vmax=160, alpha=0.2)
    panels.colour_bar(axes, image, size=8)
    axes.set_title(name, fontsize=10)


def _draw_sums(axes: Axes, evidence: Evidence) -> None:
    """A waterfall: each bar starts where the one above it ends, and the last ends at the score."""
    start = evidence.stage.bias + evidence.baseline
    sums = evidence.sums()
    steps = np.array([start, *sums.values()])
    lefts, widths = [*(steps.cumsum() - steps), 0], [*steps, evidence.score]
    colours = ["0.6", *(FOR if value > 0 else AGAINST for value in sums.values()), "black"]
    names = ["bias + baseline", *sums, "score"]
    labels = [
        f"{name} {value:+.2f}".replace("-", "−") for name, value in zip(names, widths, strict=True)
    ]
    axes.barh(range(len(widths)), widths, 0.7, lefts, color=colours)
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.set_yticks(range(len(labels)), labels, fontsize=9)
    axes.set_ylim(max(len(labels), 6) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.tick_params(axis="x", labelsize=8)
    axes.spines[["left", "top", "right"]].set_visible(False)
