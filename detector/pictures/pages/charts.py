"""What the charts show. The macros of `charts.html` draw them."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from detector.base.wording import duration, share

STAYS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600)
"""The seconds at which the classes of stays part."""
NOTICED = 60.0
"""A bar is marked if more seconds of it, or a twentieth, were lost or doubtful."""
_MOST_TICKS = 8  # so many bars in view are labelled at most
_FITTING_BARS = 200  # a chart with more bars scrolls sideways
_PHONE_LETTERS = 36  # so many letters fit under a chart on a phone


@dataclass(frozen=True)
class Bar:
    label: str
    """Says in full what the bar covers, such as "Mon 21 Dec, 09:00 to 10:00"."""
    tick: str
    """A short form, for the axis."""
    values: Sequence[float]
    """One for each series."""
    observed: float = 1.0
    doubtful: float = 0.0
    """Like `observed`, a share of its `seconds`."""
    seconds: float = 1.0
    before: "Bar | None" = None
    """The bar to compare with, which is drawn in outline behind this one."""
    remark: str = ""

    @property
    def is_whole(self) -> bool:
        return not self._is_noticed(1 - self.observed)

    @property
    def is_doubtful(self) -> bool:
        return self._is_noticed(self.doubtful)

    def text(self, series: Sequence[str]) -> str:
        values = zip(self.values, series, strict=True)
        text = ", ".join(
            f"{round(value, 1):,.10g} {name.removesuffix('s') if value == 1 else name}"
            for value, name in values
        )
        if not self.observed and not any(self.values):
            text = "not observed"
        elif not self.is_whole:
            text += f" ({share(min(self.observed, 0.99))} observed)"
        text += f" ({share(self.doubtful)} doubtful)" * self.is_doubtful
        more = self.before.text(series) if self.before else self.remark
        return f"{self.label}: {text}" + f". {more}" * bool(more)

    def _is_noticed(self, part: float) -> bool:
        return part > 0.05 or part * self.seconds > NOTICED


@dataclass(frozen=True)
class Chart:
    title: str
    series: Sequence[str]
    bars: Sequence[Bar]
    capacity: int | None = None
    """It is drawn as a line."""
    run: int = 1
    """Only the first of each so many bars may be labelled."""

    @property
    def highest(self) -> int:
        bars = [*self.bars, *(bar.before for bar in self.bars if bar.before)]
        return math.ceil(
            max([self.capacity or 1, *(value for bar in bars for value in bar.values)])
        )

    @property
    def has_before(self) -> bool:
        return any(bar.before and any(bar.before.values) for bar in self.bars)

    @property
    def scrolls(self) -> bool:
        return len(self.bars) > _FITTING_BARS

    def ticks(self) -> dict[int, str]:
        """The bars that are labelled, each with the class that hides it where there is no room."""
        step = self.run * max(
            math.ceil(min(len(self.bars), _FITTING_BARS) / _MOST_TICKS / self.run), 1
        )
        shown = range(0, len(self.bars), step)
        if self.scrolls:
            hidden, kept = "screen", math.ceil(len(shown) / _MOST_TICKS)
        else:
            words = (word for bar in self.bars for word in bar.tick.split(" "))
            letters = (max(map(len, words), default=0) + 1) * len(shown)
            hidden, kept = "minor", 1 if letters <= _PHONE_LETTERS else 2
        return {index: hidden if number % kept else "" for number, index in enumerate(shown)}


@dataclass(frozen=True)
class Grid:
    """A table whose cells are shaded by their one value. A cell that does not exist is None."""

    title: str
    unit: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[Bar | None]]

    @property
    def highest(self) -> float:
        cells = [cell for row in self.rows.values() for cell in row if cell]
        return max((cell.values[0] for cell in cells), default=0) or 1


def stay_class(seconds: float) -> int:
    return bisect_right(STAYS, seconds)


def stays(title: str, counts: Counter[int]) -> Chart:
    """`counts` has a number for each `stay_class`. Empty classes at the ends are left out."""
    labels = [f"under {duration(STAYS[0])}"]
    labels += [f"{duration(low)} to {duration(high)}" for low, high in pairwise(STAYS)]
    labels += [f"{duration(STAYS[-1])} or more"]
    classes = range(min(counts), max(counts) + 1) if counts else ()
    return Chart(title, ["stays"], [Bar(labels[i], labels[i], [counts[i]]) for i in classes])
