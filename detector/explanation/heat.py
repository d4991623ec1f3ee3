"""The best score at each place of a photo."""

from collections.abc import Iterable

import numpy as np

from detector.boxes import around, centres, sizes
from detector.compiling import kernel
from detector.scanning.candidates import Candidates
from detector.window import Window

_LONGER_SIDE = 640  # of the map, at most


def heat_map(window: Window, scored: Iterable[Candidates], width: int, height: int) -> np.ndarray:
    """Each window marks a square of one cell at its centre. Unmarked places are NaN."""
    zoom = min(_LONGER_SIDE / max(width, height), 1)
    heat = np.full((max(round(height * zoom), 1), max(round(width * zoom), 1)), -np.inf)
    for part in scored:
        sides = sizes(part.windows)[:, 1:] * window.extractor.cell / window.object_height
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
