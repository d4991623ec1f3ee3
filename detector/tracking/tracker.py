"""The tracker that users call."""

import math
from collections import Counter
from numbers import Real
from typing import Any, Literal

import cv2
import numpy as np

from detector.base import defaults
from detector.base.detections import Detections
from detector.base.errors import OptionError, check_type
from detector.base.runtime.workers import Threads, thread_count
from detector.counting.site import Camera
from detector.detection.detector import ModelLike, as_model
from detector.detection.model import without_kernel
from detector.detection.model.geometry import GIRTH
from detector.detection.scanning.cascade import Cascade, check_size
from detector.detection.scanning.search import Search
from detector.io.media.arrays import as_pixels, check_channels
from detector.io.media.pictures import Picture
from detector.tracking.association import Association
from detector.tracking.attention import Attention
from detector.tracking.doubts import Doubts
from detector.tracking.lookahead import LookAhead
from detector.tracking.scene import Scene

_SMALLEST_SHARE = 1 / 18  # of the frame's shorter side: smaller people cost too much to look for
_LEAST_STEP = 1e-3  # seconds, for frames that share a timestamp


class Tracker:
    """Follows people through the frames of one camera, from the past alone.

    Args:
        model, preset, max_height, threads: as for `Detector`.
        threshold: the score that speaks for a person. Weaker boxes still continue a track.
        min_height: the shortest person to look for, in pixels. Default: chosen from the footage.
        camera: "fixed", "moving", or "auto" to tell them apart.
        linear: leave out the model's kernel stage.
    """

    def __init__(
        self,
        model: ModelLike = defaults.MODEL,
        *,
        preset: str = defaults.PRESET,
        threshold: float | None = None,
        min_height: float | None = None,
        max_height: float | None = None,
        threads: int | None = None,
        camera: str = defaults.CAMERA,
        linear: bool = False,
    ) -> None:
        self._follower = Follower(TrackerOptions(settings=Camera().but(locals())))

    def update(
        self, image: np.ndarray, time: float, channels: Literal["rgb", "bgr"] = "rgb"
    ) -> Detections:
        """The people in the next frame, with their `ids`. `time` is in seconds."""
        check_channels(channels)
        check_type("time", time, Real, "a number of seconds")
        if not (math.isfinite(time) and time >= self._follower.given_time):
            raise OptionError(f"the time must be finite and must not run backwards, but is {time}")
        pixels = np.ascontiguousarray(as_pixels(image))
        if pixels.shape[2] == 1:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        elif channels == "bgr":
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
        return self._follower.follow(_GivenPicture(pixels), float(time))[0]


class _GivenPicture(Picture):
    @property
    def luma(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)


class TrackerOptions:
    """A camera's settings with its model loaded, and what follows from the two."""

    def __init__(
        self, model: ModelLike | None = None, *, settings: Camera | None = None, **options: Any
    ) -> None:
        self.settings = settings = (settings or Camera()).but({"model": model, **options})
        self.model = as_model(defaults.MODEL if settings.has_to_learn else settings.model)
        self.model = without_kernel(self.model) if settings.linear else self.model
        self.threshold = self.model.threshold if settings.threshold is None else settings.threshold
        geometry = self.model.geometry
        self.anchor: str = settings.anchor or (geometry.anchor if geometry else "feet")
        self.min_height, self.camera = settings.min_height, settings.camera
        self.threads = thread_count(settings.threads)
        self._preset, self._max_height = settings.preset, settings.max_height
        self.cascade((1, 1))  # wrong heights are refused now
        self.aspect = self.model.object_aspect
        if self.is_for_people:  # the detector's boxes are wider, to hold a full stride
            self.aspect = min(self.aspect, GIRTH)

    @property
    def is_for_people(self) -> bool:
        return defaults.is_people(self.model.label)

    def ignored_boxes(self, size: tuple[int, int]) -> np.ndarray:
        outlines = [area.outline for area in self.settings.shapes.at(size).ignored]
        return np.reshape([(*each.min(axis=0), *each.max(axis=0)) for each in outlines], (-1, 4))

    def cascade(self, size: tuple[int, int]) -> Cascade:
        """The search of frames of this size, down to the shortest person who may be wanted."""
        lowest = self.min_height
        if lowest is None:
            # A model that was fitted to small objects has a lower height than its window.
            usual, natural = self.model.object_height, self.model.stages[-1].window.object_height
            lowest = min(max(natural / 2, round(min(size) * _SMALLEST_SHARE)), usual)
            lowest = min(lowest, self._max_height or math.inf)
        workers = Threads(self.threads)
        cascade = Cascade.of(self.model, self._preset, lowest, self._max_height, workers)
        check_size(self.model, lowest, *size)
        return cascade


class Follower:
    """Takes one source's frames through the scene, the association and the look-ahead."""

    def __init__(
        self, options: TrackerOptions, first_id: int = 1, *, looks_ahead: bool = False
    ) -> None:
        self.association = Association(options.aspect, first_id)
        self._ahead = LookAhead(options.aspect, first_id) if looks_ahead else None
        self.scene: Scene | None = None
        self.given_time = self._time = -math.inf
        self._options = options
        self._doubts = Doubts(options.model.geometry, options.ignored_boxes)
        self._stillness: Counter[bool] = Counter()

    @property
    def camera(self) -> str | None:
        """What the camera has been for most of the frames."""
        if not self._stillness:
            return None
        return "fixed" if self._stillness[True] > self._stillness[False] else "moving"

    def notes(self) -> list[str]:
        """Sentences on why the tracks may miss people."""
        return self._doubts.notes()

    def follow(self, picture: Picture, time: float) -> list[Detections]:
        """Take a frame, and return the people of those that are now final: online, of this one."""
        earlier = []
        if self.scene is None or self.scene.size != picture.size:
            earlier = self.restart()
            self.scene = self._scene(picture.size)
        self.given_time, self._time = time, max(time, self._time + _LEAST_STEP)
        self.association.advance(self._time)
        seen = self.scene.look(picture, self._time, self.association.tracks)
        keys = self.association.update(seen)
        self.scene.learn(self._time, self.association.tracks)
        self._stillness[self.scene.camera.is_still] += 1
        if self._ahead is None:
            return [self.association.reported(seen.view)]
        return earlier + self._ahead.add(seen, keys)

    def restart(self) -> list[Detections]:
        """End every track, forget the scene, and return the frames that wait. Ids go on."""
        self.association.clear()
        self.scene = None
        return self._ahead.finish() if self._ahead else []

    def _scene(self, size: tuple[int, int]) -> Scene:
        options = self._options
        search = Search.of(options.model, options.cascade(size), size, options.min_height)
        lowest, may_raise = search.cascade.min_height, options.min_height is None
        attention = Attention(size, lowest, may_raise, search.geometry)
        return Scene(search, options.threshold, options.camera, attention, size, self._doubts)
