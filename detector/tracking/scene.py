"""One camera's view over time: where to scan a frame, and what its past says of each box."""

import math
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from detector.base.boxes import areas, intersections, ious
from detector.detection.scanning.candidates import Candidates, merged_boxes
from detector.detection.scanning.search import Search
from detector.detection.scanning.tiles import Region
from detector.io.media.frames import Picture
from detector.tracking import evidence
from detector.tracking.appearance import colours_of
from detector.tracking.background import PIXELS, Background
from detector.tracking.camera_motion import CameraMotion, thumbnail_of
from detector.tracking.model_check import ModelCheck
from detector.tracking.observations import STRONGEST, WEAKEST, Observations, View
from detector.tracking.planning import ScanPlanner, region_around

LOWER_GATE = 0.6  # An unsure model's first stage passes windows so much weaker, if they move.
SAME_IOU = 0.5  # A window shows a known person from this overlap with their box,
INSIDE = 0.8  # and a part of them if this share of it lies there.
ODD_LOSS = 1.0  # A box loses so much strength if people have quite another height at its place.
CLEAR = -0.7  # A track explains its neighbours' foreground if its score is so near the threshold.
KNOWN = 0.07  # If a track's place is known to so many heights, the last stage looks there directly.
LOST = 0.3  # Beyond so many, it is left to the foreground to show where a hidden person comes out.
CROWDED = 0.08  # If people cover a larger share of the picture, one may be behind another.
_STRIDE = (1.15, 0.45)  # A person explains foreground so many heights tall, and of this aspect.
_DARKEST = 40.0  # A picture counts as at least so bright, in grey levels, or noise is enlarged.
_LEARNING_STEP = (0.4, 1.0)  # The background learns once in so many seconds: busy, and idle.
_SUDDEN_SHARE = 0.05  # If this share of the picture changes in one frame, the camera is checked.
_RENEWAL_SHARE = 0.6  # The background starts anew if this share of the picture has been foreground
_RENEWAL_SECONDS = 1.5  # for so long, as after a switch to infrared.
_SWAY_SECONDS = 3.0  # A camera that has moved counts as fixed once it has kept its view so long.


