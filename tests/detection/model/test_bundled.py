"""Real models on the sample photo, against fixed boxes."""

from pathlib import Path

import numpy as np
import pytest

from detector import Detector
from detector.base.boxes import ious
from detector.base.defaults import PresetName
from tests.io.media.videos import PHOTO

RELEASED = Path(__file__).parent / "fixtures" / "pedestrian-format-1.npz"
# What the first release found with that file from 60 px: x0, y0, x1, y1 and the score.
PEOPLE = np.array(
    [
        [483.7, 238.7, 520.1, 327.3, 4.117],
        [335.0, 384.6, 392.1, 524.0, 3.386],
        [123.5, 147.7, 152.8, 219.3, 2.753],
        [644.5, 206.2, 681.1, 295.6, 2.489],
        [191.9, 160.1, 220.5, 229.8, 2.433],
        [343.2, 156.5, 373.8, 231.2, 1.652],
    ]
)


@pytest.mark.parametrize("preset", PresetName)
def test_the_bundled_model_finds_the_people_and_nothing_else(preset):
    found = Detector(preset=preset, min_height=60).detect(PHOTO)
    assert len(found) == len(PEOPLE)
    assert ious(found.boxes, PEOPLE[:, :4]).max(axis=0).min() > 0.65


def test_a_model_of_the_first_release_keeps_its_boxes_and_scores():
    found = Detector(RELEASED, min_height=60).detect(PHOTO)
    np.testing.assert_allclose(found.boxes, PEOPLE[:, :4], atol=0.5)
    np.testing.assert_allclose(found.scores, PEOPLE[:, 4], atol=0.02)
