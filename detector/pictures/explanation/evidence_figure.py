"""The evidence in one window: cell by cell, and added up by kind of channel."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import SubFigure

from detector.pictures import panels
from detector.pictures.explanation.evidence import Evidence
from detector.pictures.panels import AGAINST, FOR

_SHADES = LinearSegmentedColormap.from_list(
    "evidence", ["#003A66", AGAINST, "white", FOR, "#7A2A00"]
)
_PANEL_WIDTH = 1.15  # inches


def card_height(evidence: Evidence) -> float:
    """In inches."""
    window = evidence.stage.window
    return float(np.clip(_PANEL_WIDTH * window.height / window.width, 2, 3.5)) + 1.05


def draw_card(card: SubFigure, title: str, evidence: Evidence) -> None:
    panels.heading(card, f"{title}: score {evidence.score:.2f}", 12)
    widths = [1, 1, 1, 0.85] if evidence.stage.kernel else [1, 1, 0.85]
    pixels, cells, *others, sums = card.subplots(1, len(widths), width_ratios=widths)
    panels.show(pixels, evidence.stage.window, evidence.pixels)
    pixels.set_title("window", fontsize=10)
    pixels.set_anchor("N")
    parts = evidence.parts.sum(axis=2)
    _draw_cells(cells, evidence, "all channels", parts, np.abs(parts).max())
    if evidence.kernel:
        local = evidence.kernel_parts.sum(axis=2)
        _draw_cells(others[0], evidence, "kernel stage", local, np.abs(local).max())
    elif others:
        others[0].text(0.5, 0.5, "under the\nkernel stage's\ngate", ha="center", color="0.3")
        others[0].set_axis_off()
    _draw_sums(sums, evidence)


def draw_label_maps(band: SubFigure, evidence: Evidence) -> None:
    """One map for each kind of channel, all on one scale."""
    maps = evidence.by_label()
    panels.heading(band, "By kind of channel", 12)
    grid = band.add_gridspec(1, len(maps))
    top = max(np.abs(parts).max() for parts in maps.values())
    for column, (label, parts) in enumerate(maps.items()):
        _draw_cells(band.add_subplot(grid[column]), evidence, label, parts, top)


def _draw_cells(axes: Axes, evidence: Evidence, title: str, parts: np.ndarray, top: float) -> None:
    window, top = evidence.stage.window, top or 1
    cells = (window.rows, window.columns)
    image = panels.show(axes, window, parts, cells, cmap=_SHADES, vmin=-top, vmax=top)
    panels.show(
        axes, window, evidence.pixels.mean(axis=2), cmap="gray", vmin=0, vmax=160, alpha=0.2
    )
    panels.colour_bar(axes, image, size=8, ticks=2)
    axes.set_title(title, fontsize=10)
    axes.set_anchor("N")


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
