from dataclasses import replace

import numpy as np
import pytest

from detector.base.runtime.workers import Threads
from detector.detection.scanning.pyramid import CAN_LOOK_UP, Pyramid, apply_tones
from tests.detection.scanning.stages import random_stage


def noise(height, width, channels=3):
    return np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)


def halved(image):
    height, width = image.shape[0] // 2, image.shape[1] // 2
    return image[: 2 * height, : 2 * width].reshape(height, 2, width, 2, 3).mean(axis=(1, 3))


def resampled(image, region, width, height):
    """Bilinear, from the smallest halving that has at least the pixels asked for."""
    while region[3] - region[1] >= 2 * height and min(image.shape[:2]) > 1:
        image, region = halved(image), region / 2

    def shares(start, stop, count, size):
        centres = start + (np.arange(count) + 0.5) * (stop - start) / count - 0.5
        return np.maximum(1 - np.abs(centres.clip(0, size - 1)[:, None] - np.arange(size)), 0)

    down = shares(region[1], region[3], height, image.shape[0])
    across = shares(region[0], region[2], width, image.shape[1])
    return down @ image.transpose(2, 0, 1) @ across.T


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 3), (37, 53), (130, 97)])
@pytest.mark.parametrize(("width", "height"), [(1, 1), (7, 20), (16, 9), (45, 33)])
def test_any_region_equals_the_reference(shape, width, height):
    image, random = noise(*shape), np.random.default_rng(1)
    starts = random.uniform(-0.5, 1, (30, 2)) * shape[::-1]
    scales = 2 ** random.uniform(-3, 3, (30, 1))
    regions = np.hstack([starts, starts + scales * (width, height)])
    regions[::3] = regions[::3, [2, 1, 0, 3]]
    expected = np.array([resampled(image, region, width, height) for region in regions])
    errors = Pyramid(image).cut(regions, width, height) - expected
    assert np.abs(errors).max() <= 2
    assert abs(errors.mean()) < 0.4


def test_regions_of_several_shapes_are_cut_as_each_alone():
    pyramid, random = Pyramid(noise(130, 97)), np.random.default_rng(1)
    starts, shapes = random.uniform(-20, 90, (12, 2)), random.integers(1, 50, (12, 2))
    regions = np.hstack([starts, starts + shapes * random.uniform(0.5, 3, (12, 1))])
    alone = [
        pyramid.cut(region[None], *shape).ravel().copy()
        for region, shape in zip(regions, shapes, strict=True)
    ]
    np.testing.assert_array_equal(pyramid.cut_each(regions, shapes), np.concatenate(alone))


@pytest.mark.parametrize("count", [0, 1, 63, 64, 1001])
@pytest.mark.parametrize("by_vectors", sorted({False, CAN_LOOK_UP}))
def test_tones_are_looked_up_in_the_curve(count, by_vectors, monkeypatch):
    monkeypatch.setattr("detector.detection.scanning.pyramid.CAN_LOOK_UP", by_vectors)
    levels, out = noise(1, count, 1).ravel(), np.zeros(count, np.uint8)
    curve = np.random.default_rng(1).permutation(256).astype(np.uint8)
    apply_tones(levels, curve, out)
    np.testing.assert_array_equal(out, curve[levels])


@pytest.mark.parametrize("octave", [1, 2, 3, 4])
@pytest.mark.parametrize("shape", [(16, 16), (67, 91), (33, 400)])
def test_a_halving_is_the_mean_of_four_pixels(shape, octave):
    expected = image = noise(*shape)
    for _ in range(octave):
        expected = halved(expected)
    height, width, _ = expected.shape
    planes = Pyramid(image).cut(np.array([[0, 0, width, height]]) * 2.0**octave, width, height)
    np.testing.assert_allclose(planes[0].transpose(1, 2, 0), expected, atol=octave / 2)


def test_at_full_size_pixels_are_copied_and_the_edge_repeats():
    image = noise(20, 30)
    regions = np.array([[-4.0, -4, 34, 24], [34, -4, -4, 24]])
    straight, mirrored = Pyramid(image).cut(regions, 38, 28).transpose(0, 2, 3, 1)
    np.testing.assert_array_equal(straight, np.pad(image, [(4, 4), (4, 4), (0, 0)], mode="edge"))
    np.testing.assert_array_equal(mirrored, straight[:, ::-1])


def test_bgr_and_grey_give_rgb_planes():
    image, cut = noise(40, 50), (np.array([[1.5, 2, 31, 35], [0, 0, 60, 60]]), 20, 22)
    expected = Pyramid(image).cut(*cut)
    np.testing.assert_array_equal(Pyramid(image[..., ::-1], bgr=True).cut(*cut), expected)
    np.testing.assert_array_equal(Pyramid(image[..., :1]).cut(*cut), expected[:, [0, 0, 0]])


def test_no_regions_give_no_planes():
    assert Pyramid(noise(9, 9)).cut(np.empty((0, 4)), 10, 20).shape == (0, 3, 20, 10)


@pytest.mark.parametrize("shape", [(1, 1), (9, 70), (131, 97), (256, 64)])
@pytest.mark.parametrize("count", [2, 7])
def test_threads_build_the_same_pyramid(shape, count):
    image, regions = noise(*shape), 16.0 * np.outer(2 ** np.arange(7), [0, 0, 1, 1])
    shared = Pyramid(image, threads=Threads(count))
    np.testing.assert_array_equal(shared.cut(regions, 16, 16), Pyramid(image).cut(regions, 16, 16))


@pytest.mark.parametrize(
    ("level", "lamp", "gain"), [(150, 0, 1), (49, 0, 2), (5, 0, 4), (0, 0, 4), (30, 0.3, 1)]
)
def test_a_dim_image_is_brightened_unless_that_burns_much_of_it(level, lamp, gain):
    image = np.full((90, 120, 3), level, np.uint8)
    image[: int(90 * lamp)] = 255
    image[-1, -3:] = [[1], [77], [200]]
    reader = replace(random_stage(("fhog",)).window, max_gain=4, gamma=0.6)
    planes = Pyramid(image, reader).cut(np.array([[0.0, 0, 120, 90]]), 120, 90)
    expected = 255 * (image / 255 * gain).clip(0, 1) ** 0.6
    np.testing.assert_allclose(planes[0].transpose(1, 2, 0), expected, atol=0.501)
