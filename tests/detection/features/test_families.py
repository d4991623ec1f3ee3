import numpy as np
import pytest
from skimage import data

from detector.detection.features.extractor import FAMILIES, Extractor
from tests.detection.features.reference import REFERENCES

PHOTO = data.astronaut().transpose(2, 0, 1)
ORIENTED = [name for name, family in FAMILIES.items() if family.angles]


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (1, 3, height, width), np.uint8)


def pictures(height, width):
    """A photo, noise, faint noise near white, the strongest edges there are, and black."""
    loud = noise(height, width)[0]
    photo = PHOTO[:, 90 : 90 + height, 150 : 150 + width]
    return np.stack([photo, loud, 248 + loud // 32, loud // 128 * 255, loud * 0])


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(
    ("cell", "height", "width"),
    [(8, 66, 50), (8, 18, 18), (4, 33, 151), (5, 41, 29), (6, 14, 120), (2, 15, 6), (32, 99, 131)],
)
def test_a_family_equals_its_reference(name, cell, height, width):
    planes = pictures(height, width)
    expected = np.array([REFERENCES[name](image, cell) for image in planes])
    grid = Extractor((name,), cell)(planes)
    assert (grid.shape, grid.dtype) == (expected.shape, np.float32)
    approximate_angles = name.startswith("dalal")
    np.testing.assert_allclose(grid, expected, atol=4e-3 if approximate_angles else 2e-5)


@pytest.mark.parametrize("name", ORIENTED)
def test_an_edge_lands_in_the_bin_that_names_its_angle(name):
    angles = np.array(FAMILIES[name].angles)
    y, x = np.mgrid[:18, :18] - 8.5
    for channel, degrees in enumerate(angles):
        along = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
        ramp = np.tile((128 + 10 * along).round().astype(np.uint8), (1, 3, 1, 1))
        values = Extractor((name,), 8)(ramp)[0, 0, 0, : len(angles)]
        assert values[channel] > values[(angles - degrees) % 180 != 0].max() + 0.1


def test_fhog_tells_dark_to_light_from_light_to_dark():
    step = np.zeros((1, 3, 18, 18), np.uint8)
    step[..., 9:] = 200
    rising, falling = Extractor(("fhog",), 8)(np.vstack([step, 200 - step]))[:, 0, 0]
    angles = FAMILIES["fhog"].angles
    assert (angles[rising[:18].argmax()], angles[falling[:18].argmax()]) == (0, 180)
    np.testing.assert_allclose(rising[18:], falling[18:], atol=1e-6)


@pytest.mark.parametrize("name", [name for name in FAMILIES if FAMILIES[name].places])
@pytest.mark.parametrize("place", [(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)])
def test_a_dot_lands_in_the_channels_that_name_its_place(name, place):
    planes = np.zeros((1, 3, 18, 18), np.uint8)
    planes[..., int(9 + 12 * place[1]), int(9 + 12 * place[0])] = 255
    assert FAMILIES[name].places[Extractor((name,), 8)(planes).argmax()] == place


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("cell", [4, 7])
def test_a_cell_depends_on_its_declared_context_and_on_no_more(name, cell):
    extractor, middle = Extractor((name,), cell), 6
    side = extractor.pixels(2 * middle + 1)
    planes = noise(side, side)

    def keeping(context):
        start = (middle - context) * cell
        kept = slice(start, start + extractor.pixels(2 * context + 1))
        changed = noise(side, side, seed=1)
        changed[..., kept, kept] = planes[..., kept, kept]
        return extractor(changed)[0, middle, middle]

    whole = extractor(planes)[0, middle, middle]
    np.testing.assert_array_equal(keeping(extractor.context), whole)
    assert not np.array_equal(keeping(extractor.context - 1), whole)
