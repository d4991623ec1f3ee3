"""An RBF SVM that adds to the scores of the second stage's best windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.base.runtime.compiling import brief_kernel, inlined, kernel
from detector.base.runtime.simd import convert, every, load, prefer_wide_vectors, total
from svmcore.rows import compare

_LARGEST = 127  # that a signed byte holds
_COLUMNS, _ROWS = 32, 4  # of a byte matrix, which are multiplied together
_NOTHING = np.zeros(16, np.int32)


@dataclass(frozen=True, eq=False)
class ByteMatrix:
    """A byte for each value, and products with vectors in whole numbers.

    A product with a few vectors mostly waits for memory, and this reads a quarter of what float32
    would. Whole numbers add up the same in any order, so no result depends on its batch.
    """

    values: np.ndarray
    """(rows, columns) int8."""
    steps: np.ndarray
    """(rows,) float32: what 1 stands for in each row."""

    @staticmethod
    def of(matrix: np.ndarray) -> "ByteMatrix":
        steps = (np.abs(matrix).max(axis=1).clip(1e-30) / _LARGEST).astype(np.float32)
        return ByteMatrix(np.rint(matrix / steps[:, None]).astype(np.int8, order="C"), steps)

    def __len__(self) -> int:
        return len(self.steps)

    def dense(self) -> np.ndarray:
        return self.values * self.steps[:, None]

    def times(self, vectors: np.ndarray, origin: np.ndarray | None = None) -> np.ndarray:
        """`(vectors - origin) @ matrix.T`, as float32."""
        count, length = vectors.shape
        origin = np.zeros(length, np.float32) if origin is None else origin
        matrix, row_steps = self._padded
        rounded = np.empty((count + count % 2, matrix.shape[1]), np.int16)
        steps = np.empty(len(rounded), np.float32)
        _round(np.ascontiguousarray(vectors, np.float32), origin, rounded, steps)
        products = np.empty((len(rounded), len(matrix)), np.float32)
        _multiply(rounded, steps, matrix, row_steps, products)
        return np.ascontiguousarray(products[:count, : len(self)])

    @cached_property
    def _padded(self) -> tuple[np.ndarray, np.ndarray]:
        """With zeros, so whatever pads the vectors adds nothing."""
        down, across = (0, -len(self) % _ROWS), (0, -self.values.shape[1] % _COLUMNS)
        return np.pad(self.values, (down, across)), np.pad(self.steps, down)


@brief_kernel
def _round(vectors: np.ndarray, origin: np.ndarray, rounded: np.ndarray, steps: np.ndarray) -> None:
    """Count each vector in steps that are as fine as is safe for a sum in 32 bits."""
    prefer_wide_vectors()
    length = len(origin)
    most_steps = min((2**31 - 1) // ((_LARGEST + 1) * length), 2**15 - 1)
    sizes = np.empty(length, np.float32)
    bits = sizes.view(np.int32)  # in the same order as the sizes, and their maximum vectorises
    for row in range(len(vectors)):
        for at in range(length):
            sizes[at] = abs(vectors[row, at] - origin[at])
        top = np.int32(0)
        for at in range(length):
            top = max(top, bits[at])
        bits[0] = top
        steps[row] = max(sizes[0], 1e-20) / most_steps
        scale = np.float32(1) / steps[row]
        for at in range(length):
            rounded[row, at] = np.int32(np.rint((vectors[row, at] - origin[at]) * scale))


@kernel
def _multiply(
    vectors: np.ndarray,
    steps: np.ndarray,
    matrix: np.ndarray,
    row_steps: np.ndarray,
    products: np.ndarray,
) -> None:
    length, zero = matrix.shape[1], load(_NOTHING, 0, 16)
    # Two vectors and four rows at a time, so that each load serves several products.
    for row in range(0, len(matrix), _ROWS):
        for first in range(0, len(vectors), 2):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = zero
            for at in range(0, length, _COLUMNS):
                a = load(vectors, first * length + at, _COLUMNS)
                b = load(vectors, (first + 1) * length + at, _COLUMNS)
                weights = load(matrix, row * length + at, _COLUMNS)
                a0, b0 = a0 + _paired_products(a, weights), b0 + _paired_products(b, weights)
                weights = load(matrix, (row + 1) * length + at, _COLUMNS)
                a1, b1 = a1 + _paired_products(a, weights), b1 + _paired_products(b, weights)
                weights = load(matrix, (row + 2) * length + at, _COLUMNS)
                a2, b2 = a2 + _paired_products(a, weights), b2 + _paired_products(b, weights)
                weights = load(matrix, (row + 3) * length + at, _COLUMNS)
                a3, b3 = a3 + _paired_products(a, weights), b3 + _paired_products(b, weights)
            for index, lanes in enumerate((a0, a1, a2, a3, b0, b1, b2, b3)):
                i, j = first + index // _ROWS, row + index % _ROWS
                products[i, j] = np.float32(total(lanes)) * row_steps[j] * steps[i]


@inlined
def _paired_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The products of signed lanes in 32 bits, with neighbours added: one instruction on x86."""
    products = convert(first, np.int32) * convert(second, np.int32)
    return every(products, 0, 2) + every(products, 1, 2)


@dataclass(frozen=True, eq=False)
class Projection:
    """From a window's thousands of features to a point with a few hundred coordinates."""

    mean: np.ndarray
    """(features,)"""
    axes: ByteMatrix
    """(components, features)"""

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.axes.times(features.reshape(len(features), len(self.mean)), self.mean)


@dataclass(frozen=True, eq=False)
class KernelStage:
    """To the linear score of a window x, whose projection is z, it adds

        Σⱼ weightsⱼ · exp(−γ‖z − centreⱼ‖²) + slope · x + bias.

    The sum is a share of the kernel SVM's score. The slope takes away the same share of the linear
    score as it was in training, so that whatever the linear stage learns later counts in full.
    """

    projection: Projection
    centres: ByteMatrix
    gamma: float
    weights: np.ndarray
    """(centres,)"""
    slope: np.ndarray
    """(features,)"""
    bias: float

    def facts(self) -> dict[str, float]:
        sizes = {"components": len(self.projection.axes), "centres": len(self.centres)}
        return sizes | {"gamma": float(self.gamma)}

    def added(self, features: np.ndarray) -> np.ndarray:
        """What it adds to the score of each of these windows."""
        vectors = features.reshape(len(features), len(self.slope))
        likeness = self._likeness(self.projection(vectors))
        return _dots(likeness, self.weights) + _dots(vectors, self.slope) + self.bias

    def gradient(self, features: np.ndarray) -> np.ndarray:
        """Of the kernel's sum at one window, in its shape: the weights that hold near it."""
        point = self.projection(features[None])
        pulls = self._likeness(point)[0] * self.weights
        towards = 2 * self.gamma * pulls @ (self.centres.dense() - point)
        return (towards @ self.projection.axes.dense()).reshape(features.shape)

    def _likeness(self, points: np.ndarray) -> np.ndarray:
        """exp(−γ‖z − centre‖²), with a row for each point."""
        distances = (points**2).sum(axis=1, keepdims=True) + self._squared_norms
        distances -= 2 * self.centres.times(points)
        return np.exp(np.float32(-self.gamma) * np.maximum(distances, 0))

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        return (self.centres.dense() ** 2).sum(axis=1)


def _dots(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Not `@`: BLAS would start threads, and round a window's sum by its place in the batch."""
    return compare(np.ascontiguousarray(rows, np.float32), np.arange(len(rows)), weights[None])[0]
