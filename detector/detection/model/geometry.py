"""How a fixed camera sees people: how long, how wide and how far leaning at each place.

A person is an upright ellipsoid on a level floor. Six numbers then describe any camera, from one
at eye level to a fisheye on the ceiling, and a few dozen people are enough to fit them.

A position is a person's centre x, centre y and length: their extent in the picture from head to
feet, in whichever direction they lean.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from detector.base.runtime.compiling import brief_kernel

GIRTH = 0.35
"""A person's mean width over their height."""
VIEW = (48, 36)
"""The width and height of the picture by which a camera knows its own scene."""
ANOTHER_CAMERA = (
    "This model was adapted to another camera or view, and does not fit this footage. "
    "Run pedhog adapt on this footage, or use the bundled model."
)
_HORIZON = 1e-3  # the sine of the least angle below the horizon at which anybody stands
_SLIGHT_LEAN = 0.12  # radians of lean up to which people are scanned as if upright
_SAME_SHAPE = 0.03  # the share by which two frames of one camera may differ in aspect
_SAME_VIEW = 0.45  # the correlation of two pictures' edges from which they show one scene
_FEET_IN_VIEW = 0.55  # the width over the length up to which a box's lower edge is at the feet
# People who look 1.1 times as stout as they are may hide each other wholly; at 1.4, only by 45%.
_OVERLAPS = (1.1, 1.4), (1.0, 0.45)

