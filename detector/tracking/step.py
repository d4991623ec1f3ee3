"""Tracking as a step of the pipeline: frames go in unscanned, and come out with their people."""

import logging
from collections import deque
from dataclasses import replace

from detector.base.boxes import Detections
from detector.io.media.frames import Gap
from detector.io.media.gaps import Blindness
from detector.io.pipeline.frame import Frame
from detector.tracking.observations import NOBODY, Size
from detector.tracking.tracker import SourceTracker

_CHECK_SECONDS = 0.25  # So often, the picture is checked for being black or frozen.
_log = logging.getLogger(__name__)


class TrackingStep:
    def __init__(self, tracker: SourceTracker) -> None:
        self.tracker = tracker
        self._waiting: deque[Frame] = deque()
        self._said_height = tracker.setup.min_height
        self._size: Size | None = None
        self._blindness, self._next_check = Blindness(), 0.0
        self._blind: str | None = None

    def feed(self, frame: Frame) -> list[Frame]:
        assert frame.moment and frame.time is not None
        earlier, was_blind = [], self._blind
        if frame.time >= self._next_check and self.tracker.is_due(frame.time):
            self._blind = self._blindness.check(frame.picture, frame.time)
            self._next_check = frame.time + _CHECK_SECONDS
        if self._size not in (None, frame.size):
            size = "{}×{}".format(*frame.size)
            _log.warning(f"{frame.source}: its frames are now {size}; lines and zones follow.")
        if frame.moment.gap is not None or (self._blind and not was_blind):
            earlier = self.flush()
        self._size = frame.size
        if self._blind:
            return [*earlier, replace(frame, detections=NOBODY, blind=self._blind)]
        found = self.tracker.update(frame.picture, frame.time)
        scene = self.tracker.scene
        assert scene
        is_fixed = self.tracker.camera == "fixed"
        height = scene.planner.smallest if is_fixed else scene.planner.min_height
        if height != self._said_height and not scene.has_geometry:
            self._said_height = height
            _log.warning(f"{frame.source}: scanning heights from {height:g} px up.")
        is_final = len(found) > len(self._waiting)
        self._waiting.append(frame if is_final else frame.without_pixels())
        return earlier + self._final(found)

    def gap(self, gap: Gap) -> list[Frame]:
        return self.flush()

    def flush(self) -> list[Frame]:
        return self._final(self.tracker.restart())

    def _final(self, found: list[Detections]) -> list[Frame]:
        return [replace(self._waiting.popleft(), detections=each) for each in found]
