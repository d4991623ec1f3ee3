import numpy as np
import pytest

from detector.detection.features.extractor import FAMILIES, Extractor
from detector.detection.features.glyphs import draw_glyphs, edge_strengths

ORIENTED = [name for name, family in FAMILIES.items() if family.angles]


def glyphs_of(name, grey):
    extractor = Extractor((name,), 8)
    features = extractor(np.tile(grey.astype(np.uint8), (1, 3, 1, 1)))[0]
    return draw_glyphs(*edge_strengths(extractor, features))


def direction_of(picture):
    """The long axis of the bright pixels, in degrees from x towards y."""
    y, x = np.nonzero(picture > 0.9 * picture.max())
    (xx, xy), (_, yy) = np.cov(x, y)
    return np.degrees(np.arctan2(2 * xy, xx - yy) / 2)


@pytest.mark.parametrize("name", ORIENTED)
def test_a_glyph_lies_along_an_edge_at_each_bin_centre(name):
    y, x = np.mgrid[:34, :34] - 16.5
    for gradient in sorted(set(FAMILIES[name].angles)):
        edge = np.radians(gradient - 90)
        picture = glyphs_of(name, 128 + 100 * np.tanh((y * np.cos(edge) - x * np.sin(edge)) / 4))
        side = len(picture) // (4 if FAMILIES[name].places else 3)
        error = direction_of(picture[side : 2 * side, side : 2 * side]) - np.degrees(edge)
        assert abs((error + 90) % 180 - 90) < 2


@pytest.mark.parametrize("name", ORIENTED)
def test_glyphs_stand_where_the_edges_are(name):
    y, x = np.mgrid[:66, :82] - 0.5
    picture = glyphs_of(name, 50 + 200 * (np.hypot(x - 60, y - 20) < 3))
    zoom = (picture.shape[1] / 10) if FAMILIES[name].places else (picture.shape[1] / 9)
    centre = [(picture * (at + 0.5)).sum() / picture.sum() for at in np.indices(picture.shape)]
    pixels = (np.array(centre) - np.array(picture.shape) / 2) / zoom * 8 + [32, 40]
    assert pixels == pytest.approx([20, 60], abs=1)


def test_a_block_s_four_cells_are_told_apart():
    values = np.zeros((1, 1, 36))
    values[0, 0, (4 * 2 + 0) * 2 + 1] = 1  # a vertical gradient in the upper right cell
    strengths, directions = edge_strengths(Extractor(("dalal",), 8), values)
    ((row, column, slot),) = np.argwhere(strengths)
    assert (row, column, directions[slot]) == (0, 1, 0)