# What a model file may hold.
_Pixels = Annotated[int, Field(ge=1, le=100_000)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Ratio = Annotated[float, Field(ge=0.01, le=100)]
_Angle = Annotated[float, Field(ge=-math.pi, le=math.pi)]


class Figures(NamedTuple):
    """How people look at some places: parallel arrays."""

    leans: np.ndarray
    """Clockwise from upright, in radians."""
    lengths: np.ndarray
    widths: np.ndarray


@dataclass(frozen=True)
class Geometry:
    size: tuple[_Pixels, _Pixels]
    """The width and height of the frames that the lengths in pixels refer to."""
    focal: _Ratio
    """The focal length over the frame's diagonal."""
    tilt: _Angle
    """How far the camera looks down, in radians."""
    roll: _Angle
    """The lean of a person in the middle of the picture."""
    elevation: Annotated[float, Field(ge=0.001, le=10_000)]
    """Of the camera above a person's middle, in their heights."""
    girth: _Ratio = GIRTH
    lens: Annotated[float, Field(ge=0.01, le=1)] = 1.0
    """1 keeps straight lines straight, and near 0 is a fisheye."""
    aspect: _Ratio = GIRTH
    """The width over the length that the model expects, and that each place is stretched to."""
    spread: Annotated[float, Field(ge=1, le=4)] = 1.15
    """By this factor a person may be longer or shorter than is usual at their place."""
    shortest: Annotated[float, Field(ge=1, le=100_000)] = 1.0
    """Towards the horizon, the scan ends where people are this long."""
    usual: tuple[_Share, _Share] = (0.5, 0.5)
    """Where most people were seen, in shares of the frame."""
    pace: tuple[_Ratio, _Ratio] = (0.7, 0.2)
    """How fast people go across and down the picture, in their lengths a second."""
    view: Annotated[str, Field(pattern=f"^([0-9a-fA-F]{{{2 * math.prod(VIEW)}}})?$")] = ""
    """The empty scene: a grey picture of size `VIEW`, in hexadecimal."""

    def figures(self, points: np.ndarray) -> Figures:
        """Of people whose centres are at these (n, 2) points."""
        return Figures(*self._looks(points)[:3])

    def extents(self, points: np.ndarray) -> np.ndarray:
        """The width and height of the box around a person at each point, over their length."""
        return self._looks(points)[3:].T

    def _looks(self, points: np.ndarray) -> np.ndarray:
        focal, looks = self.focal * math.hypot(*self.size), np.empty((5, len(points)))
        camera = (focal, self.tilt, self.roll, self.elevation, self.girth, self.lens)
        offsets = np.subtract(points, (self.size[0] / 2, self.size[1] / 2), order="C")
        _project(offsets, *map(float, camera), looks)
        return looks

    def boxes(self, positions: np.ndarray) -> np.ndarray:
        """The boxes around the people at these (n, 3) positions."""
        half = self.extents(positions[:, :2]) * positions[:, 2:] / 2
        return np.hstack([positions[:, :2] - half, positions[:, :2] + half])

    def positions(self, boxes: np.ndarray) -> np.ndarray:
        """The inverse of `boxes`."""
        points, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        return np.column_stack([points, sizes.sum(axis=1) / self.extents(points).sum(axis=1)])

    def uprights(self, points: np.ndarray) -> np.ndarray:
        leans, lengths, widths = self.figures(points)
        return uprights(leans * self._is_worth_turning, widths / lengths / self.aspect)

    @cached_property
    def usual_figure(self) -> tuple[float, float, float]:
        """The lean, length and width of a person where most were seen."""
        lean, length, width = self.figures(np.multiply([self.usual], self.size))
        return float(lean[0]), float(length[0]), float(width[0])

    @cached_property
    def _is_worth_turning(self) -> bool:
        """A level camera's people hardly lean, and upright pieces are much cheaper to cut."""
        corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * self.size
        return bool(np.abs(self.figures(corners).leans).max() > _SLIGHT_LEAN)

    @property
    def is_overhead(self) -> bool:
        """Whether most people are seen from so far above that their legs hardly show."""
        _, length, width = self.usual_figure
        return width > _FEET_IN_VIEW * length

    @property
    def most_overlap(self) -> float:
        """The share of a box that may lie in another's. From above, nobody hides anybody."""
        _, length, width = self.usual_figure
        return float(np.interp(width / length / min(self.girth, GIRTH), *_OVERLAPS))

    @property
    def anchor(self) -> str:
        """The point of a box that lines and zones should go by."""
        return "centre" if self.is_overhead or abs(self.usual_figure[0]) > math.pi / 6 else "feet"

    def at(self, size: tuple[int, int]) -> "Geometry | None":
        """The same camera at another resolution. None if the frames have another shape."""
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        if abs(across / down - 1) > _SAME_SHAPE:
            return None
        return replace(self, size=size, shortest=self.shortest * down)

    def with_own_shape(self) -> "Geometry":
        """For a window in the shape of a usual person, who then needs no stretching."""
        _, length, width = self.usual_figure
        return replace(self, aspect=width / length)

    def with_view(self, grey: np.ndarray) -> "Geometry":
        return replace(self, view=_small(grey).tobytes().hex())

    def fits(self, size: tuple[int, int], grey: np.ndarray) -> bool:
        """Whether a frame has this camera's shape, and its edges where the camera's scene has."""
        if self.at(size) is None or not self.view:
            return self.at(size) is not None
        known = np.frombuffer(bytes.fromhex(self.view), np.uint8).reshape(VIEW[::-1])
        own, other = _edges(known), _edges(_small(grey))
        # People add edges, so only the places of the scene's own edges are compared.
        weights = np.abs(own)
        agreement = (weights * own * other).sum()
        most = math.sqrt((weights * own**2).sum() * (weights * other**2).sum())
        return bool(agreement >= _SAME_VIEW * most)

    def description(self) -> str:
        facts = self.facts()
        return (
            "The camera looks down by about {degrees_looking_down}°. A usual person is "
            "{usual_length} px long and {usual_width} px wide, and leans by {degrees_leaning}°. "
            "Lines and zones go by the {anchor}."
        ).format(**facts)

    def facts(self) -> dict[str, Any]:
        """The geometry in a user's terms."""
        lean, length, width = self.usual_figure
        return {
            "frame": {"width": self.size[0], "height": self.size[1]},
            "degrees_looking_down": round(math.degrees(self.tilt)),
            "degrees_leaning": round(math.degrees(lean)),
            "usual_length": round(length),
            "usual_width": round(width),
            "shortest": round(self.shortest),
            "anchor": self.anchor,
        }


@brief_kernel
def _project(
    offsets: np.ndarray,
    focal: float,
    tilt: float,
    roll: float,
    elevation: float,
    girth: float,
    lens: float,
    looks: np.ndarray,
) -> None:
    """For each offset from the picture's middle: a lean, length and width, and the two extents."""
    level, steep = math.cos(tilt), math.sin(tilt)
    right, down = -level * math.sin(roll), level * math.cos(roll)
    for at in range(len(offsets)):
        x, y = offsets[at, 0] / focal + 1e-9, offsets[at, 1] / focal
        radius = math.hypot(x, y)
        angle = min(math.atan(lens * radius) / lens, 0.9 * math.pi)  # from the camera's axis
        x, y, sine, cosine = x / radius, y / radius, math.sin(angle), math.cos(angle)
        # The direction of gravity: along the ray, outwards from the picture's middle, and around.
        along = (right * x + down * y) * sine + steep * cosine
        outwards = (right * x + down * y) * cosine - steep * sine
        around = down * x - right * y
        across = max(math.hypot(outwards, around), 1e-12)
        # The lens enlarges the two directions differently.
        radial, tangential = 1 + (lens * radius) ** 2, radius / sine
        outwards, around = radial * outwards / across, tangential * around / across
        zoom = max(math.hypot(outwards, around), 1e-9)
        scale = focal * max(along, _HORIZON) / elevation
        looks[0, at] = lean = math.atan2(around * y - outwards * x, outwards * y + around * x)
        looks[1, at] = length = scale * zoom * math.hypot(across, girth * along)
        looks[2, at] = width = scale * radial * tangential / zoom * girth
        looks[3, at] = math.hypot(math.sin(lean), width / length * math.cos(lean))
        looks[4, at] = math.hypot(math.cos(lean), width / length * math.sin(lean))


def uprights(leans: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """(n, 2, 2): what turns a step in a model's upright view into one in the picture."""
    sine, cosine = np.sin(leans), np.cos(leans)
    return np.stack([cosine * stretches, -sine, sine * stretches, cosine], axis=1).reshape(-1, 2, 2)


def _small(grey: np.ndarray) -> np.ndarray:
    import cv2  # here, so that detecting in a photo need not load it

    return cv2.resize(grey, VIEW, interpolation=cv2.INTER_AREA)


def _edges(small: np.ndarray) -> np.ndarray:
    """Gradients across and down. Their roots, so that a few strong ones do not decide."""
    steps = np.array(np.gradient(small.astype(np.float32)))
    return np.sign(steps) * np.sqrt(np.abs(steps))
