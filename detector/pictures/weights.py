"""What the SVM learned: Figure 6 of Dalal and Triggs (2005), and a map for every other channel."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from matplotlib.colors import Colormap
from matplotlib.figure import Figure, SubFigure

from detector.base import defaults
from detector.base.boxes import around
from detector.detection.detector import ImageLike, ModelLike, as_model
from detector.detection.features.extractor import BORDER
from detector.detection.features.glyphs import draw_glyphs, edge_strengths
from detector.detection.model import Model, Stage, Window
from detector.detection.options import SearchOptions
from detector.pictures import panels
from detector.pictures.explanation.scan import Scan
from detector.pictures.panels import AGAINST_SHADES, FOR_SHADES

_SIGNS = (("positive", 1, FOR_SHADES), ("negative", -1, AGAINST_SHADES))
_LEGEND = "Orange weights speak for the object, blue ones against it."
_LARGE, _SMALL = 9, 12  # large panels to a row, and the fewest small ones
_PANEL_WIDTH = 2.0  # of a large one, in inches


@dataclass(frozen=True, eq=False)
class _Panel:
    title: str
    picture: np.ndarray
    cells: tuple[int, int] | None = None
    """The rows and columns that the picture covers, unless it fills the window."""
    shades: Colormap | str | None = None
    limits: tuple[float, float] = (0, 1)
    """The values of the darkest and the brightest shade."""


@dataclass(frozen=True, eq=False)
class _PanelRow:
    heading: str
    window: Window
    panels: list[_Panel]
    width: int = _SMALL
    """In panels, unless there are more."""

    @property
    def columns(self) -> int:
        return max(len(self.panels), self.width)


class _TestWindow(NamedTuple):
    """The window that the weights are tried on."""

    origin: str
    pixels: np.ndarray
    features: np.ndarray


def plot_weights(model: ModelLike = defaults.MODEL, image: ImageLike | None = None) -> Figure:
    """Draw a model's weights, and what they make of one window.

    Args:
        model: a `Model`, a model file, or a bundled name.
        image: the window, or a photo whose best detection is used. Default: the mean positive.
    """
    model = as_model(model)
    first, last = model.stages[0], model.stages[-1]
    test = _mean_positive(model) if image is None else _test_window(model, image)
    paper, notes = _paper_row(model, test)
    rows = [paper]
    if others := _label_maps(last)[2:]:  # the first pair is (b) and (c)
        heading = "Its other channels: the largest positive and negative weight in each cell"
        rows.append(_PanelRow(heading, last.window, others))
    if last.kernel and test:
        local = replace(last, weights=last.kernel.gradient(test.features))
        rows.append(_stage_row("The kernel stage's weights near (d): its gradient there", local))
        del rows[-1].panels[2:4]  # the glyphs show the edges, and room is short
    if last.kernel:
        notes.append(
            f"The kernel stage compares a window with {len(last.kernel.centres):,} centres in "
            f"{len(last.kernel.projection.axes)} components. It has other weights at every window."
        )
    if first is not last:
        rows.append(_stage_row(f"Where to look is chosen by the {_stage_title(model, 0)}", first))
    inches = min(_PANEL_WIDTH, 5 * last.window.width / last.window.height)
    return _draw_rows(rows, notes, max(inches * paper.columns, 9))


def draw_changes(before: Model, after: Model) -> Figure:
    """For two models of the same stages: each stage's weights before, and what was added."""
    rows = []
    for index in reversed(range(len(after.stages))):
        old, new = before.stages[index], after.stages[index]
        change = replace(new, weights=new.weights - old.weights)
        share = np.linalg.norm(change.weights) / (np.linalg.norm(old.weights) or 1)
        rows.append(_stage_row(f"Before: the {_stage_title(after, index)}", old))
        rows.append(_stage_row(f"What was added to them: {share:.0%} of their length", change))
    return _draw_rows(rows, [f"{_LEGEND} Each map has its own scale."], 1.2 * panels.WIDTH)


def _draw_rows(rows: list[_PanelRow], notes: list[str], width: float) -> Figure:
    heights = [_height(row, width) for row in rows]
    figure, bands = panels.stacked([*heights, 0.1 + 0.22 * len(notes)], width)
    for row, band in zip(rows, bands, strict=False):
        _draw_row(band, row)
    panels.footnote(bands[-1], "\n".join(notes))
    return figure


