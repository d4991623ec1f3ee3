"""What was seen in one frame, in the terms that tracking works in."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from detector.base.boxes import Detections, areas, centres, intersections
from detector.detection.model.geometry import Geometry
from detector.tracking.appearance import LENGTH

# A box's strength is its score less the threshold, so these hold for any model.
WEAKEST = -1.0  # From this strength, a box may continue a track.
NEUTRAL = -0.3  # A stronger box speaks for a person and may start a track; a weaker one, against.
STRONGEST = 1.0  # No box counts as stronger, so that a single one never makes a person.
GLANCE = 0.15  # Frames fewer seconds apart than this partly repeat the same evidence.
MEMORY = 3.0  # For so many seconds after their last box, someone is still expected.
IN_VIEW = 0.3  # A box is reported if this share of it lies inside the frame.
CUT_OFF = 0.8  # With a smaller share of a box inside the frame, the edge explains a miss.
HIDDEN = 0.35  # With a larger share of a box covered by others, they explain a miss.

Size = tuple[int, int]
"""A frame's width and height."""

NOBODY = Detections(np.empty((0, 4)), np.empty(0), np.empty(0, np.int64))


@dataclass(frozen=True, eq=False)
class View:
    """When a frame was taken, and what it shows of the scene."""

    time: float
    looked: float
    """When a frame was last scanned: `time`, if this one was."""
    size: Size
    shift: np.ndarray
    """(3,): what the camera's turning adds to a position in the scene to give one in the frame."""
    geometry: Geometry | None = None
    """With it, a position's height is the person's length, in whichever way they lean."""

    def boxes(self, positions: np.ndarray, aspect: float) -> np.ndarray:
        """Around the people at these positions in the frame. `aspect` is that of upright ones."""
        if self.geometry and len(positions):
            return self.geometry.boxes(positions)
        return positions @ _to_corners(aspect)

    def positions(self, boxes: np.ndarray) -> np.ndarray:
        if self.geometry:
            return self.geometry.positions(boxes)
        return np.column_stack([centres(boxes), boxes[:, 3] - boxes[:, 1]])


@dataclass(frozen=True, eq=False)
class Observations:
    """Parallel arrays, with a row for each box."""

    view: View
    positions: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """(n, 3): centre x, centre y and height in the scene."""
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    strengths: np.ndarray = field(default_factory=lambda: np.empty(0))
    """How far each score is above the threshold, once the background has had its say."""
    gains: np.ndarray = field(default_factory=lambda: np.empty(0))
    """How much of that is owed to the foreground."""
    colours: np.ndarray = field(default_factory=lambda: np.empty((0, LENGTH), np.float32))

    def with_guesses(self, positions: np.ndarray, colours: np.ndarray) -> "Observations":
        """With boxes that no model has scored, and that speak neither for a person nor against."""
        return Observations(
            self.view,
            np.vstack([self.positions, positions]),
            np.append(self.scores, np.full(len(positions), np.nan)),
            np.append(self.strengths, np.full(len(positions), NEUTRAL)),
            np.append(self.gains, np.zeros(len(positions))),
            np.vstack([self.colours, colours]),
        )


@cache
def _to_corners(aspect: float) -> np.ndarray:
    return np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-aspect / 2, -0.5, aspect / 2, 0.5]])


def cut_to(boxes: np.ndarray, size: Size) -> np.ndarray:
    return np.minimum(np.maximum(boxes, 0), size * 2)


def visible_shares(boxes: np.ndarray, size: Size) -> np.ndarray:
    """The part of each box that lies inside the frame."""
    inside = np.minimum(boxes[:, 2:], size) - np.maximum(boxes[:, :2], 0)
    shares = np.maximum(inside, 0) / (boxes[:, 2:] - boxes[:, :2])
    return shares[:, 0] * shares[:, 1]


def are_hidden(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return intersections(boxes, others).sum(axis=1) > HIDDEN * areas(boxes)
