"""Miss-rate and precision-recall curves, for one detector or several."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from detector.pictures.panels import line_style
from detector.training.evaluation.curve import Curve
from detector.training.evaluation.per_window import WindowCurve

_MISS_RATE_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
_LOWEST_MISS_RATE = 0.008  # a lower one is drawn here, since the log scale has no 0
_BELOW: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (0, -0.15)}  # clear of any curve


def draw_curves(curves: Mapping[str, Curve]) -> Figure:
    """Miss rate against false positives per image, beside precision against recall."""
    figure = Figure(figsize=(10, 4.6 + 0.22 * len(curves)), layout="constrained")
    misses, precisions = figure.subplots(1, 2)

    span = (1e-3, 10)
    misses.axvspan(0.01, 1, color="0.94", zorder=0)  # the range that is averaged
    for index, curve in enumerate(curves.values()):
        _miss_rate_line(misses, curve.false_positives_per_image, curve.miss_rates, span, index)
        recalls = np.append(0, curve.recalls)
        values = np.append(curve.precisions[:1] if len(curve.scores) else 0, curve.precisions)
        precisions.plot(recalls, values, drawstyle="steps-pre", **line_style(index))
    _miss_rate_axes(misses, "False positives per image", span)
    figures = {name: curve.log_average_miss_rate for name, curve in curves.items()}
    _legend(misses, "Log-average miss rate", figures)

    precisions.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
    precisions.grid(color="0.85")
    _legend(precisions, "Average precision", {n: c.average_precision for n, c in curves.items()})
    return figure


def draw_window_curves(curves: Mapping[str, WindowCurve]) -> Figure:
    """Miss rate against false positives per window."""
    figure = Figure(figsize=(6, 4.6 + 0.22 * len(curves)), layout="constrained")
    axes = figure.subplots()
    span = (1e-6, 1e-1)
    for index, curve in enumerate(curves.values()):
        _miss_rate_line(axes, curve.false_positives_per_window, curve.miss_rates, span, index)
    _miss_rate_axes(axes, "False positives per window", span)
    figures = {name: curve.miss_rate_at(1e-4) for name, curve in curves.items()}
    _legend(axes, "Miss rate at $10^{-4}$", figures)
    return figure


def _miss_rate_line(
    axes: Axes, rates: np.ndarray, miss_rates: np.ndarray, span: tuple[float, float], index: int
) -> None:
    """Steps that run from edge to edge. Zeros, which a log scale lacks, lie at the edges."""
    x = np.concatenate([[0], rates, [rates.max(initial=span[1])]]).clip(span[0] / 2)
    y = np.concatenate([[1], miss_rates, [miss_rates.min(initial=1)]]).clip(_LOWEST_MISS_RATE)
    axes.plot(x, y, drawstyle="steps-post", **line_style(index))


def _miss_rate_axes(axes: Axes, xlabel: str, span: tuple[float, float]) -> None:
    lowest = min((np.min(line.get_ydata()) for line in axes.lines), default=1)
    axes.set(xscale="log", yscale="log", xlabel=xlabel, ylabel="Miss rate", xlim=span)
    axes.set_yticks(_MISS_RATE_TICKS)
    axes.set_ylim(0.85 * min(lowest, 0.1), 1.05)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="0.85")


def _legend(axes: Axes, title: str, figures: dict[str, float]) -> None:
    labels = [f"{value:.1%}  {name}" for name, value in figures.items()]
    legend = axes.legend(axes.lines, labels, title=title, alignment="left", frameon=False, **_BELOW)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a $ in a file name is no formula
