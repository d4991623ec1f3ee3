from itertools import pairwise

import numpy as np

from detector.tracking import appearance
from detector.tracking.appearance import BINS, SAMPLES, STRIPES, colour_distances, colours_of


def plain_colours(image, box):
    steps, stripes = (np.arange(SAMPLES) + 0.5) / SAMPLES, []
    for top, bottom in pairwise(STRIPES):
        rows = (box[1] + (top + (bottom - top) * steps) * (box[3] - box[1])).astype(int)
        columns = (box[0] + (0.25 + steps / 2) * (box[2] - box[0])).astype(int)
        patch = image.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        red, green, blue = patch.reshape(-1, 3).T / 255
        light = (red + green + blue) / 3
        spread = 2 * appearance.CHROMA * (light + 0.2)
        axes = light**0.5, 0.5 + (red - green) / spread, 0.5 + ((red + green) / 2 - blue) / spread
        places = np.clip(axes, 0, 0.9999)[..., None] * (BINS - 1)
        weights = (1 - np.abs(places - np.arange(BINS))).clip(0)
        stripes.append(np.einsum("ni,nj,nk->ijk", *weights))
    return np.sqrt(np.ravel(stripes) / np.sum(stripes))


def test_the_histograms_are_the_plain_ones_also_beyond_the_image():
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (60, 80, 3), np.uint8)
    corners = random.uniform(-30, 70, (20, 2))
    boxes = np.hstack([corners, corners + random.uniform(1, 60, (20, 2))])
    expected = [plain_colours(image, box) for box in boxes]
    assert np.allclose(colours_of(image, boxes), expected, atol=1e-4)


def test_a_shadow_matters_less_than_other_clothes():
    def dressed(colour, light=1.0):
        image = (np.full((100, 40, 3), colour) * light).astype(np.uint8)
        return colours_of(image, np.array([[0, 0, 40, 100]]))

    red = dressed((150, 60, 60))
    assert colour_distances(red, dressed((150, 60, 60), 0.8)) < 0.1
    assert colour_distances(red, dressed((60, 60, 150))) > 0.8


def test_blending_gives_a_unit_vector_between_the_two():
    first, second = np.eye(appearance.LENGTH, dtype=np.float32)[:2]
    expected = appearance.normalised(0.7 * first + 0.3 * second)
    appearance.blend(first, second, 0.3)
    assert np.allclose(first, expected)
