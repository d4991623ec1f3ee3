"""The pictures of the tracking report: the scene, a heat map, thumbnails and strips.

A strip shows the pixels on a line over time, so whoever passes the line appears in it once.
"""

import math
from collections import Counter, deque
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from detector.base.boxes import with_aspect
from detector.base.shapes import Line, Point
from detector.counting.overlay import visible_ends

THUMBNAIL = (56, 112)  # a person's picture is so many pixels wide and high
_SCENE_PIXELS = 1280  # the scene's longer side has at most so many pixels
_SCENE_SAMPLES = 8  # the scene is the median of at most so many frames
_STILL = 8  # the camera is fixed if most of a frame is within so many grey levels of that median

SEGMENT_SECONDS = 2.0  # a strip is kept as pictures that each show at most so many seconds
MOST_SEGMENTS = 300  # so many of the latest are kept, which is up to ten minutes of motion
_LONGEST = 280  # a line is sampled at so many pixels at most
_MOST_COLUMNS = 120  # a segment holds so many frames at most
_MARGIN = 0.4  # so many seconds are kept before and after any motion
_SETTLING = 0.5  # in so many seconds the background takes on whatever stands still
_CHANGE = 20  # a pixel moves if it differs from the background by more grey levels
_LEAST_MOVING = 0.025  # something passes if over this share of the line's pixels move
_MOST_PASSES = 1000  # so many of the latest steps through the line can still get a mark


