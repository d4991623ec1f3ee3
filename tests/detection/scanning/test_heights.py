import numpy as np
import pytest

from detector import Detector, load_model
from detector.base.boxes import sizes
from detector.detection.scanning.heights import HeightTally, choose_min_height
from detector.io.media.images import read_image
from tests.io.media.videos import PHOTO

MODEL, STREET = load_model(), read_image(PHOTO)


def boxes(*heights):
    return np.array([[0, 0, 10, height] for height in heights], float)


def test_the_chosen_height_reaches_the_shortest_people():
    chosen = choose_min_height(MODEL, [STREET])
    found = Detector(min_height=chosen).detect(STREET)
    assert len(found) == 6
    assert 0.7 < chosen / sizes(found.boxes)[:, 1].min() < 1


@pytest.mark.parametrize("pictures", [[], [np.zeros((200, 200, 3), np.uint8)]])
def test_without_people_it_is_the_models_own(pictures):
    assert choose_min_height(MODEL, pictures) == 96
    assert choose_min_height(MODEL, pictures, max_height=70) == 70


@pytest.mark.parametrize(
    ("limit", "heights", "expected"),
    [
        (96, (80, 90, 96, 200), 58),
        (96, (90, 90, 200), None),
        (96, (90,) * 3 + (200,) * 20, None),
        (50, (45,) * 5, 40),
        (40, (35,) * 5, None),
    ],
)
def test_a_lower_height_is_suggested_when_many_boxes_lie_at_the_limit(limit, heights, expected):
    tally = HeightTally(MODEL, limit)
    tally.add(boxes(*heights))
    assert tally.suggestion == expected
