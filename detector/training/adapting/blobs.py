"""Connected patches of foreground, and those among them that are one moving thing each."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from detector.detection.model.geometry import Figures, Geometry
from detector.tracking.assignment import best_pairs
from detector.training.adapting.footage import Shot, Take
from detector.training.perspective import fit_to_blobs

X, Y, LENGTH, LEAN, WIDTH, CHAIN = range(6)
"""The columns of a table of blobs. One thing has the same chain from shot to shot."""

_SOLID = (40, 90)  # A difference under so many grey levels, such as a shadow's, counts for less.
_FILLED = 0.2  # A blob fills this share of its ellipse: a reflection is fainter, and noise ragged.
_LEAST_AREA = 60  # A blob has at least so many pixels of the frame.
_AT_EDGE = 0.8  # It is cut off if it touches the frame's edge along this share of its width.
_SPEED = 4.0  # It moves by at most so many of its lengths a second,
_GROWTH = 1.6  # and grows by at most this factor from one shot to the next.
_TRAVELS = 0.6  # What moves goes at least so many of its lengths in all.
_BULK, _ELONGATION = 0.3, 0.6  # By these logs may a lone blob's size and shape be unusual.
_FEWEST = 15  # A geometry is fitted to no fewer blobs.


def moving_blobs(takes: Sequence[Take]) -> dict[Shot, np.ndarray]:
    """Each shot's whole blobs that travel. Leaves, screens and rain stay put, or do not last."""
    found: dict[Shot, np.ndarray] = {}
    chains = 0
    for take in takes:
        before, then = np.empty((0, 6)), 0.0
        for shot in take.shots:
            found[shot] = blobs = _blobs(shot)
            blobs[:, CHAIN] = chains + np.arange(len(blobs))
            rows, columns = _continued(before, blobs, shot.time - then)
            blobs[columns, CHAIN] = before[rows, CHAIN]
            before, then, chains = blobs, shot.time, chains + len(blobs)
    every = np.vstack(list(found.values()))
    keys = every[:, CHAIN].astype(int)
    firsts = np.zeros((chains, 6))
    firsts[keys[::-1]] = every[::-1]
    ways = np.hypot(*(every - firsts[keys])[:, :2].T) / every[:, LENGTH]
    travels = np.zeros(chains, bool)
    travels[keys[ways >= _TRAVELS]] = True
    travels &= np.bincount(keys, minlength=chains) >= 3
    return {shot: blobs[travels[blobs[:, CHAIN].astype(int)]] for shot, blobs in found.items()}


def are_lone(blobs: np.ndarray, geometry: Geometry) -> np.ndarray:
    """Which have the size and shape of one object at their place: no part, pair or car."""
    _, bulk, elongation = _misfits(blobs, geometry)
    return (np.abs(bulk) < _BULK) & (elongation < _ELONGATION)


def positions_of(blobs: np.ndarray, geometry: Geometry) -> np.ndarray:
    """A blob's outline is rough, so its length is taken halfway to the usual one."""
    lengths, bulk, _ = _misfits(blobs, geometry)
    return np.column_stack([blobs[:, :2], lengths * np.exp(bulk / 2)])


def geometry_of(blobs: np.ndarray, size: tuple[int, int]) -> Geometry | None:
    """For a window of the blobs' own shape. None if there are too few."""
    if len(blobs) < _FEWEST:
        return None
    # Specks outnumber people, but people make up more of what moves.
    areas = blobs[:, LENGTH] * blobs[:, WIDTH]
    ranked = np.sort(areas)
    blobs = blobs[areas > 0.15 * ranked[np.searchsorted(ranked.cumsum(), ranked.sum() / 2)]]
    seen = Figures(*blobs[:, [LEAN, LENGTH, WIDTH]].T)
    geometry = fit_to_blobs(size, blobs[:, :2], seen).with_own_shape()
    if geometry.is_overhead:  # everybody is about as far away, so what is much smaller is a limb
        geometry = replace(geometry, shortest=max(geometry.shortest, geometry.usual_figure[1] / 2))
    return geometry


def _misfits(blobs: np.ndarray, geometry: Geometry) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The usual length at each blob's place, and the logs by which its bulk and shape differ."""
    leans, lengths, widths = geometry.figures(blobs[:, :2])
    bulk = np.log(blobs[:, LENGTH] * blobs[:, WIDTH] / (lengths * widths)) / 2
    own = np.log(blobs[:, LENGTH] / blobs[:, WIDTH]) * np.exp(2j * blobs[:, LEAN])
    return lengths, bulk, np.abs(own - np.log(lengths / widths) * np.exp(2j * leans))


def _blobs(shot: Shot) -> np.ndarray:
    """The ellipse with each blob's moments."""
    rows = []
    _, labels, stats, _ = cv2.connectedComponentsWithStats(shot.foreground)
    for label, (x, y, width, height, area) in enumerate(stats.tolist()):
        if not label or area * shot.scale**2 < _LEAST_AREA:
            continue
        part = np.s_[y : y + height, x : x + width]
        differences = shot.foreground[part] * (labels[part] == label)
        # In float64, since OpenCV takes two columns of float32 for the points of an outline.
        weights = (differences / np.clip(0.5 * float(differences.max()), *_SOLID)).clip(0, 1) ** 2
        moments = cv2.moments(weights)
        mass = moments["m00"]
        xx, xy, yy = (moments[name] / mass for name in ("mu20", "mu11", "mu02"))
        half = np.hypot((yy - xx) / 2, xy)
        long, short = 4 * np.sqrt((xx + yy) / 2 + np.array([half, -half]) + 0.25)
        touches = y == 0, y + height == len(labels), x == 0, x + width == labels.shape[1]
        sides = weights[0], weights[-1], weights[:, 0], weights[:, -1]
        contact = sum(side.sum() for side in compress(sides, touches))
        if contact <= _AT_EDGE * short and mass >= _FILLED * np.pi / 4 * long * short:
            middle = x + moments["m10"] / mass + 0.5, y + moments["m01"] / mass + 0.5
            rows.append((*middle, long, np.arctan2(-2 * xy, yy - xx) / 2, short, 0))
    table = np.reshape(rows, (-1, 6))
    table[:, [X, Y, LENGTH, WIDTH]] *= shot.scale
    return table


def _continued(before: np.ndarray, after: np.ndarray, seconds: float) -> tuple[np.ndarray, ...]:
    steps = np.linalg.norm(before[:, None, :2] - after[:, :2], axis=2) / after[:, LENGTH]
    bulks = [np.log(each[:, LENGTH] * each[:, WIDTH]) / 2 for each in (before, after)]
    growth = np.abs(bulks[0][:, None] - bulks[1]) / np.log(_GROWTH)
    return best_pairs(np.hypot(steps / np.clip(_SPEED * seconds, 0.3, 1.2), growth), 1)