class Backdrop:
    """Keeps a few frames, spread evenly over however long the footage turns out to be."""

    def __init__(self) -> None:
        self._samples: list[np.ndarray] = []
        self._finished = b""
        self._seconds, self.next_moment = 0.25, -np.inf

    def add(self, image: np.ndarray, now: float) -> None:
        scale = min(_SCENE_PIXELS / max(image.shape[:2]), 1)
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._samples = [each for each in self._samples if each.shape == small.shape] + [small]
        if len(self._samples) > _SCENE_SAMPLES:
            self._samples, self._seconds = self._samples[::2], 2 * self._seconds
        self.next_moment = now + self._seconds

    def finish(self) -> None:
        """Free the frames, which would add up over a run of many videos."""
        self._finished, self._samples = self.picture(), []

    def picture(self) -> bytes:
        """The scene without its passers-by or, if the camera moves, simply a frame."""
        if not self._samples:
            return self._finished
        median = np.sort(self._samples, axis=0)[len(self._samples) // 2]
        is_still = np.median(cv2.absdiff(median, self._samples[0])) < _STILL
        return jpeg(median if is_still else self._samples[len(self._samples) // 2])


def heat_map(counts: Counter[tuple[int, int]], columns: int, rows: int) -> bytes:
    """A PNG file with a pixel for each square of the scene."""
    grid = np.zeros((rows, columns), np.float32)
    for (x, y), count in counts.items():
        grid[y : y + 1, x : x + 1] = count
    # The root keeps a path in sight beside a place where somebody stood for long.
    heat = np.sqrt(cv2.GaussianBlur(grid, (0, 0), 1.5))
    levels = (255 * heat / max(heat.max(), 1e-9)).astype(np.uint8)
    opacity = np.minimum(levels * 2.0, 200).astype(np.uint8)
    picture = np.dstack([cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), opacity])
    return cv2.imencode(".png", picture)[1].tobytes()


def thumbnail(image: np.ndarray, box: np.ndarray) -> bytes:
    x0, y0, x1, y1 = with_aspect(box, THUMBNAIL[0] / THUMBNAIL[1]).tolist()
    size = [max(min(round(1.1 * side), 2 * max(image.shape)), 1) for side in (x1 - x0, y1 - y0)]
    crop = cv2.getRectSubPix(image, size, ((x0 + x1) / 2, (y0 + y1) / 2))
    return jpeg(cv2.resize(crop, THUMBNAIL, interpolation=cv2.INTER_AREA))


def jpeg(image: np.ndarray, quality: int = 85) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


@dataclass(frozen=True)
class Pass:
    """Where and when a track stepped through the line."""

    track: int
    moment: float
    along: float
    """From 0 at the line's top or left end to 1 at the other."""
    speed: float
    """Across the line, in lengths of it a second."""
    counted: float | None = None
    """When it got clear of the line."""


@dataclass
class Segment:
    moments: list[float]
    follows: bool
    """Whether no time was left out before it."""
    picture: bytes = b""
    marks: list[tuple[str, Pass]] = field(default_factory=list)

    def place(self, moment: float) -> float:
        """From 0 at its beginning to 1 at its end."""
        count = len(self.moments)
        return float(np.interp(moment, self.moments, (np.arange(count) + 0.5) / count))


class Strip:
    """Time runs across the line as it lies in the picture, so that people keep their shape."""

    def __init__(self, line: Line, size: tuple[int, int]) -> None:
        self.line = line
        (x0, y0), (x1, y1) = ends = visible_ends(line, size)
        self.is_upright = abs(y1 - y0) >= abs(x1 - x0)
        self._ends = np.array(sorted(ends, key=lambda end: end[self.is_upright]), float) / size
        self._size, self._length = size, max(math.dist(*ends), 1)
        self.samples = max(min(round(self._length), _LONGEST), 8)
        self.is_cut = False
        """Whether its oldest segments were dropped."""
        self._segments: deque[Segment] = deque()
        self._columns: list[np.ndarray] = []
        """Those of the last segment, while it grows."""
        self._idle: deque[tuple[float, np.ndarray]] = deque()
        self._background: np.ndarray | None = None
        self._passes: deque[Pass] = deque(maxlen=_MOST_PASSES)
        self._now = self._moved = -math.inf
        self._is_running = False

    def step(self, track: int, before: Point, after: Point, then: float, now: float) -> None:
        """Hear of a track's step, before the frame that shows its end."""
        if not self.line.crossing(before, after):
            return
        first, second = self.line.depth(before), self.line.depth(after)
        share = first / (first - second)
        start, end = self._ends * self._size
        point = np.add(before, share * np.subtract(after, before))
        along = float(np.clip((point - start) @ (end - start) / self._length**2, 0, 1))
        speed = abs(second - first) / max(now - then, 1e-3) / self._length
        self._passes.append(Pass(track, then + share * (now - then), along, speed))
        self._moved = now  # however dark the picture is

    def add(self, image: np.ndarray, now: float, follows: bool) -> None:
        """A frame. It `follows` the one before unless there was a gap."""
        column = self._column(image)
        if not follows:
            self._idle.clear()
            self._is_running = False
        if self._has_changed(column, now - self._now):
            self._moved = now
        self._now = now
        self._idle.append((now, column))
        if 0 <= now - self._moved <= _MARGIN:
            while self._idle:
                self._keep(*self._idle.popleft())
        while len(self._idle) > 1 and not 0 <= now - self._idle[0][0] <= _MARGIN:
            self._idle.popleft()
            self._is_running = False

    def mark(self, track: int, direction: str, moment: float) -> None:
        """A crossing is counted when someone is well past the line. Its mark is on the line."""
        passes = (each for each in reversed(self._passes) if each.track == track)
        if found := next((each for each in passes if each.moment <= moment + 1e-3), None):
            # A track may be unseen as it passes, and the strip may have left that moment out.
            def distance(segment: Segment) -> float:
                return max(segment.moments[0] - found.moment, found.moment - segment.moments[-1])

            if self._segments and found.moment <= self._now:  # the video may end before the tracks
                mark = direction, replace(found, counted=moment)
                min(self._segments, key=distance).marks.append(mark)

    def uncounted(self, segment: Segment) -> list[Pass]:
        """Of each track that stepped through the line in it and has no mark there, one step."""
        first, last = segment.moments[0], segment.moments[-1]
        steps = {each.track: each for each in self._passes if first <= each.moment <= last}
        counted = {each.track for _, each in segment.marks}
        return [each for track, each in steps.items() if track not in counted]

    def segments(self) -> list[Segment]:
        self._encode()
        return list(self._segments)

    def _column(self, image: np.ndarray) -> np.ndarray:
        ends = self._ends * image.shape[1::-1]
        xs, ys = np.linspace(ends[0], ends[1], 3 * self.samples, dtype=np.float32).T[..., None]
        pixels = cv2.remap(image, xs, ys, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return cv2.resize(pixels, (1, self.samples), interpolation=cv2.INTER_AREA)

    def _has_changed(self, column: np.ndarray, seconds: float) -> bool:
        smooth = cv2.blur(column.astype(np.float32), (1, 5))
        if self._background is None:
            self._background = smooth
        change = smooth - self._background
        self._background += change * -math.expm1(-abs(seconds) / _SETTLING)
        return bool((np.abs(change).max(axis=2) > _CHANGE).mean() > _LEAST_MOVING)

    def _keep(self, moment: float, column: np.ndarray) -> None:
        has_room = self._is_running and len(self._columns) < _MOST_COLUMNS
        if not (has_room and moment - self._segments[-1].moments[0] < SEGMENT_SECONDS):
            self._encode()
            self._segments.append(Segment([], self._is_running))
            self._columns = []
            if len(self._segments) > MOST_SEGMENTS:
                self._segments.popleft()
                self.is_cut = True
        self._segments[-1].moments.append(moment)
        self._columns.append(column)
        self._is_running = True

    def _encode(self) -> None:
        if self._columns:
            pixels = np.hstack(self._columns)
            # JPEG keeps colour for pairs of pixels only, and one pixel here is a whole frame.
            pixels = pixels.repeat(2, axis=1)
            self._segments[-1].picture = jpeg(pixels if self.is_upright else pixels.swapaxes(0, 1))
