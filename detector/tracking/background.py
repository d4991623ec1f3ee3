"""What a fixed camera sees when nobody is there, and what differs from that now.

Each pixel remembers its usual grey level and one rival, and for how long it has shown each. A rival
that has lasted longer takes over (Yi et al., "Detection of moving objects with non-stationary
cameras in 5.8 ms", 2013). So people who were there at the start leave no ghost for long.
"""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from detector.base.runtime.compiling import brief_kernel
from detector.tracking.camera_motion import NO_WARP, Stabiliser, thumbnail_of
from detector.tracking.observations import Size

PIXELS = 140_000  # The background is a grey copy of at most so many pixels.
LONGEST_CHANGE = 8.0  # After so many seconds, a change that is no person has become background.
CHANGE = (8, 20)  # Foreground differs by so many grey levels: in a clean picture, and a noisy one.
_NOISE_MARGIN = 8  # Between the two, it differs by so many times the noise.
_CERTAIN = (0.5, 2.5)  # Between these multiples of that limit, a change becomes certain.
_EDGE_SHARE = 0.15  # Edges flicker, so there it must differ by this share of their step more.
_DRIFT_SECONDS = 3.0  # In about so many seconds, the background follows a slow change of light.
_CORNER_SECONDS = 2.0  # So often, a swaying camera's corners are chosen anew.
_SPECK = np.ones((3, 3), np.uint8)  # rain, leaves and the digits of a clock
_STREAK = np.ones((2, 2), np.uint8)  # what is thinner is not worth a search
_JOINED = np.ones((5, 3), np.uint8)  # a belt of the ground's colour does not halve a person

_USUAL, _AGE, _RIVAL, _RIVAL_AGE = range(4)


class Blob(NamedTuple):
    box: tuple[float, float, float, float]
    area: float


