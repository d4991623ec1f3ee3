"""The frames that adapting learns from, kept in a folder, and what moves in each of them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from detector.base.runtime.workers import Threads
from detector.base.shapes import Shapes
from detector.detection.model.geometry import VIEW
from detector.io.media.frames import Frames, Picture
from detector.io.media.images import read_image, write_image
from detector.tracking.camera_motion import (
    Stabiliser,
    changed_share,
    quantile_picture,
    thumbnail_of,
)

MOST_SHOTS = 450  # Adapting learns from about so many frames.
STEP, _IDLE_STEP = (
    0.13,
    2.0,
)  # They lie so many seconds apart: if something has changed, and if not.
_CHANGED_SHARE = 0.0005  # Something has changed if this share of the picture has.
_TAKE_SHOTS = 150  # A take has at most so many frames.
_SAME_LIGHT = 6  # In the same light, half of a picture differs by no more grey levels.
_MOST_PIXELS = 2_200_000  # A larger frame is kept at half its size, or less.
_MASK_PIXELS = 320_000  # The foreground has at most so many pixels.
_FOR_BACKGROUND, _FOR_VIEW = 31, 9  # The background and a take's view are medians of so many.
_DIFFERENCE = (18, 36)  # Foreground differs by so many levels: without noise, and with the most.
_NOISE_MARGIN = 5  # Between the two, it differs by so many times the noise.
_SPECK = np.ones((3, 3), np.uint8)
_CRACK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


@dataclass(eq=False)
class Shot:
    """One frame."""

    source: str
    time: float
    path: Path
    size: tuple[int, int]
    zoom: int = 1
    """How many times as large the camera's frame was."""
    foreground: np.ndarray = field(default_factory=lambda: np.zeros((1, 1), np.uint8))
    """A smaller picture of how far the frame differs from the background; 0 if hardly."""
    background: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.source} at {self.time:.1f} s"

    @property
    def scale(self) -> float:
        """The frame's pixels to one of the mask's."""
        return self.size[0] / self.foreground.shape[1]

    def read(self) -> np.ndarray:
        return read_image(self.path)

    def empty(self) -> np.ndarray:
        """The scene without anything that moves."""
        return read_image(self.background or self.path)

    def moving_shares(self, boxes: np.ndarray) -> np.ndarray:
        """How much of each box is foreground."""
        corners = (boxes / self.scale + (0, 0, 1, 1)).clip(0).astype(int).tolist()
        parts = (self.foreground[y0:y1, x0:x1] for x0, y0, x1, y1 in corners)
        return np.array([np.count_nonzero(part) / max(part.size, 1) for part in parts])


