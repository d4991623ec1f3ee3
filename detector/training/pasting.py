"""Real surroundings for a picture that ends at its object's edge, with a seam that hardly shows."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from detector.base.runtime.compiling import kernel
from detector.training.mosaics import Mosaic, read_source

_BACKDROP_SIDE = (160, 320)  # pixels of a photo that lie behind a window: about as in a scan


@dataclass(frozen=True)
class Surroundings:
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
