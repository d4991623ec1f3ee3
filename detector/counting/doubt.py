"""Whether a camera's counts can be trusted: by what passes without a box, and by its view."""

import math
import zlib
from collections import deque

import numpy as np
from pydantic import BaseModel

from detector.base.boxes import areas
from detector.counting.counter import SourceCounter
from detector.counting.passings import Passing, PassingFinder, Sight, blobs_of
from detector.detection.model.geometry import Geometry
from detector.io.media.frames import Picture
from detector.tracking.camera_motion import quantile_picture, thumbnail_of
from detector.tracking.tracker import SourceTracker
from detector.tracking.views import SIZE, Change, change_between, view_of

_STEP = 0.19  # What moves is followed in steps of at least so many seconds.
_RECENT = (16, 90.0)  # It goes by the last so many passings, or all of so many seconds if more.
_LEAD = 3  # Doubt begins once the missed lead by so many, and ends once those with a box do.
_BEGINS, _ENDS = 0.33, 5  # For the first a box counts so much, and for the second a miss.
_SIZES = 3.0  # A blob of a person's size has an area within this factor of their boxes'.
_VIEW_SECONDS = 2.0  # So often, the view is looked at.
_LOOKS = 5  # The view is the median of so many looks, and a change must last for as many.
_MISFITS = 4  # A model is another camera's if so many steps show nothing of its own view.
_EXAMPLES = 6  # So many passings are pictured.


class Memory(BaseModel):
    """What the service keeps of a camera across restarts."""

    view: str = ""
    """Its empty scene, a grey picture of `views.SIZE` in hexadecimal."""
    home: str = ""
    """The view before a move, until its owner has checked the lines."""
    model: int = 0
    """A checksum of the model that the next three are about."""
    has_fitted: bool = False
    """Whether the model's own view has been seen."""
    is_stale: bool = False
    """Whether the view has changed since."""
    is_missing: bool = False
    """Whether too many pass without a box."""
    is_unproven: bool = False
    """Whether too few have passed with a box since the view changed."""
    are_people: bool | None = None
    """What the owner says of the things that pass without a box."""


