"""One camera's view over time: where to scan a frame, and what its past says of each box."""

import math

import numpy as np

from detector.media.pictures import Picture
from detector.scanning.cascade import Cascade
from detector.scanning.suppression import VOTE_FLOOR, merge
from detector.scanning.tiles import Region
from detector.tracking.appearance import LENGTH, colours_of
from detector.tracking.association import SURE
from detector.tracking.attention import Attention
from detector.tracking.background import Background
from detector.tracking.camera import Camera, thumbnail_of
from detector.tracking.sightings import (
    IN_VIEW,
    WEAKEST,
    Sightings,
    View,
    boxes_at,
    positions_of,
    visible_shares,
)

IDLE_SECONDS = 0.25
"""While nobody is there and nothing changes, frames are looked at only this often."""
LIKENESS = (0.5, 0.9)
LIKENESS_STRENGTH = (0.25, -0.8)
"""What a box gains if it is unlike the background, and loses if it shows nothing else."""
UPSET_SHARE = 0.6
"""If more of the picture has changed, then the light has, or the camera was knocked."""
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
        self._aspect = cascade.stages[-1].window.object_aspect
        self._shift = np.zeros(3)
        self._idle_until = self._calm = -math.inf
        self._looked = self._learned = math.nan

    def look(self, picture: Picture, time: float, tracks: np.ndarray) -> Sightings:
        if time < self._idle_until and not len(tracks):
            return Sightings(View(time, self.size, self._shift), *_NOTHING)
        image, self._looked = picture.rgb, time
        self._watch(thumbnail_of(image), time, tracks)
        changes = self.background.changes() if self.background else None
        regions = self.attention.regions(time, tracks, self._shift, changes)
        view = View(time, self.size, self._shift)
        if regions == []:
            self._idle_until = time + IDLE_SECONDS
            return Sightings(view, *_NOTHING)
        boxes, scores = self._scan(image, regions)
        strengths = scores - self._threshold
        if self.background:
            strengths += np.interp(self.background.likeness(boxes), LIKENESS, LIKENESS_STRENGTH)
        kept = (strengths >= WEAKEST) & (visible_shares(boxes, self.size) > IN_VIEW)
        positions, colours = positions_of(boxes[kept]) - self._shift, colours_of(image, boxes[kept])
        return Sightings(view, positions, scores[kept], strengths[kept], colours)

    def learn(self, time: float, tracks: np.ndarray) -> None:
        if time != self._looked:
            return
        positions = tracks["position"] + self._shift
        if self.background and self._learned < time:
            people = boxes_at(positions[tracks["id"] > 0], self._aspect)
            self.background.learn(time - self._learned, people)
        self._learned = time
        is_clear = (tracks["evidence"] >= SURE / 2) & (tracks["seen"] == time)
        self.attention.learn(time, positions[is_clear])

    def _watch(self, thumbnail: np.ndarray, time: float, tracks: np.ndarray) -> None:
        """Bring the camera and the background up to date."""
        changed = 0.0
        if self.background:
            self.background.compare(thumbnail)
            changed = self.background.changed_share
        self.camera.update(thumbnail, time, is_upset=changed > UPSET_SHARE / 2)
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
            self.background, self._calm = Background(thumbnail, self.size, people), time
            self.attention.sweep_soon()

    def _scan(self, image: np.ndarray, regions: list[Region] | None) -> tuple[np.ndarray, ...]:
        """Boxes and scores. The boxes are not cut to the frame, which would move their centres."""
        cascade, pyramid = self._cascade, self._cascade.pyramid(image)
        gate = cascade.gate(min(self._threshold + WEAKEST - LIKENESS_STRENGTH[0], VOTE_FLOOR))
        last = cascade.run(pyramid, gate, cascade.tiles(pyramid, regions))[-1]
        found = merge(last[last.scores >= gate.floor], cascade.preset)
        return found.boxes, found.scores.astype(float)
