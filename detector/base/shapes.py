"""The lines, zones and ignored areas of a camera, and how they are typed."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from detector.base.defaults import is_plain_text
from detector.base.errors import OptionError, check_type

Point = tuple[float, float]
Size = tuple[int, int]
Texts = str | Iterable[str] | None
_FARTHEST = 1e6  # pixels from the frame's corner
_SLACK = 1.0  # pixels: a line drawn up to the last row also meets feet that are on the edge
_ANY_SIZE = (1000, 1000)  # pixels: the frame in which a shape in percent is checked


def anchors_of(boxes: np.ndarray, anchor: str) -> np.ndarray:
    """The point of each box that lines and zones count: its "feet" or its "centre"."""
    down = boxes[..., 3] if anchor == "feet" else (boxes[..., 1] + boxes[..., 3]) / 2
    return np.stack([(boxes[..., 0] + boxes[..., 2]) / 2, down], axis=-1)


@dataclass(frozen=True)
class Shape:
    name: str
    points: tuple[Point, ...]
    in_percent: frozenset[int] = frozenset()
    """Which of the numbers, counted through all the points, are shares of the frame."""

    @classmethod
    def parse(cls, name: str, numbers: str) -> Self:
        """From text such as "10,20,50%,20". A `ValueError` gives the cause alone."""
        if not name.strip() or not is_plain_text(name):
            raise ValueError("it must begin with a name")
        typed = [number.strip() for number in numbers.split(",")]
        try:
            values = [float(number.removesuffix("%")) for number in typed]
        except ValueError:
            raise ValueError("it must be X,Y,X,Y..., with numbers of pixels or with %") from None
        if len(values) % 2:
            raise ValueError(f"it has {len(values)} numbers, but each point has two")
        if not all(abs(value) <= _FARTHEST for value in values):
            raise ValueError(f"each number must be within ±{_FARTHEST:,.0f}")
        in_percent = frozenset(at for at, number in enumerate(typed) if number.endswith("%"))
        if not in_percent and 0 <= min(values) < max(values) <= 1:
            shares = ",".join(f"{100 * value:g}%" for value in values)
            raise ValueError(f"these are pixels; for shares of the frame, write {shares}")
        shape = cls(name, tuple(zip(values[::2], values[1::2], strict=True)), in_percent)
        shape.at(_ANY_SIZE, _ANY_SIZE).check()
        return shape

    def at(self, size: Size, drawn_for: Size) -> Self:
        """In the pixels of a frame of this size."""
        scales = [
            size[at % 2] / (100 if at in self.in_percent else drawn_for[at % 2])
            for at in range(2 * len(self.points))
        ]
        points = np.multiply(self.points, np.reshape(scales, (-1, 2))).round(6)
        return replace(self, points=tuple(map(tuple, points.tolist())), in_percent=frozenset())

    def meets(self, size: Size) -> bool:
        raise NotImplementedError

    def check(self) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Line(Shape):
    """A segment. Drawn from left to right, `in` is downwards; drawn downwards, to the left."""

    @cached_property
    def length(self) -> float:
        return math.dist(*self.points)

    @cached_property
    def inwards(self) -> Point:
        """The unit vector across the line."""
        (x0, y0), (x1, y1) = self.points
        return (y0 - y1) / self.length, (x1 - x0) / self.length

    def depth(self, point: Point) -> float:
        """The distance from the endless line: positive on the side that `in` leads to."""
        (x0, y0), (across, down) = self.points[0], self.inwards
        return (point[0] - x0) * across + (point[1] - y0) * down

    def crossing(self, before: Point, after: Point) -> int:
        """1 if this step goes in through the segment, -1 if it goes out, else 0."""
        first, second = self.depth(before), self.depth(after)
        if (first > 0) == (second > 0):
            return 0
        x, y = _along(before, after, first / (first - second))
        (x0, y0), (across, down) = self.points[0], self.inwards
        along = (x - x0) * down - (y - y0) * across
        return (1 if second > 0 else -1) if -_SLACK <= along <= self.length + _SLACK else 0

    def meets(self, size: Size) -> bool:
        ends = [(round(x), round(y)) for x, y in self.points]
        return cv2.clipLine((0, 0, size[0] + 1, size[1] + 1), *ends)[0]

    def check(self) -> None:
        if len(self.points) != 2:
            raise ValueError("a line has two points, X0,Y0,X1,Y1")
        if self.length < 1:
            raise ValueError("its ends must be at least a pixel apart")


@dataclass(frozen=True)
class Zone(Shape):
    """A polygon."""

    @cached_property
    def outline(self) -> np.ndarray:
        return np.array(self.points, np.float32)

    @cached_property
    def sides(self) -> list[Line]:
        corners = list(dict.fromkeys(self.points))
        return [Line("", pair) for pair in zip(corners, corners[1:] + corners[:1], strict=True)]

    def depth(self, point: Point) -> float:
        """The distance from the outline: positive inside."""
        return cv2.pointPolygonTest(self.outline, point, measureDist=True)

    def share_inside(self, before: Point, after: Point) -> float:
        """How much of a step between two points outside runs through the zone."""
        cuts = sorted(
            side.depth(before) / (side.depth(before) - side.depth(after))
            for side in self.sides
            if side.crossing(before, after)
        )
        return sum(
            end - start
            for start, end in pairwise(cuts)
            if self.depth(_along(before, after, (start + end) / 2)) > 0
        )

    def meets(self, size: Size) -> bool:
        return self.depth((0, 0)) >= 0 or any(side.meets(size) for side in self.sides)

    def check(self) -> None:
        if len(self.points) < 3:
            raise ValueError("it needs three points or more, around its outline")
        if cv2.contourArea(cv2.convexHull(self.outline)) < 1:
            raise ValueError("its points enclose no area")
        for index, side in enumerate(self.sides):
            if any(_intersect(side, other) for other in self.sides[:index]):
                raise ValueError("its sides cross; give the points in their order")


@dataclass(frozen=True)
class Shapes:
    """Iterating gives those that are counted at. Coordinates in % need `at` before any use."""

    lines: tuple[Line, ...] = ()
    zones: tuple[Zone, ...] = ()
    ignored: tuple[Zone, ...] = ()

    @staticmethod
    def parse(lines: Texts, zones: Texts, ignore: Texts = ()) -> "Shapes":
        """From the texts of `--line`, `--zone` and `--ignore`."""
        return Shapes(
            tuple(Line.parse(*each) for each in named_texts("line", lines).items()),
            tuple(Zone.parse(*each) for each in named_texts("zone", zones).items()),
            tuple(Zone.parse(*each) for each in named_texts("ignore", ignore).items()),
        )

    def __iter__(self) -> Iterator[Line | Zone]:
        return iter((*self.lines, *self.zones))

    @property
    def need_size(self) -> bool:
        return any(shape.in_percent for shape in (*self, *self.ignored))

    def at(self, size: Size, drawn_for: Size | None = None) -> "Shapes":
        """In the pixels of such a frame. Those typed in pixels are for frames of `drawn_for`."""
        groups = vars(self).values()
        return Shapes(*(tuple(s.at(size, drawn_for or size) for s in group) for group in groups))

    def within(self, size: Size) -> "Shapes":
        """Without those that lie wholly outside the frame."""
        return Shapes(*(tuple(s for s in group if s.meets(size)) for group in vars(self).values()))

    def outside(self, size: Size) -> dict[str, str]:
        """What to say of each that lies wholly outside the frame, after what it is called."""
        placed, where = self.at(size), "lies wholly outside its frames, which are {}×{}"
        kinds = {"line": placed.lines, "zone": placed.zones, "ignored area": placed.ignored}
        called = (f"{k} {s.name!r}" for k in kinds for s in kinds[k] if not s.meets(size))
        return {name: f"the {name} {where.format(*size)}" for name in called}

    def check_within(self, *sources: tuple[str, Size]) -> None:
        """Refuse a shape that lies outside the frames of all these sources."""
        outside = [self.outside(size) for _, size in sources]
        for name, sentence in outside[0].items() if outside else ():
            if all(name in others for others in outside):
                raise OptionError(f"{sources[0][0]}: {sentence}")

    def ignored_boxes(self, size: Size) -> np.ndarray:
        """The boxes around the ignored areas, in a frame of this size."""
        outlines = [area.outline for area in self.at(size).ignored]
        return np.reshape([(*each.min(axis=0), *each.max(axis=0)) for each in outlines], (-1, 4))

    def distances(self, boxes: np.ndarray, anchor: str) -> np.ndarray:
        """How far each box's anchor is from the nearest line, or side of a zone."""
        points = map(tuple, anchors_of(boxes, anchor).tolist())
        depths = [[shape.depth(point) for shape in self] for point in points]
        return np.abs(depths).min(axis=-1, initial=np.inf)

    def are_ignored(self, boxes: np.ndarray, anchor: str = "feet") -> np.ndarray:
        points = map(tuple, anchors_of(boxes, anchor).tolist())
        # With some slack, as the feet of a box that the frame cuts off are on its very edge.
        inside = [any(area.depth(at) >= -_SLACK for area in self.ignored) for at in points]
        return np.array(inside, bool)


