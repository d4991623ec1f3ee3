"""A stage from weights that were trained elsewhere: their order, and the window they describe."""

from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from detector.base.defaults import CELLS, MAX_WINDOW_SIDE
from detector.base.errors import OptionError, OptionTypeError, check_type
from detector.detection.features.extractor import BORDER, Extractor
from detector.detection.model.stage import Stage, Window

DALAL_FAMILIES = ("dalal-linear", "dalal")  # without and with the square root of each pixel
BINS = 9  # orientations in a cell, as in OpenCV
_FEATURES = {
    "dalal": ("dalal",),
    "dalal-linear": ("dalal-linear",),
    "fhog": ("fhog",),
    "rich": ("dalal", "colour", "texture"),  # those that need no pixels beyond a crop
}
# How each library orders our axes, which are block y, block x, bin, cell y, cell x.
_AXES = {"opencv": (1, 0, 4, 3, 2), "skimage": (0, 1, 3, 4, 2)}
# For each order, the likely cause of a wrong number of weights.
_HINTS = {
    "hog": ". A vector that ends in its bias needs order='opencv', and no other bias",
    "opencv": ", and may have a bias after them",
    "skimage": ", from orientations=9, pixels_per_cell=({cell}, {cell}) and cells_per_block=(2, 2)",
}
_PERSON_FILL = 0.75  # a person's height over the window's, as in INRIA's crops
_PERSON_ASPECT = 0.41  # a person's width over their height, as in Caltech's benchmark


def named_extractor(features: str, cell: int) -> Extractor:
    check_type("features", features, str, "a name")
    check_type("cell", cell, Integral, "a whole number")
    if features not in _FEATURES:
        raise OptionError(f"unknown features {features!r}: choose from {', '.join(_FEATURES)}")
    if cell not in CELLS:
        raise OptionError(f"cell must be from {CELLS[0]} to {CELLS[-1]} px, not {cell}")
    return _extractor(features, int(cell))


@cache
def _extractor(features: str, cell: int) -> Extractor:
    return Extractor(_FEATURES[features], cell)


def window_of(extractor: Extractor, size: Any, object_size: Any = None) -> Window:
    """The whole cells of this size. Unless told, an upright window is taken to hold a person."""
    width, height = size_pair("window", size)
    rows, columns = (extractor.cells(side + 2 * BORDER) for side in (height, width))
    if min(rows, columns) < 1 or max(width, height) > MAX_WINDOW_SIDE:
        raise OptionError(
            f"the window's sides must be from {2 * extractor.cell} to {MAX_WINDOW_SIDE} px, "
            f"not {width}×{height}"
        )
    if object_size is not None:
        across, down = inner = size_pair("object_size", object_size)
        if not (1 <= across <= width and 1 <= down <= height):
            raise OptionError(f"object_size must fit the {width}×{height} window, not {inner}")
        return Window(extractor, rows, columns, float(across), float(down))
    if not is_upright(width, height):
        return Window(extractor, rows, columns, width, height)
    person = _PERSON_FILL * height
    return Window(extractor, rows, columns, min(_PERSON_ASPECT * person, width), person)


def is_upright(width: float, height: float) -> bool:
    return height >= 1.5 * width


def in_order(grids: np.ndarray, order: str) -> np.ndarray:
    """(..., rows, columns, channels) values as the vectors that another library has."""
    leading = grids.shape[:-3]
    if order in _AXES:
        blocks = grids.reshape(-1, *grids.shape[-3:-1], BINS, 2, 2)
        grids = blocks.transpose(0, *(axis + 1 for axis in _AXES[order]))
    return grids.reshape(*leading, -1)


def stage_of(window: Window, weights: Any, bias: Any, order: str) -> Stage:
    """Without a `bias`, OpenCV's vector may end in one."""
    if order not in ("hog", *_AXES):
        raise OptionError(f"unknown order {order!r}: choose from hog, {', '.join(_AXES)}")
    if order in _AXES and "+".join(window.extractor.names) not in DALAL_FAMILIES:
        raise OptionError(f"order={order!r} needs the features {' or '.join(DALAL_FAMILIES)}")
    values, length = finite_numbers("the weights", weights), window.length
    if bias is None and order == "opencv" and len(values) in (length, length + 1):
        values, bias = values[:length], values[length:].sum()
    if len(values) != length:
        raise OptionError(
            f"there are {len(values)} weights, but a {window.width}×{window.height} window needs "
            f"{length}{_HINTS[order].format(cell=window.extractor.cell)}"
        )
    if bias is None or len(biases := finite_numbers("the bias", bias)) != 1:
        raise OptionError("the bias must be one number, such as a binary classifier's intercept_")
    ordered = np.empty(length, np.float32)
    ordered[in_order(np.arange(length).reshape(window.shape), order)] = values
    return Stage(window, ordered.reshape(window.shape), float(biases[0]))


def finite_numbers(name: str, values: Any) -> np.ndarray:
    """An argument as a flat array of floats."""
    try:
        array = np.asarray(values, np.float64).ravel()
    except (TypeError, ValueError):
        raise OptionTypeError(f"{name} must be numbers, not {values!r:.60}") from None
    if not (np.abs(array) < 1e30).all():
        raise OptionError(f"{name} holds values that are not finite numbers")
    return array


def size_pair(name: str, value: Any) -> tuple[int, int]:
    """An argument as a width and a height."""
    check_type(name, value, tuple | list | np.ndarray, "a pair (width, height)")
    values = finite_numbers(name, value)
    if len(values) != 2 or (values % 1).any() or not (0 <= values.min() <= values.max() < 2**31):
        raise OptionError(f"{name} must be two whole numbers of at least 0, not {value!r:.60}")
    return int(values[0]), int(values[1])
