"""Fit a camera's geometry to the people that were seen, of whom many may be mismeasured."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.optimize import least_squares

from detector.base.boxes import centres, sizes
from detector.base.shapes import Size
from detector.detection.model.geometry import GIRTH, Figures, Geometry

Misfit = Callable[[Geometry], np.ndarray]
"""A row of errors for each person, in standard deviations. The first is that of the length."""

# Standard deviations of one measurement: logs of length and of width over length, and radians.
_LENGTH, _SHAPE, _LEAN = 0.1, 0.25, 0.15
_INDEPENDENT = 60  # At most so many measurements count in full, since they repeat the same people.
_MOST = 400  # At most so many are used.
_TILTS, _ROLLS = (0.25, 0.8, 1.4), (0, math.pi / 2, math.pi, -math.pi / 2)  # radians to start from
_SPREADS = (1.2, 1.6)  # People at one place differ in length by a factor within this range.
_REACH = 0.4  # People are looked for down to this share of the shortest lengths that were seen.


def fit_to_people(size: Size, points: np.ndarray, seen: Figures, girth: float) -> Geometry:
    """From people whose heads and feet were told apart."""
    points, seen = _sample(points), Figures(*map(_sample, seen))

    def misfit(geometry: Geometry) -> np.ndarray:
        leans, lengths, widths = geometry.figures(points)
        return np.column_stack(
            [
                np.log(seen.lengths / lengths) / _LENGTH,
                np.log(seen.widths / seen.lengths * lengths / widths) / _SHAPE,
                2 * np.sin((seen.leans - leans) / 2) / _LEAN,
            ]
        )

    roll = float(np.angle(np.exp(1j * seen.leans).sum()))
    return _fit(size, points, misfit, girth, 0.1, (roll,))


def fit_to_blobs(size: Size, points: np.ndarray, seen: Figures) -> Geometry:
    """From ellipses, which have no head end, and no direction at all if they are round."""
    points = _sample(points)

    def looks(figures: Figures) -> np.ndarray:
        leans, lengths, widths = figures
        elongation = np.log(lengths / widths) * np.exp(2j * leans) / _SHAPE
        bulk = np.log(lengths * widths) / 2 / _LENGTH
        return np.column_stack([bulk, elongation.real, elongation.imag])

    measured = _sample(looks(seen))
    return _fit(size, points, lambda each: measured - looks(each.figures(points)), GIRTH, 0.5)


def fit_to_boxes(size: Size, boxes: np.ndarray) -> Geometry:
    """From upright boxes around people, which grow wider the more a person leans."""
    points, measured = centres(_sample(boxes)), np.log(sizes(_sample(boxes)))

    def misfit(geometry: Geometry) -> np.ndarray:
        expected = geometry.extents(points) * geometry.figures(points).lengths[:, None]
        across, down = (measured - np.log(expected)).T
        share = expected[:, 0] ** 2 / (expected**2).sum(axis=1)
        length = share * across + (1 - share) * down
        return np.column_stack([length / _LENGTH, (across - down) / _SHAPE])

    return _fit(size, points, misfit, GIRTH, 0.15)


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _MOST + 1]


def _fit(
    size: Size,
    points: np.ndarray,
    misfit: Misfit,
    girth: float,
    girth_error: float,
    rolls: tuple[float, ...] = _ROLLS,
) -> Geometry:
    weight = math.sqrt(min(_INDEPENDENT / len(points), 1))

    def geometry_of(values: np.ndarray) -> Geometry:
        zoom, tilt, roll, scale, stoutness, lens = values.tolist()
        focal, roll = math.exp(zoom), math.remainder(roll, math.tau)
        return Geometry(
            size, focal, tilt, roll, focal / math.exp(scale), girth * math.exp(stoutness), lens
        )

    def residuals(values: np.ndarray) -> np.ndarray:
        zoom, _, roll, _, stoutness, lens = values
        errors = misfit(geometry_of(values))
        squares = (errors**2).sum(axis=1, keepdims=True) + 1e-9
        # Cauchy's loss on a whole row: who is wrong in one respect says little about the others.
        errors = errors * np.sqrt(4 * np.log1p(squares / 4) / squares)
        # Most cameras have an ordinary lens, and are mounted upright.
        priors = zoom / 0.7, 1.5 * math.sin(roll / 2), stoutness / girth_error, (1 - lens) / 0.4
        return np.append(weight * errors, priors)

    def start(tilt: float, roll: float) -> np.ndarray:
        values = np.array([-0.1, tilt, roll, -2, 0, 0.9])
        values[3] += np.median(misfit(geometry_of(values))[:, 0]) * _LENGTH
        return values.clip(low + 0.01, high - 0.01)

    low, high = np.array([(-2, 2.5), (-0.5, math.pi / 2), (-7, 7), (-6, 4), (-1, 2), (0.02, 1)]).T
    fits = [
        least_squares(residuals, start(*angles), bounds=(low, high), ftol=1e-3, max_nfev=40)
        for angles in product(_TILTS, rolls)
    ]
    geometry = geometry_of(min(fits, key=lambda fit: fit.cost).x)
    errors = np.abs(misfit(geometry)[:, 0]) * _LENGTH
    points = points[errors <= np.quantile(errors, 0.8)]
    lengths = geometry.figures(points).lengths
    x, y = (np.median(points, axis=0) / size).clip(0, 1).tolist()
    geometry = replace(
        geometry,
        spread=float(np.clip(math.exp(2.5 * np.median(errors)), *_SPREADS)),
        shortest=max(_REACH * float(np.quantile(lengths, 0.03)), 1),
        usual=(x, y),
    )
    return replace(geometry, pace=_pace(geometry))


def _pace(geometry: Geometry) -> tuple[float, float]:
    """People walk as fast in any direction, but depth is foreshortened unless seen from above."""
    lean, length, width = geometry.usual_figure
    sideways = Geometry.pace[0] * max(width / length / GIRTH, 1)
    away = max(sideways * math.sin(geometry.tilt), Geometry.pace[1])
    sine, cosine = math.sin(lean), math.cos(lean)
    return math.hypot(sideways * cosine, away * sine), math.hypot(sideways * sine, away * cosine)
