import re

import numpy as np
import pytest
from PIL import Image

from detector.base.errors import OptionError
from detector.io.media.images import as_pixels

RGBA = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)


@pytest.mark.parametrize(("given", "kept"), [(1, 1), (2, 1), (3, 3), (4, 3)])
def test_alpha_is_dropped_and_nothing_is_copied(given, kept):
    pixels = as_pixels(RGBA[..., :given])
    np.testing.assert_array_equal(pixels, RGBA[..., :kept], strict=True)
    assert np.shares_memory(pixels, RGBA)


def test_a_plane_gets_a_channel_axis():
    np.testing.assert_array_equal(as_pixels(RGBA[..., 0]), RGBA[..., :1], strict=True)


def test_a_pillow_image_gives_its_pixels():
    rgb = RGBA[..., :3]
    np.testing.assert_array_equal(as_pixels(Image.fromarray(rgb)), rgb, strict=True)


@pytest.mark.parametrize("pixels", [RGBA, RGBA[..., :2]])
def test_a_pillow_image_is_shown_on_white_as_its_file_is(pixels):
    shown = 255 - (255 - pixels[..., :-1]) * (pixels[..., -1:] / 255)
    np.testing.assert_allclose(as_pixels(Image.fromarray(pixels)), shown, atol=1)


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint16", "int8", "int64", "bool"])
def test_other_types_are_refused_with_the_fix(dtype):
    with pytest.raises(OptionError, match=f"uint8 array, not {dtype}: .*img_as_ubyte"):
        as_pixels(RGBA.astype(dtype))


def test_the_none_of_a_failed_read_is_named():
    with pytest.raises(OptionError, match="not NoneType: check that it was read"):
        as_pixels(None)


@pytest.mark.parametrize("shape", [(), (9,), (3, 20, 30), (1, 20, 30, 3), (0, 5, 3), (5, 5, 0)])
def test_other_shapes_are_refused_and_named(shape):
    with pytest.raises(OptionError, match=re.escape(f"shape is {shape}")):
        as_pixels(np.zeros(shape, np.uint8))
