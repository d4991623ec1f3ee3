"""How the solver closed its duality gap, in each round of training."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from detector.plots.panels import line_style
from detector.training.history import Round

_SMALLEST_GAP = 1e-9  # an exact solution has a gap of 0, which a log scale lacks


def draw_convergence(rounds: Sequence[Round]) -> Figure:
    """A panel for each stage, with a line for each round."""
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    stages = len(rounds[0].fits)
    panels = figure.subplots(1, stages, sharey=True, squeeze=False)[0]
    for stage, axes in enumerate(panels):
        for index, round in enumerate(rounds):
            passes, gaps = np.array(round.fits[stage].gaps).T
            axes.plot(passes, gaps.clip(_SMALLEST_GAP), marker=".", **line_style(index))
        axes.set(yscale="log", xlabel="Passes", title=f"Stage {stage + 1}" if stages > 1 else "")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(color="0.85")
    panels[0].set_ylabel("Relative duality gap")
    names = [round.name for round in rounds]
    figure.legend(panels[0].lines, names, loc="outside right center", ncols=1 + len(names) // 14)
    return figure