class Scene:
    """Call `look` with the tracks as expected, and `learn` after the match."""

    def __init__(
        self,
        search: Search,
        threshold: float,
        camera: str,
        planner: ScanPlanner,
        check: ModelCheck,
        trusts_motion: bool,
    ) -> None:
        """`trusts_motion` says that what moves in a person's shape is likely to be wanted."""
        self.size, self.planner = planner.size, planner
        self.camera = CameraMotion(may_rest=camera != "moving")
        self.background: Background | None = None
        """None unless the camera is fixed: it rests, or only sways."""
        self._background: Background | None = None  # also one that is still on trial
        self._given_threshold, self._kind, self._check = threshold, camera, check
        self._trusts_motion = trusts_motion
        self._aspect = search.cascade.stages[-1].window.object_aspect
        # A track carries weak boxes along by itself, so raising them only adds stray ones.
        self._search = search.with_preset(kernel_ceiling=0)
        self._shift = np.zeros(3)
        self.is_idle = False
        """Whether the last look found no track to follow and no change to search."""
        self._fixed_from = self._calm = -math.inf
        self._looked = self._learned = -math.inf

    @property
    def has_geometry(self) -> bool:
        return self._search.geometry is not None

    @property
    def _threshold(self) -> float:
        rise = evidence.raised_by(self._check.usual_margin) if self.background else 0
        return self._given_threshold + rise

    @property
    def _most_gain(self) -> float:
        has_a_say = self.background and self._trusts_motion
        return evidence.most_gain(self._check.usual_margin) if has_a_say else 0.0

    def look(self, picture: Picture, time: float, tracks: np.ndarray) -> Observations:
        self._looked = time
        thumbnail = thumbnail_of(picture.luma, PIXELS)
        self._watch(thumbnail, time, tracks)
        view = self.view(time)
        known, explained, vague = self._expected(tracks)
        is_crowded = areas(self._boxes(known)).sum() > CROWDED * math.prod(self.size)
        regions, is_sweep = self.planner.regions(
            time, vague, explained[:0] if is_crowded else explained, self.background
        )
        self.is_idle = not regions and not len(tracks)
        if self.is_idle:
            return Observations(view)
        search = self._search_for(is_sweep, is_crowded)
        weakest = self._threshold + WEAKEST - self._most_gain
        may_settle = self.background and search.has_second_stage and not is_sweep
        sieve = partial(self._are_open, tracks) if may_settle else None
        found = search.candidates(picture.rgb, weakest, regions, known, sieve)
        boxes, scores, strengths, gains = self._weighed(found, tracks)
        # Against the picture's mean brightness, clothes keep their colours when the light changes.
        white = 2 * max(cv2.mean(thumbnail)[0], _DARKEST)
        colours = colours_of(picture.rgb, boxes, white, view.geometry)
        positions = view.positions(boxes) - self._shift
        return Observations(view, positions, scores, strengths, gains, colours)

    def learn(self, time: float, tracks: np.ndarray) -> None:
        self.planner.learn(time, tracks, self._shift)
        step = _LEARNING_STEP[self.is_idle]
        if self._background and (seconds := time - self._learned) >= step:
            people = self.people(tracks)
            if self.background:
                self._check.weigh_motion(self.background, people, time)
            is_found = (tracks["id"] > 0) & (tracks["detected"] == time)
            self._check.weigh_margins(tracks["score"][is_found] - self._given_threshold)
            self._background.learn(seconds, people)
            self._learned = time

    def people(self, tracks: np.ndarray) -> np.ndarray:
        """The boxes of the tracks that are taken for people."""
        return self._boxes_of(tracks[tracks["id"] > 0])

    def _search_for(self, is_sweep: bool, is_crowded: bool) -> Search:
        if not self.background:
            return self._search
        # A background rejects stray boxes better than the kernel stage, which also costs people.
        changes, is_sure = {"kernel_gate": math.inf}, self._most_gain <= min(evidence.MOST_GAIN)
        if not (is_sweep or is_sure or self.has_geometry):
            changes["gate"] = self._search.cascade.preset.gate - LOWER_GATE
        if is_sure and not (is_sweep or is_crowded):  # the next look makes up for a second cut
            changes["retry"] = math.inf
        return self._search.with_preset(**changes)

    def _are_open(self, tracks: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Which of the first stage's boxes neither motion nor a track has already settled."""
        gains, losses = self._evidence(boxes, tracks)
        is_open = scores + gains - losses >= self._search.cascade.preset.gate
        is_clear = ~np.isnan(tracks["score"]) & (tracks["strength"] > 0)
        settled = self._boxes_of(tracks[is_clear & (_vagueness(tracks) < KNOWN)])
        is_inside = intersections(boxes, settled) > INSIDE * areas(boxes)[:, None]
        return is_open & ~(is_inside | (ious(boxes, settled) > SAME_IOU)).any(axis=1)

    def _evidence(self, boxes: np.ndarray, tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each box gains and loses by the foreground, and by its height."""
        if not self.background:
            return np.zeros(len(boxes)), np.zeros(len(boxes))
        is_clear = (tracks["id"] > 0) & ~(tracks["score"] < self._threshold + CLEAR)
        people, geometry = self._boxes_of(tracks[is_clear]), self._search.geometry
        gains, losses = evidence.weigh(boxes, self.background, people, geometry)
        is_odd = self.planner.are_odd(boxes)
        return gains.clip(max=self._most_gain) * ~is_odd, losses + ODD_LOSS * is_odd

    def _weighed(self, found: Candidates, tracks: np.ndarray) -> tuple[np.ndarray, ...]:
        """One box for each person, by score and motion: with its score, strength and gain."""
        threshold, (gains, losses) = self._threshold, self._evidence(found.boxes, tracks)
        weighed = replace(found, scores=found.scores + gains - losses)
        rows, boxes = merged_boxes(weighed, self._search.cascade.preset, threshold + WEAKEST)
        scores = found.scores[rows]
        gains = (gains[rows] - evidence.rivalry(boxes, weighed.scores[rows])).clip(0)
        own = np.minimum(scores - threshold - losses[rows], STRONGEST)
        strengths = np.minimum(own + gains, STRONGEST)
        kept = strengths >= WEAKEST
        return boxes[kept], scores[kept], strengths[kept], (strengths - own)[kept]

    def view(self, time: float) -> View:
        return View(time, self._looked, self.size, self._shift, self._search.geometry)

    def _boxes(self, positions: np.ndarray, least_aspect: float = 0) -> np.ndarray:
        aspect = max(self._aspect, least_aspect)
        return self.view(self._looked).boxes(positions, aspect)

    def _boxes_of(self, tracks: np.ndarray) -> np.ndarray:
        return self._boxes(tracks["position"] + self._shift)

    def _expected(self, tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Region]]:
        """The known tracks' positions, the foreground that they explain, and vague regions."""
        positions = tracks["position"] + self._shift
        deviations, vagueness = np.sqrt(tracks["position_variance"]), _vagueness(tracks)
        is_known = (vagueness < KNOWN) & self._search.has_second_stage
        is_vague = ~is_known & (vagueness < (LOST if self.background else math.inf))
        vague = map(region_around, positions[is_vague].tolist(), deviations[is_vague].tolist())
        is_followed = is_known & ~np.isnan(tracks["score"]) & (tracks["seen"] > tracks["born"])
        striding = positions[is_followed] * (1, 1, _STRIDE[0])
        return positions[is_known], self._boxes(striding, _STRIDE[1]), list(vague)

    def _watch(self, thumbnail: np.ndarray, time: float, tracks: np.ndarray) -> None:
        """Bring the camera's motion and the background up to date."""
        background, small, is_urgent = self._background, thumbnail_of(thumbnail), False
        if background and self.camera.is_still:
            before = background.changed_share
            background.settle()
            background.compare(thumbnail)
            is_urgent = background.changed_share > before + _SUDDEN_SHARE
            self._fixed_from = -math.inf
        self.camera.update(small, time, self._boxes_of(tracks) / (self.size * 2), is_urgent)
        self._shift = np.append(self.camera.shift * self.size[0] / small.shape[1], 0)
        if self._kind == "moving":
            return
        if background and not self.camera.is_still:
            if background.align(thumbnail, time) or self._kind == "fixed":
                background.compare(thumbnail)
            else:
                background, self._fixed_from = None, time + _SWAY_SECONDS
        if background and background.changed_share <= _RENEWAL_SHARE:
            self._calm = time
        if not background or time - self._calm > _RENEWAL_SECONDS:
            # Only those who have walked are surely no part of the new background.
            walkers = self._boxes_of(tracks[tracks["has_walked"]])
            self._background = Background(thumbnail, self.size, walkers)
            self._calm = self._learned = time
        trusted = self._background if time >= self._fixed_from else None
        if trusted and trusted is not self.background:
            self.planner.sweep_soon()
        self.background = trusted


def _vagueness(tracks: np.ndarray) -> np.ndarray:
    """The standard deviation of each track's place, in its heights."""
    return np.sqrt(tracks["position_variance"][:, :2].max(axis=1))
