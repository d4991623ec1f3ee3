"""What a person wears: a colour histogram each for the head, the torso and the legs."""

import numpy as np

from detector.base.boxes import centres, sizes
from detector.base.runtime.compiling import brief_kernel
from detector.detection.model.geometry import Geometry

STRIPES = (0.03, 0.18, 0.52, 0.92)  # They begin and end at these shares of the box's height.
BINS = 5  # So many lie along each of lightness, red against green, and yellow against blue.
SAMPLES = 8  # A stripe is sampled at so many points across, and as many down.
CHROMA = 0.3  # Clothes are seldom vivid, so the bins cover only this share of a colour's range.
LENGTH = (len(STRIPES) - 1) * BINS**3


def colours_of(
    image: np.ndarray, boxes: np.ndarray, white: float = 255.0, geometry: Geometry | None = None
) -> np.ndarray:
    """A unit vector for each box of an RGB image: the square roots of its histograms.

    `white` is the level that counts as white in the present light. With a `geometry` the stripes
    lean as the person does. From above they are pooled, since a person may face any way.
    """
    counts = np.zeros((len(boxes), len(STRIPES) - 1, BINS, BINS, BINS), np.float32)
    axes = axes_of(boxes, geometry)
    _count_colours(image, centres(boxes).astype(float), axes, white, counts)
    if geometry and geometry.is_overhead:
        counts[:] = counts.mean(axis=1, keepdims=True)
    return np.sqrt(counts.reshape(-1, LENGTH) / np.float32((len(STRIPES) - 1) * SAMPLES**2))


def axes_of(boxes: np.ndarray, geometry: Geometry | None) -> np.ndarray:
    """(n, 2, 2): the columns span each person's width and height, in whichever way they lean."""
    if geometry is None:
        return sizes(boxes)[:, None] * np.eye(2)
    positions = geometry.positions(boxes)
    return geometry.uprights(positions[:, :2]) * positions[:, 2:, None] * (geometry.aspect, 1)


def colour_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One less the Bhattacharyya coefficient, for every pair: 0 if alike, at most 1."""
    return 1 - first @ second.T


def normalised(colours: np.ndarray) -> np.ndarray:
    """Sums of colours as unit vectors again."""
    return colours / np.sqrt((colours * colours).sum(axis=-1, keepdims=True))


@brief_kernel
def blend(colour: np.ndarray, other: np.ndarray, share: float) -> None:
    """Move a colour by this share of the way towards another."""
    squares = 0.0
    for index in range(LENGTH):
        colour[index] += share * (other[index] - colour[index])
        squares += colour[index] ** 2
    for index in range(LENGTH):
        colour[index] /= np.sqrt(squares)


@brief_kernel
def _between_bins(share: float) -> tuple[int, float]:
    """The lower of the two bins around a value from 0 to 1, and the upper one's weight."""
    place = min(max(share, 0.0), 0.9999) * (BINS - 1)
    return int(place), place - int(place)


@brief_kernel
def _count_colours(
    image: np.ndarray, middles: np.ndarray, axes: np.ndarray, white: float, counts: np.ndarray
) -> None:
    """Sample the middle half of each person, whose width and height are the columns of `axes`.

    A sample is shared among the eight bins around it.
    """
    height, width = image.shape[:2]
    for index, stripe, row in np.ndindex(len(middles), len(STRIPES) - 1, SAMPLES):
        middle, axis = middles[index], axes[index]
        down = STRIPES[stripe] + (STRIPES[stripe + 1] - STRIPES[stripe]) * (row + 0.5) / SAMPLES
        for column in range(SAMPLES):
            across = 0.5 * (column + 0.5) / SAMPLES - 0.25
            x = int(middle[0] + axis[0, 0] * across + axis[0, 1] * (down - 0.5))
            y = int(middle[1] + axis[1, 0] * across + axis[1, 1] * (down - 0.5))
            pixel = image[min(max(y, 0), height - 1), min(max(x, 0), width - 1)]
            red, green, blue = pixel[0] / white, pixel[1] / white, pixel[2] / white
            light = (red + green + blue) / 3
            spread = 2 * CHROMA * (light + 0.2)  # a shadow scales the colours with the lightness
            i, u = _between_bins(np.sqrt(light))
            j, v = _between_bins(0.5 + (red - green) / spread)
            k, w = _between_bins(0.5 + ((red + green) / 2 - blue) / spread)
            for a in range(2):
                for b in range(2):
                    weight = (u if a else 1 - u) * (v if b else 1 - v)
                    counts[index, stripe, i + a, j + b, k] += weight * (1 - w)
                    counts[index, stripe, i + a, j + b, k + 1] += weight * w
