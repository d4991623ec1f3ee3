import numpy as np
import pytest

from detector.detection.features.extractor import FAMILIES, Extractor

PLANES = np.random.default_rng(0).integers(0, 256, (3, 3, 45, 61), np.uint8)


@pytest.mark.parametrize("names", [tuple(FAMILIES), tuple(FAMILIES)[::-1]])
def test_families_lie_side_by_side_in_the_order_given(names):
    extractor = Extractor(names, 6)
    grid = extractor(PLANES)
    alone = [Extractor((name,), 6)(PLANES) for name in names]
    np.testing.assert_array_equal(grid, np.concatenate(alone, axis=3))
    for (_, channels), expected in zip(extractor.families, alone, strict=True):
        np.testing.assert_array_equal(grid[..., channels], expected)
    assert extractor.context == max(family.context for family in FAMILIES.values())


def test_the_images_of_a_batch_do_not_affect_each_other():
    extractor = Extractor(tuple(FAMILIES), 4)
    alone = [extractor(image[None])[0] for image in PLANES]
    np.testing.assert_array_equal(extractor(PLANES), alone)


@pytest.mark.parametrize("cell", [2, 5, 8])
def test_pixels_is_the_least_side_that_gives_so_many_cells(cell):
    extractor = Extractor(("fhog",), cell)
    for cells in range(1, 6):
        side = extractor.pixels(cells)
        assert (extractor.cells(side - 1), extractor.cells(side)) == (cells - 1, cells)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [((1, 3, 1, 1), (1, 0, 0)), ((2, 3, 17, 50), (2, 0, 5)), ((0, 3, 18, 18), (0, 1, 1))],
)
def test_too_few_pixels_give_an_empty_grid(shape, expected):
    assert Extractor(("fhog", "texture"), 8)(np.zeros(shape, np.uint8)).shape == (*expected, 47)
