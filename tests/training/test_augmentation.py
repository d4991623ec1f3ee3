import numpy as np
import pytest

from detector import load_model
from detector.training.augmentation import varied, without_colour

WINDOW = load_model().stages[-1].window


@pytest.mark.parametrize("upright", [False, True])
def test_copies_vary_but_keep_the_object_in_its_place(upright):
    width, height = WINDOW.pixels()
    y, x = np.mgrid[:height, :width]
    planes = np.tile(np.stack([x, y, x]).astype(np.uint8), (200, 1, 1, 1))
    copies = varied(planes, WINDOW, upright, np.random.default_rng(0)).astype(int)
    assert 0.2 < (copies != planes).any(axis=(1, 2, 3)).mean() < 0.9
    middle = (..., height // 2, width // 2)
    assert np.abs(copies[middle] - planes[middle]).max() <= (8 if upright else 0)
    # Cut by the lower edge, a copy repeats its last row, and shows as much as the scan allows.
    lowest = (copies[:, 1, -1, width // 2] - height / 2) / WINDOW.object_height
    assert lowest.min() == pytest.approx(0.5 - WINDOW.overhang[2], abs=0.08)


def test_a_night_image_is_grey_and_sometimes_noisy():
    rng, image = np.random.default_rng(0), np.full((40, 50, 3), (200, 100, 30), np.uint8)
    greys = np.array([without_colour(image, rng) for _ in range(20)])
    assert greys.shape == (20, 40, 50, 1) and greys.mean() == pytest.approx(122, abs=1)
    assert greys.std(axis=(1, 2, 3)).min() == 0 and 5 < greys.std(axis=(1, 2, 3)).max() < 12
