import numpy as np
import pytest

from detector.detection.scanning import sliding
from detector.detection.scanning.sliding import Templates


def problem(shape, count):
    random = np.random.default_rng(0)
    grid = random.normal(size=(2, 9, 8, shape[3])).astype(np.float32)
    places = random.integers(0, (2, 10 - shape[1], 9 - shape[2]), (count, 3))
    return grid, places, random.normal(size=shape).astype(np.float32), random.normal(size=shape[0])


@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 5, 23])
@pytest.mark.parametrize("shape", [(1, 1, 1, 31), (1, 3, 2, 16), (4, 5, 3, 31), (3, 9, 8, 3)])
def test_products_equal_the_reference(shape, count):
    grid, places, templates, biases = problem(shape, count)
    expected = np.empty((count, shape[0]))
    for index, (image, y, x) in enumerate(places):
        window = grid[image, y : y + shape[1], x : x + shape[2]].astype(float)
        expected[index] = (templates * window).sum(axis=(1, 2, 3)) + biases
    products = Templates(templates, biases).at(grid, places @ (72, 8, 1))
    assert products.shape == expected.shape
    np.testing.assert_allclose(products, expected, atol=1e-4)


@pytest.mark.parametrize("offset", range(16))
def test_the_weights_fit_wherever_memory_begins(offset, monkeypatch):
    grid, places, *heads = problem((2, 5, 3, 31), 5)
    corners = places @ (72, 8, 1)
    expected = Templates(*heads).at(grid, corners)
    monkeypatch.setattr(sliding, "aligned", lambda room: room[offset:])
    np.testing.assert_array_equal(Templates(*heads).at(grid, corners), expected)


def test_a_window_gets_the_same_bits_in_any_company():
    grid, places, *heads = problem((2, 5, 3, 31), 23)
    corners = places @ (72, 8, 1)
    alone = [Templates(*heads).at(grid, np.array([corner]))[0] for corner in corners]
    np.testing.assert_array_equal(Templates(*heads).at(grid, corners), alone)


@pytest.mark.parametrize(("down", "across"), [(1, 1), (2, 3), (3, 2), (4, 5), (5, 4)])
@pytest.mark.parametrize("shape", [(1, 1, 1, 31), (1, 3, 2, 16), (4, 4, 3, 31)])
def test_sliding_gives_the_same_bits_as_single_windows(shape, down, across):
    grid, _, *heads = problem(shape, 0)
    corners = (9 + 8 * np.arange(down)[:, None] + np.arange(across)).ravel()
    slid = Templates(*heads).everywhere(grid, 9, down, across)
    np.testing.assert_array_equal(slid.ravel(), Templates(*heads).at(grid, corners)[:, 0])
