"""What the figures share: colours, bands, headings, colour bars, and saving."""

import math
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from detector.base.errors import OptionError
from detector.base.files.atomic import atomic_path, check_writable
from detector.detection.model import Window

# Orange speaks for the object and blue against it: colour-blind readers can tell those apart.
FOR, AGAINST = "#D55E00", "#0072B2"
FOR_SHADES = LinearSegmentedColormap.from_list("for", ["black", "#7A3000", "#F08A00", "#FFF6DC"])
AGAINST_SHADES = LinearSegmentedColormap.from_list(
    "against", ["black", "#0A3A70", "#3FA0E8", "#EAF7FF"]
)
# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes differ as well.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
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


def line_style(index: int) -> dict[str, Any]:
    colour, dashes = _COLOURS[index % len(_COLOURS)], _DASHES[index % len(_DASHES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 2}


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
    axes.set(xticks=[], yticks=[], xlim=(0, window.width), ylim=(window.height, 0))
    return image


class _FewTicks(MaxNLocator):
    def __init__(self, most: int) -> None:
        super().__init__(most, steps=[1, 2, 5, 10])

    def __call__(self) -> Any:
        assert isinstance(self.axis, Axis)
        low, high = self.axis.get_view_interval()
        ticks = [tick for tick in self.tick_values(low, high) if low <= tick <= high]
        # Matplotlib counts room for labels that are three times as wide as their font is tall.
        longest = max((len(f"{tick:g}") for tick in ticks), default=1)
        room = self.axis.get_tick_space() * 3 / (0.65 * longest + 0.6)
        apart = (ticks[1] - ticks[0]) / (high - low) * room if len(ticks) > 1 else 1
        return ticks[:: math.ceil(1 / max(apart, 0.01))]


def colour_bar(
    axes: Axes,
    image: ScalarMappable,
    label: str = "",
    size: float = 9,
    ticks: int = 3,
    share: float = 0.06,
) -> None:
    """A bar under the axes, `share` of their width thick."""
    thickness = share / axes.get_data_ratio()
    place = axes.inset_axes((0.04, -1.7 * thickness, 0.92, thickness))
    bar = axes.figure.colorbar(image, place, orientation="horizontal", format="%g")
    # As many ticks as the bar has room for. Its width is known only when it is drawn.
    bar.locator = _FewTicks(ticks)
    bar.ax.tick_params(labelsize=size, length=2, pad=1)
    bar.set_label(label, fontsize=size + 1, labelpad=1)


def check_figure_path(path: str | Path) -> None:
    """Fail now, rather than after long work, if a figure cannot be saved at `path`."""
    if Path(path).suffix.lower() not in _ENDINGS:
        raise OptionError(f"{path}: a figure's name must end in .png, .svg or .pdf")
    check_writable(path)


def save_figure(figure: Figure, path: str | Path) -> None:
    check_figure_path(path)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=150)
