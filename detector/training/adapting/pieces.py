"""What a model is shown of a camera: upright pieces of its shots, and of made-up crowds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.detection.model.geometry import Geometry
from detector.training.adapting import crowds
from detector.training.adapting.footage import Shot, empty_scenes
from detector.training.adapting.self_labelling import Labels, Sighting
from detector.training.upright import Patch, near, scattered

_FEWEST_CUTOUTS = 5
_UNEXPLAINED = 0.2  # of a window: with so much foreground and no label, it may be a person


class Labelled(NamedTuple):
    name: str
    pixels: np.ndarray
    people: np.ndarray
    ignored: np.ndarray


class Standing(NamedTuple):
    """The positions of what looks like a person in the empty scene."""

    surely: np.ndarray
    possibly: np.ndarray
    """Those too. Somebody who stood for half of the time leaves a ghost there."""


class Cutter:
    def __init__(
        self,
        labels: dict[Shot, Labels],
        standing: Standing,
        geometry: Geometry,
        shape: tuple[float, float],
        seed: int = 0,
    ) -> None:
        """`shape` is a person's width and height in a piece."""
        self._labels, self._standing, self._geometry = labels, standing, geometry
        self._shape, self._rng = shape, np.random.default_rng(seed)
        self._cutouts: list[crowds.Cutout] = []

    def real(
        self, with_people: int, anywhere: int, traffic: Sequence[Sighting] = ()
    ) -> Iterator[Labelled]:
        """So many pieces around labelled people, so many at any place, and some of `traffic`."""
        rng, shots = self._rng, list(self._labels)
        wanted: dict[Shot, list[tuple[np.ndarray, int | None]]] = defaultdict(list)
        for shot, index in self._varied_people(with_people):
            wanted[shot].append((near(self._labels[shot].people[index], rng), index))
        for point in scattered(self._geometry, anywhere, rng):
            wanted[shots[rng.integers(len(shots))]].append((point, None))
        traffic = [(shot, row) for shot, row in traffic if shot in self._labels]
        for shot, row in traffic[:: 2 * len(traffic) // max(anywhere, 1) + 1]:
            wanted[shot].append((near(row, rng), None))
        for shot, places in wanted.items():
            image, own = shot.read(), self._labels[shot]
            for point, chosen in places:
                piece = self._piece(point)
                pixels, foreground = piece.cut(image), piece.cut(shot.foreground, shot.scale)
                people = piece.boxes(own.people)
                doubtful = piece.boxes(np.vstack([own.doubtful, self._standing.surely]))
                ignored = np.vstack([doubtful, self._unexplained(foreground, people)])
                yield Labelled(shot.name, pixels, people, ignored)
                if chosen is not None:
                    others = np.delete(people, chosen, axis=0)
                    cutout = crowds.cut_out(pixels, foreground, people[chosen], others)
                    self._cutouts += [cutout] if cutout else []

    def made_up(self, count: int) -> Iterator[Labelled]:
        """Crowds of the lone people whom `real` has met. None if those are too few."""
        rng, lone = self._rng, crowds.lone(self._cutouts)
        if len(lone) < _FEWEST_CUTOUTS:
            return
        scenes = empty_scenes(self._labels)
        for point in scattered(self._geometry, count, rng):
            piece = self._piece(point)
            empty = piece.cut(scenes[rng.integers(len(scenes))])
            pixels, people, hidden = crowds.crowd(empty, lone, self._geometry.most_overlap, rng)
            ignored = np.vstack([hidden, piece.boxes(self._standing.possibly)])
            yield Labelled("a made-up crowd", pixels, people, ignored)

    def _piece(self, point: np.ndarray) -> Patch:
        width, height = self._shape
        return Patch.at(point, self._geometry, height, width / height)

    def _varied_people(self, count: int) -> list[tuple[Shot, int]]:
        """A sample in which a long walk counts less than its share, and a miss double."""
        people = [(shot, at) for shot, own in self._labels.items() for at in range(len(own.people))]
        if not people:
            return []
        walks = np.concatenate([own.walks for own in self._labels.values()]).tolist()
        scores = np.concatenate([own.scores for own in self._labels.values()])
        lengths = Counter(walks)
        weights = (1 + np.isnan(scores)) / np.array([lengths[walk] for walk in walks]) ** 0.3
        chosen = self._rng.choice(
            len(people), min(count, len(people)), False, weights / weights.sum()
        )
        return [people[at] for at in chosen]

    def _unexplained(self, foreground: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Boxes wherever something moves that has no label."""
        left = (foreground > 0).astype(np.float32)
        for x0, y0, x1, y1 in around(centres(people), 1.15 * sizes(people)).clip(0).astype(int):
            left[y0:y1, x0:x1] = 0
        step = round(min(self._shape) / 3)
        shares = cv2.blur(left, np.round(self._shape).astype(int).tolist())[::step, ::step]
        return around(step * np.argwhere(shares > _UNEXPLAINED)[:, ::-1], np.array(self._shape))