def _paper_row(model: Model, test: _TestWindow | None) -> tuple[_PanelRow, list[str]]:
    stage = model.stages[-1]
    window, shown = stage.window, []
    notes = [_LEGEND]
    if model.mean_gradient is None:
        notes.append("(a) is left out: the model holds no mean gradient image.")
    else:
        title, gradient = "(a) Mean gradient\nof the positives", model.mean_gradient
        shown.append(_Panel(title, gradient, None, "gray", _limits(gradient)))
    titles = [f"({letter}) Largest {{}}\nweight: edges" for letter in "bc"]
    shown += _weight_maps(stage.weights[..., stage.used_channels["edges"]], titles)

    if test is None:
        notes.append("(d) to (g) are left out: the model holds no mean window; give an image.")
    else:
        shown.append(_Panel(f"(d) Test window:\n{test.origin}", test.pixels))
        shown.append(_glyphs("(e) Its HOG\ndescriptor", window, test.features, "gray"))
        titles = [f"({letter}) Weighted by the\n{{}} weights" for letter in "fg"]
        shown += _signed_glyphs(window, stage.weights * test.features, titles)
    titles = [f"({letter}) The {{}}\nweights as glyphs" for letter in "hi"]
    shown += _signed_glyphs(window, stage.weights, titles)
    heading = f"What the SVM learned of “{model.label}”: {_stage_title(model, -1)}"
    alone = len(model.stages) == 1 and len(stage.used_channels) == 1
    return _PanelRow(heading, window, shown, len(shown) if alone else _LARGE), notes


def _test_window(model: Model, image: ImageLike) -> _TestWindow:
    window = model.stages[-1].window
    scan = Scan(image, SearchOptions.of(model=model))
    height, width, _ = scan.pixels.shape
    is_window = (width, height) in ((window.width, window.height), window.pixels())
    if not is_window and len(scan.detections):
        source, evidence = "best detection", scan.evidence(scan.detections)
    else:
        scale = 1 if is_window else height / window.height
        size = scale * np.array([window.object_width, window.object_height])
        source = "the image" if is_window else "no detection, so centred"
        evidence = scan.evidence_around(around(np.array([width, height]) / 2, size))
    return _TestWindow(source, evidence.pixels, evidence.features)


def _mean_positive(model: Model) -> _TestWindow | None:
    if model.mean_window is None:
        return None
    planes = np.ascontiguousarray(model.mean_window.transpose(2, 0, 1))
    features = model.stages[-1].window.extractor(planes[None])[0]
    pixels = model.mean_window[BORDER:-BORDER, BORDER:-BORDER]
    return _TestWindow("the mean positive", pixels, features)


def _stage_row(heading: str, stage: Stage) -> _PanelRow:
    glyphs = _signed_glyphs(stage.window, stage.weights, ["glyphs\n{}"] * 2)
    return _PanelRow(heading, stage.window, glyphs + _label_maps(stage))


def _stage_title(model: Model, index: int) -> str:
    window = model.stages[index].window
    name = "" if len(model.stages) == 1 else "second stage, " if index else "first stage, "
    return f"{name}{window.width}×{window.height} px window"


def _label_maps(stage: Stage) -> list[_Panel]:
    return [
        panel
        for label, channels in stage.used_channels.items()
        for panel in _weight_maps(stage.weights[..., channels], [f"{label}\n{{}}"] * 2)
    ]


def _weight_maps(weights: np.ndarray, titles: list[str]) -> list[_Panel]:
    """The largest positive and the largest negative weight at each position."""
    maps = []
    for title, (name, sign, shades) in zip(titles, _SIGNS, strict=True):
        largest = (sign * weights).max(axis=2).clip(0)
        maps.append(_Panel(title.format(name), largest, largest.shape, shades, _limits(largest)))
    return maps


def _signed_glyphs(window: Window, values: np.ndarray, titles: list[str]) -> list[_Panel]:
    return [
        _glyphs(title.format(name), window, (sign * values).clip(0), shades)
        for title, (name, sign, shades) in zip(titles, _SIGNS, strict=True)
    ]


def _glyphs(title: str, window: Window, values: np.ndarray, shades: Colormap | str) -> _Panel:
    strengths, directions = edge_strengths(window.extractor, values)
    cells, (_, top) = (len(strengths), strengths.shape[1]), _limits(strengths.max(axis=2))
    return _Panel(title, draw_glyphs(strengths, directions), cells, shades, (0, top))


def _limits(values: np.ndarray) -> tuple[float, float]:
    """Up to just under the largest value, so that one outlier does not darken the rest."""
    low, high = np.percentile(values, [0, 99])
    return (low, high) if low < high else (0, values.max() or 1)


def _height(row: _PanelRow, width: float) -> float:
    inches = min(0.93 * width / row.columns * row.window.height / row.window.width, 5)
    return 1.06 * inches + (1.3 if row.columns <= _LARGE else 1.15)  # room for titles and bars


def _draw_row(band: SubFigure, row: _PanelRow) -> None:
    large = row.columns <= _LARGE
    panels.heading(band, row.heading, 15 if large else 13)
    grid = band.add_gridspec(1, row.columns)
    for column, panel in enumerate(row.panels):
        axes = band.add_subplot(grid[column], facecolor="black")
        axes.set_title(panel.title, fontsize=12 if large else 10)
        image = panels.show(
            axes, row.window, panel.picture, panel.cells, cmap=panel.shades, clim=panel.limits
        )
        if panel.shades is not None:
            panels.colour_bar(axes, image, size=9 if large else 7)
