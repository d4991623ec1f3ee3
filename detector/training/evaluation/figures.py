"""Miss-rate and precision-recall curves, for one detector or several."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detector.training.evaluation.curve import Curve
from detector.training.evaluation.per_window import WindowCurve

_MISS_RATE_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
_LOWEST_MISS_RATE = 0.008  # a lower one is drawn here, since the log scale has no 0
# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes differ as well.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "0.5")
_DASHES = ("-", "--", "-.", ":") * 2


def draw_curves(curves: Mapping[str, Curve]) -> Figure:
    """Miss rate against false positives per image, beside precision against recall."""
    figure = _figure(10, 2, len(curves))
    misses, precisions = figure.axes
    misses.axvspan(0.01, 1, color="0.94", zorder=0)  # the range that is averaged
    lines = [(curve.false_positives_per_image, curve.miss_rates) for curve in curves.values()]
    _draw_miss_rates(misses, lines, "False positives per image", (1e-3, 10))
    averages = {name: curve.log_average_miss_rate for name, curve in curves.items()}
    _legend(misses, "Log-average miss rate", averages)

    for curve in curves.values():
        values = np.append(curve.precisions[:1] if len(curve.scores) else 0, curve.precisions)
        precisions.step(np.append(0, curve.recalls), values, where="pre", linewidth=2)
    precisions.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02))
    _legend(precisions, "Average precision", {n: c.average_precision for n, c in curves.items()})
    return figure


def draw_window_curves(curves: Mapping[str, WindowCurve]) -> Figure:
    """Miss rate against false positives per window."""
    figure = _figure(6, 1, len(curves))
    lines = [(curve.false_positives_per_window, curve.miss_rates) for curve in curves.values()]
    _draw_miss_rates(axes := figure.gca(), lines, "False positives per window", (1e-6, 1e-1))
    _legend(axes, "Miss rate at $10^{-4}$", {n: c.miss_rate_at(1e-4) for n, c in curves.items()})
    return figure


def _figure(inches: float, charts: int, curves: int) -> Figure:
    figure = Figure(figsize=(inches, 4.6 + 0.22 * curves), layout="constrained")
    for axes in figure.subplots(1, charts, squeeze=False).flat:
        axes.set_prop_cycle(color=_COLOURS, linestyle=_DASHES)
        axes.grid(color="0.85")
    return figure


def _draw_miss_rates(axes: Axes, lines: list[tuple], xlabel: str, span: tuple) -> None:
    """Steps that run from edge to edge. Zeros, which a log scale lacks, lie at the edges."""
    lowest = 0.1
    for rates, miss_rates in lines:
        x = np.r_[0, rates, rates.max(initial=span[1])].clip(span[0] / 2)
        y = np.r_[1, miss_rates, miss_rates.min(initial=1)].clip(_LOWEST_MISS_RATE)
        axes.step(x, y, where="post", linewidth=2)
        lowest = min(lowest, y[-1])
    axes.set(xscale="log", yscale="log", xlabel=xlabel, ylabel="Miss rate", xlim=span)
    axes.set_yticks(_MISS_RATE_TICKS, [f"{tick:.0%}" for tick in _MISS_RATE_TICKS])
    axes.set_ylim(0.85 * lowest, 1.05)
    axes.tick_params(which="minor", labelleft=False)


def _legend(axes: Axes, title: str, figures: dict[str, float]) -> None:
    labels = [f"{value:.1%}  {name}" for name, value in figures.items()]
    legend = axes.legend(axes.lines, labels, title=title, loc="upper left", frameon=False)
    legend.set(alignment="left", bbox_to_anchor=(0, -0.15))  # below, and so clear of any curve
    for text in legend.get_texts():
        text.set_parse_math(False)  # a $ in a file name is no formula