class DoubtWatch:
    """Let it `see` the tracker after each frame. It outlives a lost connection."""

    def __init__(self, memory: Memory | None = None) -> None:
        self.memory = memory or Memory()
        self.moves = 0
        """How often the view has changed, or come back."""
        self.missed: deque[Sight] = deque(maxlen=_EXAMPLES)
        self.boxed: list[Sight] = []
        """Small pictures of what has passed: lately without a box, and at first with one."""
        self._blobs, self._tracks = PassingFinder(), PassingFinder()
        self._geometry: Geometry | None = None
        self._recent: list[tuple[float, Passing]] = []
        self._people: deque[float] = deque(maxlen=_RECENT[0])
        self._looks: deque[np.ndarray] = deque(maxlen=_LOOKS)
        self._changes: deque[Change] = deque(maxlen=_LOOKS)
        self._stepped = self._looked = -math.inf
        self._is_fogged = self._has_shapes = False
        self._misfits = 0
        self._seen: np.ndarray | None = None

    @property
    def needs_model(self) -> bool:
        """Whether the view is no longer the one that the model has been tried on."""
        return self.memory.is_stale or self._misfits >= _MISFITS

    @property
    def has_learned(self) -> bool:
        return bool(self._geometry) and not self.needs_model

    @property
    def doubt(self) -> str | None:
        """One of `DOUBTS`."""
        if self._is_fogged:
            return "fogged"
        if (self.needs_model or self.memory.is_unproven) and (self._has_shapes or self._geometry):
            return "moved"
        return "missed" if self.memory.is_missing else None

    @property
    def is_unanswered(self) -> bool:
        return self.memory.is_missing and self.memory.are_people is None

    def see(self, tracker: SourceTracker, picture: Picture, counter: SourceCounter) -> None:
        if not (scene := tracker.scene):
            return
        time, background = tracker.given_time, scene.background
        self._has_shapes = any(counter.typed_shapes)
        self._use(tracker.setup.model.geometry)
        has_looked = not background or background.thumbnail is not self._seen
        self._seen = background.thumbnail if background else None
        if not has_looked or 0 <= time - self._stepped < _STEP:
            return
        self._stepped = time
        if self._geometry and not self.memory.has_fitted:
            self._try(self._geometry.fits(scene.size, thumbnail_of(picture.luma)))
        if not background:
            return
        if not 0 <= time - self._looked < _VIEW_SECONDS:
            self._looked = time
            self._look(view_of(background.expected))
        if self._is_fogged:  # what is missed now says nothing of the model
            return
        people = scene.people(tracker.association.tracks)
        shapes = counter.typed_shapes.at(scene.size, counter.first_size)
        moment = people, time, shapes, counter.anchor, picture, picture.size[0] / scene.size[0]
        # One blob may hold a whole crowd, so those with a box are counted by their tracks.
        missed = [e for e in self._blobs.update(blobs_of(background), *moment) if not e[0].person]
        for passing, sight in self._tracks.update(people, *moment) + missed:
            self._weigh(passing, time, sight)

    def answer(self, are_people: bool | None) -> None:
        """None takes the answer back."""
        self.memory.are_people = are_people
        if are_people is False:
            self.memory.is_missing = self.memory.is_unproven = False
            self._recent = []

    def lines_are_right(self, were_changed: bool) -> None:
        """Its owner has looked. After a move, a learned model must still fit the view."""
        memory = self.memory
        if memory.is_stale and self._geometry:
            memory.has_fitted, self._misfits = False, _MISFITS
        memory.home, memory.is_stale = "", False
        memory.is_unproven &= bool(self._geometry)
        if self._is_fogged:  # the view may simply have become plainer
            memory.view, self._is_fogged = "", False
        if were_changed:
            memory.is_missing, self._recent = False, []

    def _use(self, geometry: Geometry | None) -> None:
        """A new model starts afresh, but a doubt lasts until it has proved itself."""
        if geometry is self._geometry and self.memory.model:
            return
        self._geometry, model = geometry, zlib.crc32(repr(geometry and geometry.view).encode())
        if model != self.memory.model:
            self.memory.model, self.memory.has_fitted, self.memory.is_stale = model, False, False
            self._misfits = 0
            self._forget()

    def _try(self, fits: bool) -> None:
        if fits and self._misfits >= _MISFITS:  # the camera has turned to where it belongs
            self.memory.view, self.memory.is_stale = "", False
            self._looks.clear()
        self.memory.has_fitted, self._misfits = fits, 0 if fits else self._misfits + 1

    def _forget(self) -> None:
        self._recent, self.boxed = [], []
        self._people.clear()
        self.missed.clear()

    def _look(self, view: np.ndarray) -> None:
        self._looks.append(view)
        if len(self._looks) < _LOOKS:
            return
        memory, view = self.memory, quantile_picture(self._looks)
        memory.view = memory.view or view.tobytes().hex()
        self._changes.append(change := change_between(_grey(memory.view), view, self._is_fogged))
        if self._changes.count(change) < _LOOKS or change == "dark":
            return
        self._is_fogged = change == "fogged"
        is_home = memory.home and change_between(_grey(memory.home), view) == "none"
        if change == "moved" or (is_home and change != "none"):
            memory.home = "" if is_home else memory.home or memory.view
            # A model that was learned in the meantime is now the stale one.
            memory.is_stale = memory.is_unproven = not (is_home and memory.is_stale)
            memory.is_missing, memory.are_people = False, memory.are_people or None
            self.moves, self._is_fogged = self.moves + 1, False
            self._forget()
        if change != "none" and not self._is_fogged:
            memory.view = view.tobytes().hex()
            self._changes.clear()

    def _weigh(self, passing: Passing, time: float, sight: Sight) -> None:
        memory = self.memory
        if passing.person:
            self._people.append(passing.person)
            if len(self.boxed) < _EXAMPLES:
                self.boxed.append(sight.kept())
        elif memory.are_people is False or not self._counts(passing):
            return
        else:
            self.missed.append(sight.kept())
        recent = [each for each in [*self._recent, (time, passing)] if self._counts(each[1])]
        lately = sum(0 <= time - then <= _RECENT[1] for then, _ in recent)
        self._recent = recent[-max(lately, _RECENT[0]) :]
        boxed = sum(bool(each.person) for _, each in self._recent)
        missed = len(self._recent) - boxed
        if missed - _BEGINS * boxed >= _LEAD:
            memory.is_missing = True
        elif boxed - _ENDS * missed >= _LEAD:
            memory.is_missing, memory.is_unproven = False, self.needs_model and memory.is_unproven

    def _counts(self, passing: Passing) -> bool:
        """Whether it has a person's size. Until some have been seen, anything may."""
        if passing.person or len(people := sorted(self._people)) < _LEAD:
            return True
        small, large = people[len(people) // 4], people[3 * len(people) // 4]
        return bool(small / _SIZES <= areas(passing.box) <= large * _SIZES)


def _grey(view: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(view), np.uint8).reshape(SIZE[::-1])
