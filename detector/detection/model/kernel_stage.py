"""An RBF SVM that adds to the scores of the second stage's best windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.base.runtime.compiling import brief_kernel
from detector.base.runtime.simd import load, total, zeros
from detector.detection.model.byte_matrix import ByteMatrix

_LANES = 16  # values in one vector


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
        products = self.centres.times(points)
        _to_exponents(products, points, self._squared_norms, np.float32(self.gamma))
        return np.exp(products, out=products)

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        return (self.centres.dense() ** 2).sum(axis=1)


@brief_kernel
def _to_exponents(
    products: np.ndarray, points: np.ndarray, squared_norms: np.ndarray, gamma: np.float32
) -> None:
    """From z · centre to −γ‖z − centre‖², in place."""
    for row in range(len(points)):
        own = np.float32(0)
        for at in range(points.shape[1]):
            own += points[row, at] * points[row, at]
        for at in range(len(squared_norms)):
            distance = own + squared_norms[at] - (products[row, at] + products[row, at])
            products[row, at] = -gamma * max(distance, np.float32(0))


def _dots(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Not `@`: BLAS would start threads, and round a window's sum by its place in the batch."""
    dots = np.empty(len(rows))
    _fill_dots(np.ascontiguousarray(rows, np.float32), np.asarray(weights, np.float32), dots)
    return dots


@brief_kernel
def _fill_dots(rows: np.ndarray, weights: np.ndarray, dots: np.ndarray) -> None:
    length = len(weights)
    whole = length - length % _LANES
    for row in range(len(rows)):
        sums = zeros(_LANES)
        for at in range(0, whole, _LANES):
            sums += load(rows, row * length + at, _LANES) * load(weights, at, _LANES)
        dots[row] = total(sums)
        for at in range(whole, length):
            dots[row] += rows[row, at] * weights[at]
