from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from detector import Detector, load_model
from detector.base.boxes import sizes
from detector.detection.detector import search_of
from detector.detection.options import SearchOptions
from detector.detection.run import choose_min_height
from detector.io.media.images import read_image
from detector.pictures.explanation.scan import Scan
from detector.tracking.tracker import TrackerSetup
from tests.io.media.videos import PHOTO

MODEL, STREET = load_model(), read_image(PHOTO)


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
    ("size", "expected"),
    [((64, 128), 48), ((640, 480), 48), ((1920, 1080), 60), ((1080, 1920), 60), ((3840, 2160), 96)],
)
def test_detecting_and_tracking_start_at_one_height_for_a_pictures_size(size, expected):
    assert search_of(Detector(), size).cascade.min_height == expected
    assert TrackerSetup(MODEL).search(size).cascade.min_height == expected
    assert search_of(Detector(max_height=55), size).cascade.min_height == min(expected, 55)
    assert search_of(Detector(min_height=70), size).cascade.min_height == 70


def test_small_people_are_found_and_explained_without_options():
    small = np.asarray(Image.fromarray(STREET).resize((576, 432)))
    found = Detector().detect(small)
    assert len(found) == 6 > len(Detector(min_height=96).detect(small))
    np.testing.assert_allclose(Scan(small, SearchOptions()).detections.boxes, found.boxes, 1e-6)


def test_other_objects_are_looked_for_as_large_as_in_training():
    finder = Detector(replace(MODEL, label="bottle"))
    assert finder.min_height == search_of(finder, (640, 480)).cascade.min_height == 96
    assert Detector().min_height == 48
