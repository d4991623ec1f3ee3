"""Where the starting model finds people if the picture is turned and stretched: the geometry.

Shadows and crowds spoil the outline of what moves, but hardly mislead a detector. So motion only
says where to look.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean

import cv2
import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.base.defaults import PresetName
from detector.detection.model import Model
from detector.detection.model.geometry import Figures, Geometry, uprights
from detector.detection.scanning.atlas import Atlas, Pages
from detector.detection.scanning.candidates import corrected, thinned
from detector.detection.scanning.cascade import Cascade, Selector
from detector.detection.scanning.pyramid import cut_features
from detector.detection.scanning.search import Search
from detector.detection.scanning.sliding import apply_heads
from detector.detection.scanning.tiles import level_heights, tile_over
from detector.training.adapting.footage import Shot, busiest
from detector.training.dataset import Runner
from detector.training.perspective import fit_to_people

LEAST_LENGTH = 24  # Nobody of fewer pixels can be told from a speck.
_SHOTS, _PROBES = 32, 3  # So many shots are probed at a time, each at so many places.
_POSES = np.array(list(product(np.radians(np.arange(-180, 180, 30)), (1.0, 1.6))))
"""The leans and stretches that are tried at each place."""
_THICKNESSES = (1.4, 6)  # A person is so many times as long as their foreground is thick.
_STEP = 2 ** (1 / 3)  # The lengths that are tried differ by this factor.
_REACH = 0.25  # A person's centre is within so many of their lengths of the place.
_LOOKED_AT = 40  # The last stage scores so many of a place's best windows.
_NUDGES = np.array([(0, 0), (0.2, 0), (-0.2, 0), (0, 0.22), (0, -0.22)])  # lean, log of stretch
_MOVING = 0.2  # This share of a person's box must be foreground.
_FEWEST = 10  # A geometry is fitted to no fewer people.
_SURE = 1.0  # The model is sure of a person who scores so much above the threshold.
_MOST_IN_A_SHOT = 12  # No more people are measured in one shot.

X, Y, LENGTH, LEAN, STRETCH, SCORE = range(6)
"""The columns of a table of people."""


class Survey:
    def __init__(self, model: Model, aspect: float, runner: Runner) -> None:
        """`aspect` is the width over the length of the people that the model knows."""
        self._model, self._aspect, self._runner = model, aspect, runner
        self._cascade = Cascade.of(model, PresetName.fast, LEAST_LENGTH)

    def geometry(self, shots: Sequence[Shot]) -> Geometry | None:
        """None if the model finds too few people, however it looks."""
        places = fmean(len(_thick_places(shot)) for shot in busiest(shots, _SHOTS // 2))
        shots = busiest(shots, round(2 * _SHOTS * _PROBES / max(places, 1)))
        people = np.empty((0, 6))
        for part in shots[::2], shots[1::2]:
            if (people[:, SCORE] > self._model.threshold).sum() < 4 * _FEWEST:
                people = np.vstack([people, *self._runner.map(self._probe, part, "Surveying")])
        # False hits on traffic may outnumber the people, but seldom score as high.
        sure = people[people[:, SCORE] > self._model.threshold + _SURE]
        people = sure if len(sure) >= 2 * _FEWEST else people

        geometry = self._fit(shots[0].size, people)
        for part in (shots[::8], shots[1::4] if places > 2 else shots[1::2]):
            if geometry is None:
                return None
            cascade = replace(self._cascade, min_height=max(0.8 * geometry.shortest, LEAST_LENGTH))
            scan = partial(self._scan, Search(cascade, replace(geometry, spread=1.3)))
            found = np.vstack([people[:0], *self._runner.map(scan, part, "Measuring")])
            geometry = self._fit(geometry.size, np.vstack([people, found]))
        return geometry

    def _fit(self, size: tuple[int, int], people: np.ndarray) -> Geometry | None:
        people = people[people[:, SCORE] >= self._model.threshold]
        if len(people) < _FEWEST:
            return None
        widths = people[:, LENGTH] * people[:, STRETCH] * self._aspect
        seen = Figures(people[:, LEAN], people[:, LENGTH], widths)
        geometry = fit_to_people(size, people[:, :2], seen, self._aspect)
        return replace(geometry, aspect=self._aspect, shortest=max(geometry.shortest, LEAST_LENGTH))

    def _probe(self, shot: Shot) -> np.ndarray:
        """The best person in any pose, at some places that move."""
        image, window = shot.read(), self._model.stages[0].window
        places = _thick_places(shot)
        if not len(places):
            return np.empty((0, 6))
        poses = np.tile(_POSES, (len(places), 1))
        pages = Pages.of(places[:, :2].repeat(len(_POSES), axis=0), uprights(*poses.T), shot.size)
        atlas, people = Atlas(image, window, pages), [np.empty((0, 6))]
        first = replace(self._cascade, stages=self._cascade.stages[:1])
        for number, thickness in enumerate(places[:, 2]):
            low, high = np.multiply(_THICKNESSES, thickness).clip(LEAST_LENGTH, min(shot.size))
            origins = pages.origins(number * len(_POSES) + np.arange(len(_POSES)))
            tiles = [
                tile_over(window, around(origin, 2 * _REACH * height).tolist(), height)
                for origin, height in product(origins, level_heights(low, high, _STEP))
            ]
            (found,) = first.run(atlas, Selector(first.preset, first.preset.gate), tiles)
            boxes = thinned(found, 0.5).boxes[:_LOOKED_AT]
            if len(boxes):
                table = self._judge(atlas, boxes, poses[pages.numbers(centres(boxes))])
                people.append(table[[table[:, SCORE].argmax()]])
        return _in_view(shot, self._settle(shot, image, np.vstack(people)))

    def _scan(self, search: Search, shot: Shot) -> np.ndarray:
        assert search.geometry
        image = shot.read()
        boxes = search.find(image, self._model.threshold - 0.5).boxes
        boxes = boxes[shot.moving_shares(boxes) > _MOVING]
        positions = search.geometry.positions(boxes[:: len(boxes) // _MOST_IN_A_SHOT + 1])
        return _in_view(shot, self._settle(shot, image, self._posed(positions, search.geometry)))

    def _posed(self, positions: np.ndarray, geometry: Geometry) -> np.ndarray:
        leans, lengths, widths = geometry.figures(positions[:, :2])
        stretches = widths / lengths / self._aspect
        return np.column_stack([positions, leans, stretches, np.zeros(len(positions))])

    def _settle(self, shot: Shot, image: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Nudge each person's pose towards the best score."""
        if not len(people):
            return people
        window = self._model.stages[-1].window
        atlas = Atlas(image, window, Pages.of(people[:0], people[:0], shot.size))
        for share in (0, 1, 1, 0.5):
            nudges = share * _NUDGES[: len(_NUDGES) if share else 1]
            tried = people.repeat(len(nudges), axis=0)
            tried[:, LEAN] += np.tile(nudges[:, 0], len(people))
            tried[:, STRETCH] *= np.exp(np.tile(nudges[:, 1], len(people)))
            poses = tried[:, [LEAN, STRETCH]]
            atlas.pages = Pages.of(tried[:, :2], uprights(*poses.T), shot.size)
            extents = tried[:, [LENGTH]] * (window.object_aspect, 1)
            boxes = around(atlas.pages.origins(np.arange(len(tried))), extents)
            tried = self._judge(atlas, boxes, poses).reshape(len(people), -1, 6)
            people = tried[np.arange(len(people)), tried[..., SCORE].argmax(axis=1)]
        return people

    def _judge(self, atlas: Atlas, boxes: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """A table of what the last stage makes of these boxes."""
        stage = self._model.stages[-1]
        context = 0 if len(self._model.stages) > 1 else None
        heads = apply_heads(stage, cut_features(stage.window, atlas, boxes, context))
        boxes = corrected(boxes, heads[:, 1:]) if heads.shape[1] > 1 else boxes
        points = atlas.pages.to_image(centres(boxes))
        return np.column_stack([points, sizes(boxes)[:, 1], poses, heads[:, 0]])


def _in_view(shot: Shot, people: np.ndarray) -> np.ndarray:
    """Those who move, and whom the frame's edge does not cut."""
    cores = around(people[:, :2], 0.3 * people[:, [LENGTH]])
    margins = np.minimum(people[:, :2], shot.size - people[:, :2]).min(axis=1)
    return people[(shot.moving_shares(cores) > _MOVING) & (margins > 0.35 * people[:, LENGTH])]


def _thick_places(shot: Shot) -> np.ndarray:
    """Some places in the middle of the foreground, apart from one another: x, y and thickness."""
    depths = cv2.distanceTransform(np.pad(shot.foreground, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    places: list[tuple[int, int, float]] = []
    while len(places) < 4 * _PROBES:
        _, depth, _, (x, y) = cv2.minMaxLoc(depths)
        if 2 * depth * shot.scale * _THICKNESSES[1] < 1.5 * LEAST_LENGTH:
            break
        if places and 2 * depth < 0.12 * places[0][2]:
            break
        places.append((x, y, 2 * depth))
        cv2.circle(depths, (x, y), round(4 * depth), 0, cv2.FILLED)
    chosen = np.random.default_rng(int(shot.path.stem)).permutation(len(places))[:_PROBES]
    return np.reshape(places, (-1, 3))[chosen] * shot.scale
