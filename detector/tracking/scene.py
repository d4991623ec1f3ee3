"""One camera's view over time: where to scan a frame, and what its past says of each box."""

import math

import cv2
import numpy as np

from detector.base.boxes import areas
from detector.detection.scanning.search import Search
from detector.detection.scanning.tiles import Region
from detector.io.media.pictures import Picture
from detector.tracking.appearance import LENGTH, colours_of
from detector.tracking.background import Background
from detector.tracking.camera_motion import CameraMotion, thumbnail_of
from detector.tracking.model_check import ModelCheck
from detector.tracking.observations import STRONGEST, WEAKEST, Observations, Size, View
from detector.tracking.planning import ScanPlanner, region_around

IDLE_SECONDS = 0.3  # While nobody is there and nothing changes, a frame is looked at so often.
LIKENESS = (0.5, 0.9)  # Between these correlations with the background,
LIKENESS_STRENGTH = (0.1, -0.8)  # a box's strength changes by these amounts.
ODD_STRENGTH = -1.0  # It changes by so much if people have quite another height at its place.
KNOWN = 0.07  # If a track's place is known to so many heights, the last stage looks there directly.
LOST = 0.3  # Beyond so many, it is left to the foreground to show where a hidden person comes out.
CROWDED = 0.08  # If people cover a larger share of the picture, no short cut is taken.
_STRIDE = (1.15, 0.45)  # A person explains foreground so many heights tall, and of this aspect.
_DARKEST = 40.0  # A picture counts as at least so bright, in grey levels, or noise is enlarged.
_LEARNING_STEP = 0.25  # The background learns once in so many seconds.
_SUDDEN_SHARE = 0.05  # If this share of the picture changes in one frame, the camera is checked.
_RENEWAL_SHARE = 0.6  # The background starts anew if this share of the picture has been foreground
_RENEWAL_SECONDS = 1.5  # for so long: the light has changed, or the camera was knocked.
_WALKED = 0.5  # Whoever is so many heights from their first box has walked.

_NOTHING = np.empty((0, 3)), np.empty(0), np.empty(0), np.empty((0, LENGTH), np.float32)


class Scene:
    """For each frame, call `look` with the tracks as expected, and `learn` after the match."""

    def __init__(
        self,
        search: Search,
        threshold: float,
        camera: str,
        planner: ScanPlanner,
        size: Size,
        check: ModelCheck,
    ) -> None:
        self.size, self.planner, self.camera = size, planner, CameraMotion(camera)
        self.background: Background | None = None
        """None while the camera moves."""
        self._threshold, self._check = threshold, check
        # A track carries weak boxes along by itself, so raising them only adds stray ones.
        self._search = search.with_preset(kernel_ceiling=0)
        # A background rejects stray boxes better than the kernel stage, which also costs people.
        self._linear = search.with_preset(kernel_gate=math.inf)
        # Without the second cut of a window, which the track's next frame makes up for.
        self._brief = self._linear.with_preset(retry=math.inf)
        self._aspect = search.cascade.stages[-1].window.object_aspect
        self._shift = np.zeros(3)
        self._idle_until = self._calm = -math.inf
        self._looked = self._learned = -math.inf

    @property
    def has_geometry(self) -> bool:
        return self._search.geometry is not None

    def look(self, picture: Picture, time: float, tracks: np.ndarray) -> Observations:
        if time < self._idle_until and not len(tracks):
            return Observations(self._view(time), *_NOTHING)
        self._looked = time
        thumbnail = thumbnail_of(picture.luma)
        self._watch(thumbnail, time, tracks)
        self._check.weigh_view(thumbnail, self.size, time)
        view = self._view(time)
        known, explained, vague = self._expected(tracks)
        is_crowded = areas(self._boxes(known)).sum() > CROWDED * math.prod(self.size)
        regions = self.planner.regions(
            time, vague, explained[:0] if is_crowded else explained, self.background
        )
        if regions == [] and not len(tracks):
            self._idle_until = time + IDLE_SECONDS
            return Observations(view, *_NOTHING)
        image = picture.rgb
        search = self._search
        if self.background:
            search = self._linear if regions is None or is_crowded else self._brief
        found = search.find(image, self._threshold + WEAKEST - LIKENESS_STRENGTH[0], regions, known)
        boxes, scores = found.boxes, found.scores.astype(float)
        strengths = scores - self._threshold
        if self.background:
            strengths += np.interp(self.background.likeness(boxes), LIKENESS, LIKENESS_STRENGTH)
            strengths += ODD_STRENGTH * self.planner.are_odd(boxes)
        (kept,) = (strengths >= WEAKEST).nonzero()
        boxes = boxes[kept]
        # Against the picture's mean brightness, clothes keep their colours when the light changes.
        white = 2 * max(cv2.mean(thumbnail)[0], _DARKEST)
        colours = colours_of(image, boxes, white, view.geometry)
        positions = view.positions(boxes) - self._shift
        return Observations(
            view, positions, scores[kept], np.minimum(strengths[kept], STRONGEST), colours
        )

    def learn(self, time: float, tracks: np.ndarray) -> None:
        if time != self._looked:
            return
        self.planner.learn(time, tracks, self._shift)
        if self.background and (seconds := time - self._learned) >= _LEARNING_STEP:
            people = self._boxes(tracks["position"][tracks["id"] > 0] + self._shift)
            self._check.weigh_motion(self.background, people, time)
            self.background.learn(seconds, people)
            self._learned = time

    def _view(self, time: float) -> View:
        return View(time, self.size, self._shift, self._search.geometry)

    def _boxes(self, positions: np.ndarray, least_aspect: float = 0) -> np.ndarray:
        return self._view(self._looked).boxes(positions, max(self._aspect, least_aspect))

    def _expected(self, tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Region]]:
        """The known tracks' positions, the foreground that they explain, and vague regions."""
        positions = tracks["position"] + self._shift
        deviations = np.sqrt(tracks["position_variance"])
        vagueness = deviations[:, :2].max(axis=1)
        is_known = (vagueness < KNOWN) & self._search.has_second_stage
        is_vague = ~is_known & (vagueness < (LOST if self.background else math.inf))
        vague = map(region_around, positions[is_vague].tolist(), deviations[is_vague].tolist())
        striding = positions[is_known & ~np.isnan(tracks["score"])] * (1, 1, _STRIDE[0])
        return positions[is_known], self._boxes(striding, _STRIDE[1]), list(vague)

    def _watch(self, thumbnail: np.ndarray, time: float, tracks: np.ndarray) -> None:
        """Bring the camera and the background up to date."""
        before = changed = 0.0
        if self.background:
            before = self.background.changed_share
            self.background.compare(thumbnail)
            changed = self.background.changed_share
        people = self._boxes(tracks["position"] + self._shift) / (self.size * 2)
        self.camera.update(thumbnail, time, people, is_urgent=changed > before + _SUDDEN_SHARE)
        self._shift = np.append(self.camera.shift * self.size[0] / thumbnail.shape[1], 0)
        if changed <= _RENEWAL_SHARE:
            self._calm = time
        if not self.camera.is_still:
            self.background = None
        elif self.background is None or time - self._calm > _RENEWAL_SECONDS:
            # Only those who have walked are surely no part of the new background.
            way = (tracks["position"] - tracks["origin"])[:, :2]
            walkers = tracks["position"][np.hypot(*way.T) > _WALKED * tracks["position"][:, 2]]
            people = self._boxes(walkers + self._shift)
            self.background = Background(thumbnail, self.size, people)
            self._calm = self._learned = time
            self.planner.sweep_soon()
