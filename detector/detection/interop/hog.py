"""The descriptor of an image, for users who bring their own classifier."""

import os
from typing import Any

import cv2
import numpy as np

from detector.base import defaults
from detector.base.errors import OptionError, check_type
from detector.detection.features.extractor import BORDER, Extractor
from detector.detection.model.weights import named_extractor
from detector.io.media.images import as_pixels, check_channels, read_image


def hog(
    image: Any,
    features: str = "dalal",
    *,
    cell: int = defaults.CELL,
    channels: str = "rgb",
    feature_vector: bool = True,
    visualize: bool = False,
) -> Any:
    """The float32 descriptor of an image, or one for each image of a stack.

    Args:
        image: a file, a uint8 array, or a float array from 0 to 1. A stack is a list of those, or
            an array with one more axis in front; its images must be of one size.
        features: "dalal", "dalal-linear", "fhog" or "rich".
        cell: the side of a cell, in pixels.
        channels: "rgb" or "bgr", for arrays.
        feature_vector: give a flat vector, or else a grid of (rows, columns, channels).
        visualize: give a pair: the descriptor, and a grey picture of its glyphs from 0 to 1.
    """
    extractor = named_extractor(features, cell)
    check_type("channels", channels, str, "'rgb' or 'bgr'")
    check_channels(channels)
    images, wanted = (image, slice(None)) if _is_stack(image) else ([image], 0)
    grids = _describe(images, extractor, channels == "bgr")
    described = grids.reshape(len(grids), -1) if feature_vector else grids
    if not visualize:
        return described[wanted]
    return described[wanted], np.array([_glyphs(grid, extractor) for grid in grids])[wanted]


def bordered_planes(pixels: np.ndarray, bgr: bool, across: int = 0, down: int = 0) -> np.ndarray:
    """What an extractor takes: RGB planes, mirrored as in OpenCV for the border and any padding."""
    height, width, colours = pixels.shape
    x, y = across + BORDER, down + BORDER
    if (width + 2 * across) * (height + 2 * down) > defaults.MAX_PIXELS:
        raise OptionError(
            f"{width + 2 * across}×{height + 2 * down} is over the limit of "
            f"{defaults.MAX_PIXELS // 10**6} million pixels"
        )
    bordered = cv2.copyMakeBorder(pixels, y, y, x, x, cv2.BORDER_REFLECT_101)
    planes = np.empty((1, 3, *bordered.shape[:2]), np.uint8)
    if colours == 1:
        planes[:] = bordered
    else:
        cv2.split(bordered, list(planes[0, ::-1] if bgr else planes[0]))
    return planes


def _is_stack(image: Any) -> bool:
    if isinstance(image, np.ndarray):
        return image.ndim == 4 or (image.ndim == 3 and image.shape[2] > 4)
    return isinstance(image, list | tuple)


def _describe(images: Any, extractor: Extractor, bgr: bool) -> np.ndarray:
    if not len(images):
        raise OptionError("the stack holds no images")
    for index, image in enumerate(images):
        is_file = isinstance(image, str | os.PathLike)
        pixels = read_image(os.fspath(image)) if is_file else as_pixels(_as_bytes(image))
        grid, size = extractor(bordered_planes(pixels, bgr and not is_file))[0], pixels.shape[1::-1]
        if index == 0:
            first, grids = size, np.empty((len(images), *grid.shape), np.float32)
        if not grid.size or size != first:
            name = image if is_file else f"image {index}" if index else "the image"
            fault = "but must be {}×{} like the first".format(*first)
            fault = fault if grid.size else "which is less than two cells a side"
            raise OptionError(f"{name} is {size[0]}×{size[1]} px, {fault}")
        grids[index] = grid
    return grids


def _as_bytes(image: Any) -> Any:
    """scikit-image's `resize` and `rgb2gray` give floats from 0 to 1."""
    if isinstance(image, np.ndarray) and image.dtype.kind == "f" and image.size:
        scaled = np.rint(image * 255)
        if scaled.min() >= 0 and scaled.max() <= 255:
            return scaled.astype(np.uint8)
        raise OptionError(
            f"a float image must run from 0 to 1, not from {image.min():g} to {image.max():g}: "
            "divide it by 255, or make it uint8"
        )
    return image


def _glyphs(grid: np.ndarray, extractor: Extractor) -> np.ndarray:
    from detector.detection.features.glyphs import draw_glyphs, edge_strengths  # slow to import

    picture = draw_glyphs(*edge_strengths(extractor, grid))
    return (picture / (picture.max() or 1)).astype(np.float32)