def named_texts(option: str, given: Texts) -> dict[str, str]:
    """The checked coordinates of each `--line`, `--zone` or `--ignore`, by its name."""
    found: dict[str, str] = {}
    form = {"line": "NAME=X0,Y0,X1,Y1", "zone": "NAME=X,Y,X,Y,X,Y..."}.get(option, "X,Y,X,Y,X,Y...")
    for text in [given] if isinstance(given, str) else () if given is None else given:
        check_type(option, text, str, f"text of the form {form}")
        name, _, numbers = (part.strip() for part in text.rpartition("="))
        if option == "ignore":
            name = str(len(found) + 1)
        try:
            (Line if option == "line" else Zone).parse(name, numbers)
        except ValueError as error:
            shown = text if is_plain_text(text) else repr(text)
            why = str(error) if name else f"{error}, as in {form}"
            why = why if option == "ignore" else why.replace("write ", f"write {name}=")
            raise OptionError(f"--{option} {shown}: {why}") from None
        if name in found:
            raise OptionError(f"--{option}: the name {name!r} is given twice")
        found[name] = numbers
    return found


def _along(before: Point, after: Point, share: float) -> Point:
    return before[0] + share * (after[0] - before[0]), before[1] + share * (after[1] - before[1])


def _intersect(first: Line, second: Line) -> bool:
    """Whether each has its ends well on either side of the other."""
    return all(
        math.prod(map(one.depth, other.points)) < -1e-3
        for one, other in ((first, second), (second, first))
    )
