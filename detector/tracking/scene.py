"""One camera's view over time: where to scan a frame, and what its past says of each box."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from detector.boxes import areas
from detector.media.pictures import Picture
from detector.scanning.candidates import Candidates
from detector.scanning.cascade import Cascade, Gate
from detector.scanning.suppression import VOTE_FLOOR, merge
from detector.scanning.tiles import Region
from detector.tracking.appearance import LENGTH, colours_of
from detector.tracking.attention import Attention, region_around
from detector.tracking.background import Background
from detector.tracking.camera import Camera, thumbnail_of
from detector.tracking.sightings import (
    STRONGEST,
    WEAKEST,
    Sightings,
    View,
    boxes_at,
    positions_of,
)

IDLE_SECONDS = 0.3
"""While nobody is there and nothing changes, frames are looked at only this often."""
LIKENESS = (0.5, 0.9)
LIKENESS_STRENGTH = (0.1, -0.8)
"""What a box gains if it is unlike the background, and loses if it shows nothing else."""
ODD_STRENGTH = -1.0
"""What a box loses if people have quite another height at its place."""
UPSET_SHARE = 0.6
"""If more of the picture has changed, then the light has, or the camera was knocked."""
KNOWN = 0.07
"""If a track's place is known to within so many heights, the last stage looks there directly."""
LOST = 0.3
"""Beyond so many, it is left to the foreground to show where a hidden person comes out."""
CROWDED = 0.08
"""Where people cover more of the picture they hide one another, so no short cut is taken."""
_STRIDE = (1.15, 0.45)  # the height, and the aspect, of the foreground that a person explains
_DARKEST = 40.0  # a lower mean would only enlarge the noise
_LEARNING_STEP = 0.25  # seconds
_SUDDEN_SHARE = 0.05  # of the picture, changing in one frame
_UPSET_SECONDS = 1.5
_WALKED = 0.5  # heights from a track's first box

_NOTHING = np.empty((0, 3)), np.empty(0), np.empty(0), np.empty((0, LENGTH), np.float32)


