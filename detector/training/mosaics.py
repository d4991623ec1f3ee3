"""Negatives that are too small to scan are laid side by side, and then serve as photos do.

A window fits inside such a crop only if it is enlarged. Every negative would be blurred, and the
SVM would take whatever is sharp for an object.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from scipy.fft import dctn, idctn

from detector.io.media.images import image_size, read_image

_FADE = 16  # pixels over which the step between two tiles is spread


@dataclass(frozen=True, eq=False)
class Mosaic:
    rows: tuple[tuple[Path, ...], ...]
    tile: tuple[int, int]
    """The width and height to which each file is resized."""

    @property
    def files(self) -> set[Path]:
        return {path for row in self.rows for path in row}

    def locate(self, box: np.ndarray) -> tuple[Path, np.ndarray]:
        """The file under the middle of a box, and the box as it lies in that file."""
        last = len(self.rows[0]) - 1, len(self.rows) - 1
        column, row = ((box[:2] + box[2:]) / 2 // self.tile).clip(0, last).astype(int)
        path = self.rows[row][column]
        shares = box / np.tile(self.tile, 2) - [column, row] * 2
        return path, shares * np.tile(image_size(path), 2)


def read_source(source: Path | Mosaic) -> np.ndarray:
    return _laid(source) if isinstance(source, Mosaic) else read_image(source)


@lru_cache(maxsize=8)  # neighbouring crops are pasted onto the same one
def _laid(mosaic: Mosaic) -> np.ndarray:
    tiles = {path: cv2.resize(read_image(path), mosaic.tile) for path in mosaic.files}
    rows = [np.hstack([tiles[path] for path in row]) for row in mosaic.rows]
    return without_steps(np.vstack(rows), *mosaic.tile)


def without_steps(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Tint tiles of this size so that they meet without a step: a screened Poisson equation.

    The cosine transform solves it, as in Bhat, Curless, Cohen and Zitnick, "Fourier analysis of the
    2D screened Poisson equation for gradient domain problems" (2008).
    """
    levels = pixels.astype(np.float32)
    pulls = np.zeros_like(levels)
    for axis, side in enumerate((height, width)):
        level, pull = levels.swapaxes(0, axis), pulls.swapaxes(0, axis)
        steps = level[side::side] - level[side - 1 : -1 : side]
        pull[side - 1 : -1 : side] += steps
        pull[side::side] -= steps
    down, across = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in pixels.shape[:2])
    stiffness = (down[:, None, None] + across[:, None] + _FADE**-2).astype(np.float32)
    tint = idctn(dctn(pulls, axes=(0, 1)) / stiffness, axes=(0, 1))
    return (levels + tint).round().clip(0, 255).astype(np.uint8)
