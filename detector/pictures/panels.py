"""What the figures share: colours, bands, headings, colour bars, and saving."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage

from detector.base.errors import OptionError
from detector.base.files.atomic import atomic_path, check_writable
from detector.detection.model import Window

# Orange speaks for the object and blue against it: colour-blind readers can tell those apart.
FOR, AGAINST = "#D55E00", "#0072B2"
FOR_SHADES = LinearSegmentedColormap.from_list("for", ["black", "#7A3000", "#F08A00", "#FFF6DC"])
AGAINST_SHADES = LinearSegmentedColormap.from_list(
    "against", ["black", "#0A3A70", "#3FA0E8", "#EAF7FF"]
)
WIDTH = 15.0
"""Of a whole figure, in inches."""

_ENDINGS = (".png", ".svg", ".pdf")


class NotebookFigure(Figure):
    """Displays in a notebook also where pyplot has not set that up."""

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def stacked(heights: list[float], width: float = WIDTH) -> tuple[Figure, list[SubFigure]]:
    """A figure of bands, one above the other, with these heights in inches."""
    figure = NotebookFigure(figsize=(width, sum(heights)))
    figure.set_layout_engine("constrained", w_pad=0.06, h_pad=0.06, wspace=0, hspace=0)
    bands = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)
    return figure, list(bands[:, 0])


def heading(band: SubFigure, text: str, size: float = 15) -> None:
    band.suptitle(text, x=0.006, ha="left", fontsize=size, fontweight="bold", parse_math=False)


def footnote(band: SubFigure, text: str) -> None:
    band.text(0.006, 0.5, text, va="center", color="0.3", fontsize=10)


def show(
    axes: Axes,
    window: Window,
    picture: np.ndarray,
    cells: tuple[int, int] | None = None,
    **style: Any,
) -> AxesImage:
    """Show a picture that fills the window, or that covers rows × columns cells at its centre."""
    x = y = 0.0
    if cells is not None:
        x = (window.width - cells[1] * window.extractor.cell) / 2
        y = (window.height - cells[0] * window.extractor.cell) / 2
    image = axes.imshow(picture, extent=(x, window.width - x, window.height - y, y), **style)
    axes.set(xticks=[], yticks=[], xlim=(0, window.width), ylim=(window.height, 0), anchor="N")
    return image


def colour_bar(axes: Axes, image: AxesImage, size: float = 9, share: float = 0.06) -> Colorbar:
    """A bar under the axes, `share` of their width thick. Its ends are labelled, inwards."""
    thickness = share / axes.get_data_ratio()
    place = axes.inset_axes((0, -1.7 * thickness, 1, thickness))
    bar = axes.figure.colorbar(image, place, orientation="horizontal", ticks=image.get_clim())
    place.xaxis.set_major_formatter(lambda value, _: f"{float(f'{value:.2g}') + 0:g}")
    place.tick_params(labelsize=size, length=2, pad=1)
    for label, side in zip(place.get_xticklabels(), ("left", "right"), strict=True):
        label.set(horizontalalignment=side)
    return bar


def check_figure_path(path: str | Path) -> None:
    """Fail now, rather than after long work, if a figure cannot be saved at `path`."""
    if Path(path).suffix.lower() not in _ENDINGS:
        raise OptionError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    check_writable(path)


def save_figure(figure: Figure, path: str | Path) -> None:
    check_figure_path(path)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=150)
