"""The tracker that users call, and the one behind it that takes each frame through the steps."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Literal

import cv2
import numpy as np

from detector.base import defaults
from detector.base.boxes import Detections
from detector.base.errors import OptionError, check_type
from detector.base.options import with_keywords
from detector.base.runtime.workers import Threads, thread_count
from detector.detection.detector import model_of
from detector.detection.model.geometry import GIRTH
from detector.detection.scanning.cascade import Cascade
from detector.detection.scanning.search import Search
from detector.io.media.frames import Picture
from detector.io.media.images import as_pixels, check_channels
from detector.tracking import glances
from detector.tracking.association import Association
from detector.tracking.lookahead import LookAhead
from detector.tracking.model_check import ModelCheck
from detector.tracking.observations import Observations, Size
from detector.tracking.options import TrackerOptions
from detector.tracking.planning import ScanPlanner
from detector.tracking.scene import Scene

_MOVING = 0.5  # Where something moves, people are looked for down to this share of the usual.
_UPRIGHT = 0.5  # An object with a smaller width over height has the shape of a person.
_LEAST_STEP = 1e-3  # Frames that share a timestamp are taken to be so many seconds apart.


class Tracker:
    """Follows people through the frames of one camera, from the past alone.

    The keywords are the options of `pedhog track` that `TrackerOptions` describes. Boxes that
    score below the `threshold` still continue a track.
    """

    @with_keywords(positional="model", without=["online"])
    def __init__(self, options: TrackerOptions) -> None:
        self._tracker = SourceTracker(TrackerSetup(options=options))

    def update(
        self, image: np.ndarray, time: float, channels: Literal["rgb", "bgr"] = "rgb"
    ) -> Detections:
        """The people in the next frame, with their `ids`. `time` is in seconds."""
        check_channels(channels)
        check_type("time", time, Real, "a number of seconds")
        if not (math.isfinite(time) and time >= self._tracker.given_time):
            raise OptionError(f"the time must be finite and must not run backwards, but is {time}")
        pixels = np.ascontiguousarray(as_pixels(image))
        if pixels.shape[2] == 1:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        elif channels == "bgr":
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
        return self._tracker.update(_GivenPicture(pixels), float(time))[0]


class _GivenPicture(Picture):
    @property
    def luma(self) -> np.ndarray:
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)


class TrackerSetup:
    """The tracker's options with their model loaded, and what follows from the two."""

    @with_keywords(positional="model")
    def __init__(self, options: TrackerOptions) -> None:
        self.model = model = model_of(options)
        self.threshold = model.threshold if options.threshold is None else options.threshold
        self.min_height, self.camera = options.min_height, options.camera
        self.threads = thread_count(options.threads)
        self.skips_frames = options.preset != defaults.PresetName.accurate
        heights = options.min_height, options.max_height
        self._cascade = Cascade.of(model, options.preset, *heights, Threads(self.threads))
        self.aspect = model.object_aspect
        """The width over the height of the reported boxes."""
        if defaults.is_people(model.label):  # the detector's are wider, to hold a full stride
            self.aspect = min(self.aspect, GIRTH)

    def search(self, size: Size) -> Search:
        """For frames of this size, down to the shortest person who may be wanted."""
        return Search.of(self.model, self._cascade, size, self.min_height)


