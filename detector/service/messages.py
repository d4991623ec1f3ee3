"""What the service and its workers tell each other."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from detector.base.shapes import Size
from detector.counting.site import Camera
from detector.service.store.store import Item

HANGS = "its worker hangs"  # at this trouble, its process is started again
Word = Literal["yes", "no", "again", "lines"]
"""Whether those are people, that a no is taken back, or that the lines are right."""


class Shot(NamedTuple):
    """A small frame without boxes, for the check of a line."""

    time: float
    seconds: float
    """Since the shot before, by the camera's own time."""
    jpeg: bytes


class Update(NamedTuple):
    """How a worker is doing, and what it has seen since its last one. It is its heartbeat too."""

    camera: str
    items: Sequence[Item] = ()
    trouble: str | None = None
    """Why the camera is not observed."""
    frames: int = 0
    late: int = 0
    """How many frames were skipped to keep up."""
    size: Size | None = None
    notes: Sequence[str] = ()
    """What it is learning, and why its counts may be too low."""
    doubt: str | None = None
    """Why its counts are probably too low now."""
    shots: Sequence[Shot] = ()
    answers: Sequence[Word] = ()
    """Those that its owner can give now."""
    has_learned: bool = False
    memory: str = ""
    """What the camera's next worker must know, also after the service has been restarted."""
    drawn_for: Size | None = None
    """The size of the frames that its shapes in pixels refer to."""


class Answer(NamedTuple):
    camera: str
    word: Word


class Photo(NamedTuple):
    """A worker that is sent an empty one answers with its own."""

    camera: str
    subject: str
    """The "question", whom it has "learned" to find, or else the newest frame with its boxes."""
    jpeg: bytes = b""


class Film(NamedTuple):
    """Asks for shots until this monotonic time."""

    camera: str
    until: float


Request = Answer | Camera | Film | Photo
"""What a worker is sent. A camera brings new shapes."""