class Background:
    """Boxes are in the frame's pixels."""

    def __init__(self, thumbnail: np.ndarray, size: Size, people: np.ndarray) -> None:
        self.scale = np.divide(thumbnail.shape[::-1], size)
        self.thumbnail, self.size = thumbnail, size
        # What people hide is unknown, but unlike them.
        self._layers = _layers_of(np.where(self.outside(people), thumbnail, thumbnail.mean()))
        self._warp, self._limit, self._gain = NO_WARP, 0.0, 1.0
        self._stabiliser: Stabiliser | None = None
        self._next_corners = -math.inf
        self._develop()
        self.compare(thumbnail)

    @property
    def changed_share(self) -> float:
        return cv2.countNonZero(self.foreground) / self.foreground.size

    @cached_property
    def certainty(self) -> np.ndarray:
        """The foreground from 0 to 255, so that a faint shadow counts for less than a person."""
        low, high = np.multiply(_CERTAIN, self._limit).tolist()
        return cv2.convertScaleAbs(cv2.subtract(self._change, low), alpha=255 / (high - low))

    def outside(self, boxes: np.ndarray) -> np.ndarray:
        """A thumbnail that is 0 within these boxes, and else 1."""
        free, (across, down) = np.ones_like(self.thumbnail), self.scale.tolist()
        for x0, y0, x1, y1 in (boxes.clip(0) * (across, down, across, down)).astype(int).tolist():
            free[y0 : y1 + 1, x0 : x1 + 1] = 0
        return free

    def align(self, thumbnail: np.ndarray, time: float) -> bool:
        """Follow a camera that sways. False if this is another view."""
        small = thumbnail_of(thumbnail)
        zoom = np.array([1, 1, thumbnail.shape[1] / small.shape[1]])
        if self._stabiliser is None or time >= self._next_corners:
            self._stabiliser = Stabiliser(thumbnail_of(self._picture), self._warp / zoom)
            self._next_corners = time + _CORNER_SECONDS
        if (warp := self._stabiliser.fit(small)) is not None:
            self._warp = warp * zoom
        return warp is not None

    def settle(self) -> None:
        """The camera rests, so the background moves to where it has come to."""
        if self._warp is not NO_WARP:
            self._layers = _warped(self._layers, self._warp, _layers_of(self.thumbnail))
            self._warp, self._stabiliser = NO_WARP, None
            self._develop()

    def compare(self, thumbnail: np.ndarray) -> None:
        """Set what is `expected` of this frame, and the `foreground`: 1 where it differs."""
        self.thumbnail, expected, slack = thumbnail, self._picture, self._slack
        if self._warp is not NO_WARP:
            expected = _warped(expected, self._warp, thumbnail)
            slack = _warped(slack, self._warp, slack)
        # Medians and the lower quartile speak of the light and the noise even in a crowd.
        now, usual = (each[::8, ::8].ravel() + np.float32(1) for each in (thumbnail, expected))
        self._gain = _quantile(now / usual, 0.5)
        noise = _quantile(np.abs(now - usual * self._gain), 0.25)
        self._limit = min(max(CHANGE[0], _NOISE_MARGIN * noise), CHANGE[1])
        self.expected = cv2.convertScaleAbs(expected, alpha=self._gain)
        self._change = cv2.subtract(cv2.absdiff(thumbnail, self.expected), slack)
        self.foreground = cv2.threshold(self._change, self._limit, 1, cv2.THRESH_BINARY)[1]
        vars(self).pop("certainty", None)

    def learn(self, seconds: float, people: np.ndarray) -> None:
        """From the last frame, which stands for so many seconds, except where people are."""
        thumbnail, free = self.thumbnail, self.outside(people)
        if self._warp is not NO_WARP:
            back = cv2.invertAffineTransform(self._warp)
            thumbnail, free = _warped(thumbnail, back, self._picture), _warped(free, back, 0 * free)
        limits = cv2.convertScaleAbs(self._slack, beta=self._limit)
        _learn(self._layers, thumbnail, free, limits, self._gain, min(seconds, 1.0))
        self._develop()

    def blobs(self, explained: np.ndarray) -> list[Blob]:
        """The connected parts of the foreground outside these boxes."""
        if not cv2.countNonZero(self.foreground):
            return []
        solid = cv2.morphologyEx(self.foreground, cv2.MORPH_OPEN, _STREAK)
        left = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _JOINED) & self.outside(explained)
        across, down = self.scale.tolist()
        blobs = []
        for outline in cv2.findContours(left, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(outline)
            # An outline runs through the middle of its pixels, and so leaves out half of each.
            area = (cv2.contourArea(outline) + width + height - 1) / (across * down)
            box = x / across, y / down, (x + width) / across, (y + height) / down
            blobs.append(Blob(box, area))
        return blobs

    def moving(
        self, earlier: np.ndarray, people: np.ndarray, ignored: np.ndarray
    ) -> tuple[float, float]:
        """The share of the picture that moves, and the share that does so outside people's boxes.

        What moves is foreground, and differs from an `earlier` thumbnail too.
        """
        moves: np.ndarray = self.foreground * (cv2.absdiff(self.thumbnail, earlier) > CHANGE[1])
        moves = cv2.morphologyEx(moves, cv2.MORPH_OPEN, _SPECK) & self.outside(ignored)
        missed = moves & self.outside(people)
        return cv2.countNonZero(moves) / moves.size, cv2.countNonZero(missed) / moves.size

    def _develop(self) -> None:
        self._picture = cv2.convertScaleAbs(cv2.extractChannel(self._layers, _USUAL))
        steps = cv2.morphologyEx(self._picture, cv2.MORPH_GRADIENT, _SPECK)
        self._slack = cv2.convertScaleAbs(steps, alpha=_EDGE_SHARE)


def _layers_of(picture: np.ndarray) -> np.ndarray:
    layers = np.zeros((*picture.shape, 4), np.float32)
    layers[..., _USUAL] = picture
    return layers


def _quantile(values: np.ndarray, share: float) -> float:
    """Many times quicker than NumPy's."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def _warped(image: np.ndarray, warp: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    """Where the image does not reach, the result shows `beyond`."""
    size = image.shape[1::-1]
    return cv2.warpAffine(image, warp, size, beyond.copy(), borderMode=cv2.BORDER_TRANSPARENT)


@brief_kernel
def _learn(
    layers: np.ndarray,
    image: np.ndarray,
    free: np.ndarray,
    limits: np.ndarray,
    gain: float,
    seconds: float,
) -> None:
    for y, x in np.ndindex(image.shape):
        usual, age = layers[y, x, _USUAL] * gain, layers[y, x, _AGE]
        rival, rival_age = layers[y, x, _RIVAL] * gain, layers[y, x, _RIVAL_AGE]
        level = image[y, x]
        if not free[y, x]:
            pass
        elif abs(level - usual) <= limits[y, x]:
            age, rival_age = min(age + seconds, LONGEST_CHANGE), max(rival_age - seconds, 0.0)
            usual += (level - usual) * seconds / min(age + seconds, _DRIFT_SECONDS)
        elif abs(level - rival) <= limits[y, x]:
            rival_age += seconds
            rival += (level - rival) * seconds / min(rival_age, _DRIFT_SECONDS)
        elif (rival_age := rival_age - seconds) <= 0:
            rival, rival_age = level, seconds
        if rival_age > age:
            usual, age, rival, rival_age = rival, rival_age, usual, age
        layers[y, x, _USUAL], layers[y, x, _AGE] = usual, age
        layers[y, x, _RIVAL], layers[y, x, _RIVAL_AGE] = rival, rival_age