class SourceTracker:
    """Takes one source's frames through the scene, the association and the look-ahead."""

    def __init__(
        self,
        setup: TrackerSetup,
        *,
        looks_ahead: bool = False,
        first_id: int = 1,
        ignored: Callable[[Size], np.ndarray] = lambda size: np.empty((0, 4)),
    ) -> None:
        """`ignored` gives the boxes, in a frame of some size, in which motion does not matter."""
        self.setup, self.association = setup, Association(setup.aspect, first_id)
        self.check = ModelCheck(ignored)
        self.scene: Scene | None = None
        self.given_time = self._time = self._next_look = -math.inf
        self.skips_frames = setup.skips_frames
        """Whether `glances` chooses the frames that are scanned."""
        self.clearances: Callable[[np.ndarray], np.ndarray | float] = lambda boxes: math.inf
        """How many pixels each box is from a place where its exact path matters."""
        self._ahead = LookAhead(setup.aspect, first_id) if looks_ahead else None
        self._frames: Counter[str] = Counter()
        self._zooms: deque[tuple[float, float]] = deque()  # from the scene to each frame that waits

    @property
    def camera(self) -> str | None:
        """What the camera has been for most of the frames."""
        return self._frames.most_common(1)[0][0] if self._frames else None

    def is_due(self, time: float) -> bool:
        """Whether the next frame is looked at: of two, the one nearer to the planned time is."""
        return time + (time - self._time) / 2 >= self._next_look or time < self._time

    def update(self, picture: Picture, time: float) -> list[Detections]:
        """Take a frame, and return the people of those that are now final: online, of this one."""
        earlier = []
        if not self.scene or (self.scene.size != picture.size and not len(self.association.tracks)):
            earlier = self.restart()
            self.scene = self._scene(picture.size)
        (width, height), size = picture.size, self.scene.size
        self._zooms.append((width / size[0], height / size[1]))
        is_due = self.is_due(time)
        self.given_time, self._time = time, max(time, self._time + _LEAST_STEP)
        if is_due:
            seen, keys = self._look(self.scene, picture)
        else:
            seen, keys = Observations(self.scene.view(self._time)), np.empty(0, np.int64)
        self._frames["fixed" if self.scene.background else "moving"] += 1
        if self._ahead:
            return earlier + self._at_their_size(self._ahead.add(seen, keys))
        return self._at_their_size([self.association.reported(seen.view)])

    def _look(self, scene: Scene, picture: Picture) -> tuple[Observations, np.ndarray]:
        association, time, zoom = self.association, self._time, self._zooms[-1]
        if picture.size != scene.size:  # the new resolution waits until nobody is in view
            resized = cv2.resize(picture.rgb, scene.size, interpolation=cv2.INTER_AREA)
            picture = _GivenPicture(resized)
        association.advance(time)
        seen, keys = association.update(scene.look(picture, time, association.tracks))
        scene.learn(time, association.tracks)
        # A camera that moves takes the boxes with it, which only a look can tell.
        if self.skips_frames and scene.background:
            boxes, tracks = association.boxes(seen.view) * (zoom * 2), association.tracks
            # Looking ahead fills in the path between two looks. Online it is a guess, which may
            # lead over a line.
            clearances = math.inf if self._ahead else self.clearances(boxes) / zoom[1]
            pause = glances.pause(tracks, time, clearances)
            self._next_look = time + (glances.IDLE if scene.is_idle else pause)
        return seen, keys

    def use(self, setup: TrackerSetup) -> None:
        """Go on with another model. The tracks stay."""
        self.setup, self.check = setup, ModelCheck(self.check.ignored)
        self.scene = self.scene and self._scene(self.scene.size)

    def restart(self) -> list[Detections]:
        """End every track, forget the scene, and return the frames that wait. Ids go on."""
        self.association.clear()
        self.scene = None
        return self._at_their_size(self._ahead.finish()) if self._ahead else []

    def _at_their_size(self, frames: list[Detections]) -> list[Detections]:
        zoomed = ((found, self._zooms.popleft()) for found in frames)
        return [
            replace(each, boxes=each.boxes * (x, y, x, y)) if each else each
            for each, (x, y) in zoomed
        ]

    def _scene(self, size: Size) -> Scene:
        setup, search, self._next_look = self.setup, self.setup.search(size), -math.inf
        lowest, is_free = search.cascade.min_height, setup.min_height is None
        # Cars and faces do not have the shape that motion speaks for.
        is_upright = defaults.is_people(setup.model.label) or setup.aspect < _UPRIGHT
        if is_free and is_upright and not search.geometry:
            search = replace(search, cascade=replace(search.cascade, min_height=lowest * _MOVING))
        planner = ScanPlanner(size, search, lowest, may_raise=is_free)
        return Scene(search, setup.threshold, setup.camera, planner, self.check, is_upright)