@dataclass(eq=False)
class Take:
    """Frames that follow one another, and show one view."""

    stabiliser: Stabiliser
    """Takes with the same one lie exactly over one another."""
    shots: list[Shot] = field(default_factory=list)

    @cached_property
    def view(self) -> np.ndarray:
        """A tiny grey picture of the empty scene."""
        sample = self.shots[:: len(self.shots) // _FOR_VIEW + 1]
        small = (cv2.resize(shot.read(), VIEW, interpolation=cv2.INTER_AREA) for shot in sample)
        return cv2.cvtColor(quantile_picture(small), cv2.COLOR_RGB2GRAY)

    def is_like(self, other: "Take") -> bool:
        """Whether the two have the same view in the same light."""
        if self.stabiliser is not other.stabiliser:
            return False
        return changed_share(self.view, other.view, _SAME_LIGHT) < 0.5


class Recorder:
    """Keeps some frames a second while anything changes. Long footage loses whole takes evenly."""

    def __init__(self, folder: Path, shapes: Shapes) -> None:
        """The ignored areas of `shapes` are painted over."""
        self._shapes = shapes
        self.takes: list[Take] = []
        self._folder, self._numbers = folder, count()
        self._views: Counter[Stabiliser] = Counter()
        self._begun, self._stride = 0, 1

    def record(self, source: str, footage: Frames) -> None:
        take, last, size = None, np.empty(0), (0, 0)
        looked = kept = -math.inf
        for moment, picture in footage:
            time = moment.time
            if moment.gap or size != (size := picture.size):
                take = None
            if take and time < looked + STEP:
                continue
            looked, thumbnail = time, thumbnail_of(picture.luma)
            is_idle = take and changed_share(last, thumbnail) <= _CHANGED_SHARE
            if is_idle and time < kept + _IDLE_STEP:
                continue
            kept, last = time, thumbnail
            stabiliser, warp = self._view_of(thumbnail)
            if take is None or take.stabiliser is not stabiliser or len(take.shots) >= _TAKE_SHOTS:
                take = self._begin(stabiliser)
            path = self._folder / f"{next(self._numbers)}.jpg"
            zoom = math.ceil(math.sqrt(math.prod(size) / _MOST_PIXELS))
            smaller = size[0] // zoom, size[1] // zoom
            take.shots.append(shot := Shot(source, time, path, smaller, zoom))
            if self.takes[-1] is take:
                warp[:, 2] *= shot.size[0] / thumbnail.shape[1]
                self._write(shot, picture, warp)

    def main_view(self) -> list[Take]:
        """The takes of the view that the camera had for longest."""
        views: dict[tuple[Stabiliser, tuple[int, int]], list[Take]] = defaultdict(list)
        for take in self.takes:
            views[take.stabiliser, take.shots[0].size].append(take)
        return max(views.values(), key=lambda takes: len(shots_of(takes)))

    def _write(self, shot: Shot, picture: Picture, warp: np.ndarray) -> None:
        pixels = cv2.resize(picture.rgb, shot.size, interpolation=cv2.INTER_AREA)
        if (warp != np.eye(2, 3)).any():
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            pixels = cv2.warpAffine(
                pixels, warp, shot.size, flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
        for area in self._shapes.at(shot.size, picture.size).ignored:
            cv2.fillPoly(pixels, [area.outline.round().astype(np.int32)], (128, 128, 128))
        write_image(shot.path, pixels)

    def _view_of(self, thumbnail: np.ndarray) -> tuple[Stabiliser, np.ndarray]:
        """The usual view, which comes back after a flash of light; or the last; or a new one."""
        known = [view for view, _ in self._views.most_common(1)] + list(self._views)[-1:]
        for view in dict.fromkeys(known):
            if (warp := view.warp(thumbnail)) is not None:
                self._views[view] += 1
                return view, warp
        view = Stabiliser(thumbnail)
        self._views = Counter(dict(self._views.most_common(1)) | {view: 1})
        return view, np.eye(2, 3)

    def _begin(self, stabiliser: Stabiliser) -> Take:
        if len(shots_of(self.takes)) >= 1.5 * MOST_SHOTS:  # every other take goes, from now on
            for shot in shots_of(self.takes[1::2]):
                shot.path.unlink()
            self.takes, self._stride = self.takes[::2], 2 * self._stride
        take, self._begun = Take(stabiliser), self._begun + 1
        if (self._begun - 1) % self._stride == 0:
            self.takes.append(take)
        return take


def find_foreground(takes: Sequence[Take], workers: Threads) -> None:
    """Give each shot its background and foreground."""
    groups: list[list[Take]] = []
    for take in takes:
        if group := next((group for group in groups if group[0].is_like(take)), None):
            group.append(take)
        else:
            groups.append([take])
    for group in groups:
        _subtract_background(shots_of(group), workers)


def _subtract_background(shots: list[Shot], workers: Threads) -> None:
    """The background is the median over time."""
    clock = np.cumsum(np.diff([shot.time for shot in shots], append=0).clip(STEP, _IDLE_STEP))
    times = np.linspace(0, clock[-1], min(_FOR_BACKGROUND, len(shots)))
    samples = list(workers.map(Shot.read, [shots[at] for at in np.searchsorted(clock, times)]))
    reduced = list(map(_reduced, samples))
    empty, path = quantile_picture(samples), shots[0].path.with_suffix(".empty.jpg")
    write_image(path, empty)
    usual = _reduced(empty)
    # Even where people often are, a quarter of the frames show the ground, and so its noise.
    differences = [_difference(each, usual) for each in reduced]
    noise = cv2.blur(quantile_picture(differences, 0.25).astype(np.float32), (7, 7))
    limits = (_NOISE_MARGIN * noise).clip(*_DIFFERENCE).astype(np.uint8)

    def foreground(shot: Shot) -> np.ndarray:
        difference = _difference(_reduced(shot.read()), usual)
        mask = cv2.morphologyEx((difference > limits).view(np.uint8), cv2.MORPH_OPEN, _SPECK)
        return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _CRACK) * difference.clip(1)

    for shot, found in zip(shots, workers.map(foreground, shots), strict=True):
        shot.background, shot.foreground = path, found


def shots_of(takes: Iterable[Take]) -> list[Shot]:
    return [shot for take in takes for shot in take.shots]


def empty_scenes(shots: Iterable[Shot]) -> list[np.ndarray]:
    """One for each light."""
    return [shot.empty() for shot in {shot.background: shot for shot in shots}.values()]


def busiest(shots: Sequence[Shot], count: int) -> list[Shot]:
    """An even sample of the shots in which something moves."""
    amounts = np.array([cv2.countNonZero(shot.foreground) for shot in shots])
    (busy,) = (amounts >= 0.15 * np.quantile(amounts, 0.9)).nonzero()
    return [shots[part[len(part) // 2]] for part in np.array_split(busy, min(count, len(busy)))]


def _reduced(pixels: np.ndarray) -> np.ndarray:
    if (scale := math.sqrt(_MASK_PIXELS / pixels[..., 0].size)) < 1:
        scale = 1 / math.ceil(1 / scale)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.blur(pixels, (3, 3))


def _difference(pixels: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """In the colour that differs most, once the camera's change of exposure is undone."""
    gains = np.median((usual[::16, ::16] + 8.0) / (pixels[::16, ::16] + 8.0), axis=(0, 1))
    red, green, blue = cv2.split(cv2.absdiff(cv2.transform(pixels, np.diag(gains)), usual))
    return cv2.max(cv2.max(red, green), blue)