class Scene:
    """For each frame, call `look` with the tracks as expected, and `learn` after the match."""

    def __init__(
        self,
        cascade: Cascade,
        threshold: float,
        camera: str,
        attention: Attention,
        size: tuple[int, int],
    ) -> None:
        self.size, self.attention, self.camera = size, attention, Camera(camera)
        self.background: Background | None = None
        """None while the camera moves."""
        self._cascade, self._threshold = cascade, threshold
        # Without the second cut of a window, which the track's next frame makes up for.
        self._brief = replace(cascade, preset=replace(cascade.preset, retry=math.inf))
        self._aspect = cascade.stages[-1].window.object_aspect
        self._shift = np.zeros(3)
        self._idle_until = self._calm = -math.inf
        self._looked = self._learned = -math.inf

    def look(self, picture: Picture, time: float, tracks: np.ndarray) -> Sightings:
        if time < self._idle_until and not len(tracks):
            return Sightings(View(time, self.size, self._shift), *_NOTHING)
        self._looked = time
        thumbnail = thumbnail_of(picture.luma)
        self._watch(thumbnail, time, tracks)
        view = View(time, self.size, self._shift)
        known, explained, vague = self._expected(tracks)
        is_crowded = areas(known).sum() > CROWDED * math.prod(self.size)
        regions = self.attention.regions(
            time, vague, explained[:0] if is_crowded else explained, self.background
        )
        if regions == [] and not len(tracks):
            self._idle_until = time + IDLE_SECONDS
            return Sightings(view, *_NOTHING)
        image = picture.rgb
        is_routine = self.background and regions is not None and not is_crowded
        cascade = self._brief if is_routine else self._cascade
        boxes, scores = self._scan(cascade, image, regions, known)
        strengths = scores - self._threshold
        if self.background:
            strengths += np.interp(self.background.likeness(boxes), LIKENESS, LIKENESS_STRENGTH)
            strengths += ODD_STRENGTH * self.attention.perspective.are_odd(boxes)
        (kept,) = (strengths >= WEAKEST).nonzero()
        boxes = boxes[kept]
        # Against the picture's mean brightness, clothes keep their colours when the light changes.
        colours = colours_of(image, boxes, white=2 * max(cv2.mean(thumbnail)[0], _DARKEST))
        positions = positions_of(boxes) - self._shift
        return Sightings(
            view, positions, scores[kept], np.minimum(strengths[kept], STRONGEST), colours
        )

    def learn(self, time: float, tracks: np.ndarray) -> None:
        if time != self._looked:
            return
        self.attention.learn(time, tracks, self._shift)
        if self.background and (seconds := time - self._learned) >= _LEARNING_STEP:
            people = boxes_at(tracks["position"][tracks["id"] > 0] + self._shift, self._aspect)
            self.background.learn(seconds, people)
            self._learned = time

    def _expected(self, tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Region]]:
        """The boxes of the known tracks, the foreground that they explain, and vague regions."""
        positions = tracks["position"] + self._shift
        deviations = np.sqrt(tracks["position_variance"])
        is_known = (deviations[:, 0] < KNOWN) & (len(self._cascade.stages) > 1)
        is_vague = ~is_known & (deviations[:, 0] < (LOST if self.background else math.inf))
        vague = map(region_around, positions[is_vague].tolist(), deviations[is_vague].tolist())
        striding = positions[is_known & ~np.isnan(tracks["score"])] * (1, 1, _STRIDE[0])
        explained = boxes_at(striding, max(self._aspect, _STRIDE[1]))
        return boxes_at(positions[is_known], self._aspect), explained, list(vague)

    def _watch(self, thumbnail: np.ndarray, time: float, tracks: np.ndarray) -> None:
        """Bring the camera and the background up to date."""
        before = changed = 0.0
        if self.background:
            before = self.background.changed_share
            self.background.compare(thumbnail)
            changed = self.background.changed_share
        people = boxes_at(tracks["position"] + self._shift, self._aspect) / (self.size * 2)
        self.camera.update(thumbnail, time, people, is_upset=changed > before + _SUDDEN_SHARE)
        self._shift = np.append(self.camera.shift * self.size[0] / thumbnail.shape[1], 0)
        if changed <= UPSET_SHARE:
            self._calm = time
        if not self.camera.is_still:
            self.background = None
        elif self.background is None or time - self._calm > _UPSET_SECONDS:
            # Only those who have walked are surely no part of the new background.
            way = (tracks["position"] - tracks["origin"])[:, :2]
            walkers = tracks["position"][np.hypot(*way.T) > _WALKED * tracks["position"][:, 2]]
            people = boxes_at(walkers + self._shift, self._aspect)
            self.background = Background(thumbnail, self.size, people)
            self._calm = self._learned = time
            self.attention.sweep_soon()

    def _scan(
        self, cascade: Cascade, image: np.ndarray, regions: list[Region] | None, known: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Boxes and scores. The boxes are not cut to the frame, which would move their centres."""
        pyramid = cascade.pyramid(image)
        floor = min(self._threshold + WEAKEST - LIKENESS_STRENGTH[0], VOTE_FLOOR)
        gate = _ExpectingGate(cascade.preset, len(cascade.stages), floor, known)
        tiles = [] if regions == [] else cascade.tiles(pyramid, regions)
        last = cascade.run(pyramid, gate, tiles)[-1]
        found = merge(last[last.scores >= floor], cascade.preset)
        return found.boxes, found.scores.astype(float)


@dataclass
class _ExpectingGate(Gate):
    """Also hands the last stage the boxes in which tracks are expected."""

    expected: np.ndarray

    def pass_on(self, stage: int, found: Candidates) -> np.ndarray:
        boxes = super().pass_on(stage, found) if len(found) else found.boxes
        return np.vstack([self.expected, boxes]) if stage == self.stages - 2 else boxes
