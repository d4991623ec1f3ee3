"""The best score at each place of a photo."""

from collections.abc import Iterable

import numpy as np

from detector.boxes import around, centres, sizes
from detector.explanation.scan import Scan
from detector.runtime.compiling import kernel
from detector.scanning.candidates import Candidates

_LONGER_SIDE = 640  # of the map, at most
_SPARSE_MARK = 0.25  # the second stage scores few windows, which must not be overlooked


def stage_heat_maps(scan: Scan) -> list[np.ndarray]:
    size, window = (scan.pyramid.width, scan.pyramid.height), scan.model.stages[0].window
    maps = [heat_map(scan.sliding_windows(), window.extractor.cell / window.object_height, *size)]
    if len(scan.model.stages) > 1:
        maps.append(heat_map([scan.candidates], _SPARSE_MARK, *size))
    return maps


def heat_map(scored: Iterable[Candidates], mark: float, width: int, height: int) -> np.ndarray:
    """Each window marks a square at its centre, `mark` of its height wide. The rest is NaN."""
    zoom = min(_LONGER_SIDE / max(width, height), 1)
    heat = np.full((max(round(height * zoom), 1), max(round(width * zoom), 1)), -np.inf)
    for part in scored:
        sides = sizes(part.windows)[:, 1:] * mark
        squares = around(centres(part.windows), sides) * zoom
        outward = np.hstack([np.floor(squares[:, :2]), np.ceil(squares[:, 2:])])
        _raise_to(heat, outward.clip(0, heat.shape[::-1] * 2).astype(np.int64), part.scores)
    return np.where(heat > -np.inf, heat, np.nan)


@kernel
def _raise_to(heat: np.ndarray, squares: np.ndarray, scores: np.ndarray) -> None:
    for index in range(len(scores)):
        for y in range(squares[index, 1], squares[index, 3]):
            for x in range(squares[index, 0], squares[index, 2]):
                heat[y, x] = max(heat[y, x], scores[index])
