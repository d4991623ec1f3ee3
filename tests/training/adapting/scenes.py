"""People and cars of balls and rods, drawn as a pinhole camera sees them. Lengths are in metres."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tests.io.media.videos import make_video

RATE = 5


@dataclass(frozen=True)
class Street:
    tilt: float = 50
    roll: float = 0
    height: float = 5.5
    focal: float = 330
    size: tuple[int, int] = (320, 240)
    people: int = 3
    cars: int = 0
    shadows: float = 0
    """Their length over their people's height."""
    stripes: bool = False
    rain: int = 0
    poster: float = 0
    """The opacity of a person who is painted on the floor."""
    seed: int = 0

    @cached_property
    def _axes(self):
        tilt, roll = np.radians([self.tilt, self.roll])
        right, down = np.array([1, 0, 0]), np.array([0, -np.sin(tilt), -np.cos(tilt)])
        turn = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        return np.vstack([turn @ [right, down], [0, np.cos(tilt), -np.sin(tilt)]])

    def project(self, points):
        """Pixels, and how many of them a metre is there."""
        seen = (np.asarray(points) - (0, 0, self.height)) @ self._axes.T
        scales = self.focal / seen[..., 2]
        return seen[..., :2] * scales[..., None] + np.divide(self.size, 2), scales

    def place_at(self, pixel):
        """Where somebody stands whose middle is seen at this pixel."""
        ray = np.append(np.subtract(pixel, np.divide(self.size, 2)) / self.focal, 1) @ self._axes
        return (ray * (self.height - 0.85) / -ray[2])[:2]

    @cached_property
    def _floor(self):
        noise = np.random.default_rng(self.seed).normal(0, 1, self.size[::-1])
        floor = 165 + 90 * cv2.GaussianBlur(noise, (0, 0), 4)
        if self.stripes:
            floor -= 70 * (np.arange(self.size[0]) // 14 % 2)
        floor = np.dstack([floor] * 3).astype(np.uint8)
        painted = floor.copy()
        self._draw(painted, _person(self.place_at(self.poster_place), 1.6, 1, np.zeros(9)))
        return cv2.addWeighted(painted, self.poster, floor, 1 - self.poster, 0)

    @property
    def poster_place(self):
        return np.multiply(self.size, (0.7, 0.5))

    def _movers(self, time):
        """Each goes through the picture, and then somebody else does."""
        for lane in range(self.people + self.cars):
            is_car = lane >= self.people
            lap, share = divmod(time / (3 if is_car else 5) + 0.37 * lane, 1)
            random = np.random.default_rng([self.seed, lane, int(lap)])
            ends = np.column_stack([(-0.1, 1.1), random.uniform(0.2, 0.85, 2)])
            ends = random.permutation(ends[:, ::-1] if lane % 3 == 2 and not is_car else ends)
            start, end = (self.place_at(each * self.size) for each in ends)
            heading = np.arctan2(*(end - start)[::-1])
            figure = _car if is_car else _person
            yield (
                is_car,
                figure(start + share * (end - start), heading, 6 * time + lane, random.random(9)),
            )

    def _draw(self, picture, rods):
        """Returns the box around them."""
        ends, scales = self.project([rod[:2] for rod in rods])
        radii = np.array([rod[2] for rod in rods]) * scales.mean(axis=1)
        for at in np.argsort(scales.mean(axis=1)):
            first, second = (16 * ends[at]).round().astype(int).tolist()
            thickness = max(round(2 * radii[at]), 1)
            cv2.line(picture, first, second, rods[at][3], thickness, cv2.LINE_AA, 4)
        radii = radii[:, None, None]
        return np.r_[(ends - radii).min(axis=(0, 1)), (ends + radii).max(axis=(0, 1))]

    def frame(self, number):
        """The picture, and the boxes of the people in it."""
        picture, boxes = self._floor.copy(), []
        movers = sorted(self._movers(number / RATE), key=lambda mover: -mover[1][0][0][1])
        shade, fall = np.full_like(picture, 255), np.array([self.shadows, -0.3 * self.shadows, -1])
        for _, rods in movers if self.shadows else ():
            self._draw(
                shade, [(a + a[2] * fall, b + b[2] * fall, r, (130,) * 3) for a, b, r, _ in rods]
            )
        picture = cv2.multiply(picture, shade, scale=1 / 255)
        for is_car, rods in movers:
            boxes += [self._draw(picture, rods)][is_car:]
        random = np.random.default_rng(number)
        for x, y in (random.random((self.rain, 2)) * self.size).astype(int).tolist():
            cv2.line(picture, (x, y), (x + 3, y + 14), (225,) * 3, 1, cv2.LINE_AA)
        noisy = cv2.GaussianBlur(picture, (0, 0), 0.7) + random.integers(
            -3, 4, (*self.size[::-1], 1)
        )
        return noisy.clip(0, 255).astype(np.uint8), np.reshape(boxes, (-1, 4))

    def film(self, path, seconds):
        pictures = [self.frame(number)[0] for number in range(round(seconds * RATE))]
        return make_video(
            path, range(0, len(pictures) * 1000 // RATE, 1000 // RATE), pictures=pictures
        )


def _placed(rods, place, heading, size=1.0):
    """A rod's ends are given as forwards, to the left, and up."""
    cos, sin = np.cos(heading), np.sin(heading)
    turn, origin = size * np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), np.append(place, 0)
    return [
        (origin + turn @ a, origin + turn @ b, size * r, list(colour)) for a, b, r, colour in rods
    ]


def _person(place, heading, phase, looks):
    shirt, trousers, skin = 20 + 120 * looks[:3], 15 + 50 * looks[3:6], (170, 125, 100)
    rods = [
        ((0, 0, 1.5), (0, 0, 1.58), 0.075, skin),
        ((-0.02, 0, 1.61), (-0.02, 0, 1.62), 0.09, (35, 28, 22)),
    ]
    for side in (-1, 1):
        swing = side * 0.28 * np.sin(phase)
        rods += [
            ((0, side * 0.07, 0.95), (0, side * 0.09, 1.33), 0.11, shirt),
            ((0, side * 0.2, 1.36), (-swing / 2, side * 0.25, 0.85), 0.045, shirt),
            ((0, side * 0.09, 0.88), (swing, side * 0.11, 0.06), 0.07, trousers),
        ]
    return _placed(rods, place, heading, 0.93 + 0.14 * looks[6])


def _car(place, heading, _, looks):
    paint, glass = 30 + 200 * looks[:3], (30, 40, 55)
    rods = [((-0.8, 0, 1.3), (0.3, 0, 1.3), 0.45, paint)]
    for side in (-0.4, 0.4):
        rods += [((-1.6, side, 0.6), (1.6, side, 0.6), 0.42, paint)]
        rods += [((-0.9, side, 1.05), (0.6, side, 1.05), 0.36, glass)]
        rods += [((x, 2 * side, 0.3), (x, 1.9 * side, 0.3), 0.3, (15,) * 3) for x in (-1.2, 1.2)]
    return _placed(rods, place, heading)
