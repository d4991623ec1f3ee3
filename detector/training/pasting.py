"""Pictures that are put together from several, with seams that hardly show."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from scipy.fft import dctn, idctn

from detector.base.runtime.compiling import kernel
from detector.io.media.images import image_size, read_image

_FADE = 16  # pixels over which the step between two tiles is spread

_BACKDROP_SIDE = (160, 320)  # pixels of a photo that lie behind a window: about as in a scan


@dataclass(frozen=True, eq=False)
class Mosaic:
    """Negatives that are too small to scan are laid side by side, and then serve as photos do.

    A window fits inside such a crop only if it is enlarged. Every negative would be blurred, and
    the SVM would take whatever is sharp for an object.
    """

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


@dataclass(frozen=True)
class Surroundings:
    """Real ones, for a picture that ends at its object's edge."""

    backdrop: Path | Mosaic
    is_turned: bool
    """Whether the backdrop is laid on its side, because it shows an object too."""
    margins: tuple[int, ...]
    """What is added at the left, the top, the right and the bottom, in pixels."""
    seed: int
    narrowing: int = 0
    """The pixels by which the picture is squeezed from each side. The backdrop fills them."""

    def photo(self) -> np.ndarray:
        photo = read_source(self.backdrop)
        return np.ascontiguousarray(np.rot90(photo)) if self.is_turned else photo

    def around(self, picture: np.ndarray, variant: int = 0) -> np.ndarray:
        """The picture within its margins. Each variant has another part of the backdrop there."""
        left, top, right, bottom = self.margins
        size = left + picture.shape[1] + right, top + picture.shape[0] + bottom
        photo, rng = self.photo(), np.random.default_rng([self.seed, variant])
        x0, y0, x1, y1 = backdrop_regions(photo.shape[1::-1], size, 1, rng)[0].astype(int)
        canvas = cv2.resize(photo[y0 : y1 + 1, x0 : x1 + 1], size)
        narrowed = picture.shape[1] - 2 * self.narrowing, picture.shape[0]
        paste(cv2.resize(picture, narrowed), canvas, left + self.narrowing, top)
        return canvas


def backdrop_regions(
    photo: tuple[int, ...], shape: tuple[int, int], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Random boxes of one shape inside a photo of this width and height."""
    whole, unit = np.array(photo), np.array(shape) / max(shape)
    extents = unit * rng.uniform(*_BACKDROP_SIDE, (count, 1)).clip(None, (whole / unit).min())
    corners = rng.random((count, 2)) * (whole - extents).clip(0)
    return np.hstack([corners, corners + extents])


@kernel
def paste(picture: np.ndarray, canvas: np.ndarray, left: int, top: int) -> None:
    """Copy the picture onto the canvas, and tint the rest so that the two meet without a step.

    Each pixel outside gets the mean step along a stretch of the picture's rim, which is the longer
    the farther away it lies. That is a cheap likeness of Poisson blending (Pérez et al., 2003).
    """
    height, width = picture.shape[:2]
    sums = _summed_steps(picture, canvas, left, top)
    rim = len(sums) // 3
    for y in range(canvas.shape[0]):
        row = min(max(y - top, 0), height - 1)
        for x in range(canvas.shape[1]):
            column = min(max(x - left, 0), width - 1)
            down, across = y - top - row, x - left - column
            if down == across == 0:
                for colour in range(3):
                    canvas[y, x, colour] = picture[row, column, colour]
                continue
            is_before = down < 0 or across > 0  # the rim runs clockwise from the top left corner
            nearest = rim + (column + row if is_before else -column - row) % rim
            reach = min(abs(down) + abs(across), rim // 2)
            start, end, share = nearest - reach, nearest + reach + 1, 1 / (2 * reach + 1)
            for colour in range(3):
                step = (sums[end, colour] - sums[start, colour]) * share
                canvas[y, x, colour] = min(max(canvas[y, x, colour] + step + 0.5, 0), 255)


@kernel
def _summed_steps(picture: np.ndarray, canvas: np.ndarray, left: int, top: int) -> np.ndarray:
    """Running sums of the picture less the canvas, three times round the rim: no stretch wraps."""
    height, width = picture.shape[:2]
    half = max(width + height - 2, 1)
    sums = np.zeros((6 * half + 1, 3), np.int64)
    for at in range(6 * half):
        along = at % (2 * half)
        if along < half:
            column = min(along, width - 1)
            row = along - column
        else:
            row = min(2 * half - along, height - 1)
            column = min(2 * half - along - row, width - 1)
        for colour in range(3):
            step = np.int64(picture[row, column, colour]) - canvas[top + row, left + column, colour]
            sums[at + 1, colour] = sums[at, colour] + step
    return sums
