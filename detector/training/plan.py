"""From the data and the options to the stages of the model: their windows and recipes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from detector.base.boxes import sizes
from detector.base.defaults import is_people
from detector.base.errors import OptionError
from detector.detection.features.extractor import Extractor
from detector.detection.model import Model, Stage, Window
from detector.detection.scanning.pyramid import Pyramid
from detector.training.dataset import Dataset
from detector.training.options import TrainingOptions

Jitter = tuple[float, float]
"""The most that a box is moved, over its height, and the log of the most that it is scaled."""

PERSON_ASPECT = 0.41  # a person's width over their height
_PERSON_CELLS = 12  # a person's height in cells; other shapes get about as many cells in all
_MARGIN = (3, 4)  # cells around the object, across and down
_FIRST_MARGIN, _FIRST_CELL = 2, 4  # the same for the first stage, and its cells' side in pixels
_FIRST_DETAIL = 5 / 6  # the object's height in cells in the first stage, over that in the second
_TIGHT = 1.2  # a crop that is less than so many times as tall as its object has no margin
_UPRIGHT = 0.55  # the width over the height under which an object is taken to have legs
_JITTER, _FIRST_JITTER = (0.03, 0.05), (0.06, 0.09)  # of the positives, by stage
_BOX_JITTER, _FIRST_BOX_JITTER = (0.07, 0.16), (0.09, 0.2)  # what the box corrections undo
_OVERHANG, _MAX_GAIN, _GAMMA = (0.4, 0.1, 0.3), 4.0, 0.6  # see `Window`
_TUNING_C = 0.002  # the price of slack in fine-tuning
_TUNING_BLENDS = (0.33, 0.2)  # by stage: the last decides the ranking elsewhere, so it moves less


@dataclass(frozen=True)
class StagePlan:
    window: Window
    context: int
    """Cells that the stage sees around its window: a sliding one has neighbours, a cut one none."""
    c: float
    jitter: Jitter | None = None
    """Of the positives' extra copies. Without it there are none, and no parts as negatives."""
    box_jitter: Jitter | None = None
    """What the box correction learns to undo. Without it there is no correction."""
    prior: Stage | None = None
    """The stage that is fine-tuned. Its weights are the centre of the penalty."""
    blend: float = 1.0
    """The fit's share of the weights, beside the prior's: one scene is no fair sample of all."""


@dataclass(frozen=True)
class Plan:
    stages: tuple[StagePlan, ...]
    """One that slides, and perhaps a second that scores the best windows anew."""
    min_height: float
    """The shortest object that the model looks for by default."""
    max_height: float = math.inf
    """The tallest negative, for images in which every object has about one size."""
    effort: float = 1.0
    """A factor on the number of windows that training aims at."""
    seams: tuple[tuple[float, ...], ...] = ()
    """A sample of where pasted pictures end, from their objects' centres, in object heights."""
    seam_share: float = 0.0
    """The share of the negatives that get such a seam too."""

    @property
    def is_varied(self) -> bool:
        """Whether there are grey, noisy, reshaped and cut copies, which would blur a lone stage."""
        return len(self.stages) > 1

    @property
    def is_softened(self) -> bool:
        """Whether there are soft copies. Footage to tune on is as soft as its camera already.

        A pasted crop's soft copy would lose the seam that the negatives have.
        """
        return self.is_varied and not (self.is_fine_tuning or self.is_on_patches or self.seams)

    @property
    def is_fine_tuning(self) -> bool:
        return self.stages[0].prior is not None

    @property
    def is_on_patches(self) -> bool:
        return math.isfinite(self.max_height)

    def with_blends(self, first: float, last: float) -> "Plan":
        pairs = zip(self.stages, (first, last)[-len(self.stages) :], strict=True)
        return replace(self, stages=tuple(replace(stage, blend=blend) for stage, blend in pairs))

    @property
    def is_upright(self) -> bool:
        return self.stages[-1].window.object_aspect < _UPRIGHT

    def pyramid(self, pixels: np.ndarray) -> Pyramid:
        return Pyramid(pixels, self.stages[0].window)

    def __str__(self) -> str:
        window = self.stages[-1].window
        features = " + ".join(f"({', '.join(each.window.extractor.names)})" for each in self.stages)
        return (
            f"Window {window.width}×{window.height} px, with a box of "
            f"{window.object_width:.0f}×{window.object_height:.0f} px; "
            f"finds objects from {self.min_height:.0f} px tall. Stages: {features}"
        )


def make_plan(data: Dataset, options: TrainingOptions, start: Model | None = None) -> Plan:
    stages = _stages(data, options) if start is None else _stages_of(start)
    if isinstance(options.c, float):
        stages = (*stages[:-1], replace(stages[-1], c=options.c))
    natural = stages[-1].window.object_height if start is None else start.object_height
    lowest = math.ceil(stages[0].window.object_height / 4)
    plan = Plan(stages, float(max(round(min(_shortest(data), natural)), lowest)))
    return plan if start is None else plan.with_blends(*_TUNING_BLENDS)


