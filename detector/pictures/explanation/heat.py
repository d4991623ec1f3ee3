"""The best score at each place of a photo."""

import numpy as np

from detector.base.boxes import around, centres, sizes
from detector.base.runtime.compiling import kernel
from detector.detection.scanning.candidates import Candidates
from detector.pictures.explanation.scan import Scan

_LONGER_SIDE = 640  # of the map, at most
_SPARSE_MARK = 0.25  # a later stage scores few windows, which must not be overlooked


def stage_heat_maps(scan: Scan) -> list[np.ndarray]:
    size, window = (scan.pyramid.width, scan.pyramid.height), scan.model.stages[0].window
    maps = [HeatMap(window.extractor.cell / window.object_height, *size)]
    scan.slide(maps[0].add)
    for found in scan.seen[1:]:
        maps.append(HeatMap(_SPARSE_MARK, *size))
        maps[-1].add(found)
    return [heat.scores for heat in maps]


class HeatMap:
    """Each window marks a square at its centre, `mark` of its height wide."""

    def __init__(self, mark: float, width: int, height: int) -> None:
        self._mark, self._zoom = mark, min(_LONGER_SIDE / max(width, height), 1)
        self._best = np.full(
            [max(round(side * self._zoom), 1) for side in (height, width)], -np.inf
        )

    def add(self, found: Candidates) -> None:
        sides = sizes(found.windows)[:, 1:] * self._mark
        squares = around(centres(found.windows), sides) * self._zoom
        outward = np.hstack([np.floor(squares[:, :2]), np.ceil(squares[:, 2:])])
        inside = outward.clip(0, self._best.shape[::-1] * 2).astype(np.int64)
        _raise_to(self._best, inside, found.scores)

    @property
    def scores(self) -> np.ndarray:
        """NaN where no window has left a mark."""
        return np.where(self._best > -np.inf, self._best, np.nan)


@kernel
def _raise_to(heat: np.ndarray, squares: np.ndarray, scores: np.ndarray) -> None:
    for index in range(len(scores)):
        for y in range(squares[index, 1], squares[index, 3]):
            for x in range(squares[index, 0], squares[index, 2]):
                heat[y, x] = max(heat[y, x], scores[index])