def _shortest(data: Dataset) -> float:
    """The height from which the data has objects, but for the odd few."""
    crops = [sizes(image.objects)[0, 1] for image in data.images if image.is_crop]
    if len(set(crops)) == 1 and (is_people(data.label) or len(crops) == len(data.heights)):
        return crops[0]  # they were resized. Small people in photos are looked for anyway
    return 0.85 * float(np.quantile(data.heights, 0.05)) if len(data.heights) else math.inf


def _stages_of(start: Model) -> tuple[StagePlan, ...]:
    """The model's own windows. Its box corrections stay, since few labels would spoil them."""
    first, last = start.stages[0], start.stages[-1]
    context = first.window.extractor.context
    sliding = StagePlan(first.window, context, _TUNING_C, _FIRST_JITTER, prior=first)
    return (sliding, StagePlan(last.window, 0, _TUNING_C, _JITTER, prior=last))[: len(start.stages)]


def _stages(data: Dataset, options: TrainingOptions) -> tuple[StagePlan, ...]:
    def sliding(names: tuple[str, ...], c: float, jitter: Jitter | None) -> tuple[StagePlan]:
        # Tight crops have no neighbouring cells to give, and the object's outline matters more.
        context = Extractor(names, 8).context if data.room[1] >= _TIGHT else 0
        return (StagePlan(_window(names, context, data, options.window), context, c, jitter),)

    # The fewer the objects, the more each one's slack must cost to weigh against the margin.
    c = float(f"{np.clip(0.35 / math.sqrt(data.examples(options.mirror)), 0.01, 0.05):.1g}")
    if options.features == "dalal":
        return sliding(("dalal",), 0.01, None)
    if options.features == "fhog":
        return sliding(("fhog",), c, _JITTER)
    if not options.window:  # tight crops will get surroundings
        data = replace(data, room=(math.inf, math.inf))
    second = _window(("fhog", "colour-far", "texture"), 0, data, options.window)
    first = _first_window(second)
    first, second = (
        replace(each, overhang=_OVERHANG, max_gain=_MAX_GAIN, gamma=_GAMMA)
        for each in (first, second)
    )
    return (
        StagePlan(first, first.extractor.context, min(c, 0.02), _FIRST_JITTER, _FIRST_BOX_JITTER),
        StagePlan(second, 0, c, _JITTER, _BOX_JITTER),
    )


def _window(
    names: tuple[str, ...], context: int, data: Dataset, asked: tuple[int, int] | None
) -> Window:
    """The object and its margin, as far as real pixels reach."""
    cells = _PERSON_CELLS * math.sqrt(PERSON_ASPECT / data.aspect)
    typical = np.median(data.heights)
    cells = min(cells, max(typical / 3, 4), 24)  # tiny objects have no detail to enlarge
    cells = max(2 * round(cells / 2 + 0.25), 2)  # the object's height
    if asked:
        cell = _cell_for(asked)
        columns, rows = (side // cell for side in asked)
        seen = np.array([columns, rows]) + 2 * context
        height = min(rows * cells / (cells + _MARGIN[1]), columns / data.aspect)
        height = max(height, *(seen / data.room))
        if (height * np.array([data.aspect, 1]) > 1.25 * seen).any():
            raise OptionError(
                "inside these crops, a --window of {}x{} would cut off much of the object: "
                "give it the crops' shape".format(*asked)
            )
        height *= cell
    else:
        cell = 8 if typical >= 7 * cells else 6 if typical >= 5 * cells else 4
        wanted = np.round(np.array([cells * data.aspect, cells]) + _MARGIN)
        fitting = np.floor(np.array(data.room) * cells + [0.25, 0.01]) - 2 * context
        columns, rows = np.minimum(wanted, fitting).clip(2).astype(int).tolist()
        height = cells * cell
    extractor = Extractor(names, cell)
    return Window(extractor, rows - 1, columns - 1, float(height * data.aspect), float(height))


def _cell_for(window: tuple[int, int]) -> int:
    """The largest cell that divides the window, and leaves it at least five to a side."""
    for cell in (8, 6, 4):
        if not any(side % cell for side in window) and (min(window) >= 5 * cell or cell == 4):
            return cell
    nearest = "x".join(str(4 * round(side / 4)) for side in window)
    raise OptionError(f"the sides of --window must be multiples of 4, as in {nearest}")


def _first_window(second: Window) -> Window:
    cells = min(second.object_height / second.extractor.cell, 16) * _FIRST_DETAIL
    aspect = second.object_aspect
    columns, rows = (round(side + _FIRST_MARGIN) - 1 for side in (cells * aspect, cells))
    extractor, height = Extractor(("fhog", "colour-near"), _FIRST_CELL), cells * _FIRST_CELL
    return Window(extractor, max(rows, 2), min(max(columns, 2), 64), height * aspect, height)
