"""The background, and what it adds to a box."""

import numpy as np
import pytest

from detector.tracking import evidence
from detector.tracking.background import LONGEST_CHANGE, Background
from tests.tracking.scenes import SIZE, picture

NOBODY = np.empty((0, 4))
BOX = np.array([[144.0, 40, 176, 120]])
GROUND = picture()[..., 0]


def painted(*boxes, light=0.2):
    """The ground with dark, plain things on it."""
    image = GROUND.copy()
    for x0, y0, x1, y1 in boxes:
        image[y0:y1, x0:x1] = 175 * light
    return image


def learned(*images, seconds=0.25, people=NOBODY):
    background = Background(images[0], SIZE, NOBODY)
    for image in images:
        background.compare(image)
        background.learn(seconds, people)
    background.compare(images[-1])
    return background


def net_gain(image, people=NOBODY):
    background = learned(GROUND)
    background.compare(image)
    return float(np.subtract(*evidence.weigh(BOX, background, people, None))[0])


PERSON = 148, 42, 172, 118


def test_only_foreground_in_the_shape_of_a_person_gains_much():
    assert net_gain(painted(PERSON)) > 2
    assert net_gain(painted((148, 0, 172, 118))) < net_gain(painted(PERSON)) - 0.7  # legs
    assert net_gain(painted((148, 42, 300, 118))) < 0.2  # the end of a car
    assert net_gain(painted((60, 20, 260, 140))) <= 0  # the side of a bus
    assert net_gain(GROUND) == pytest.approx(-evidence.MOST_LOSS)


def test_a_shadow_keeps_the_pattern_of_the_ground_and_loses():
    image = GROUND.copy()
    image[30:130, 135:185] = image[30:130, 135:185] * 0.6
    assert net_gain(image) == pytest.approx(-evidence.MOST_LOSS)


def test_known_neighbours_take_nothing_from_a_person():
    row, others = painted((148, 42, 260, 118)), np.array([[174.0, 40, 262, 120]])
    assert net_gain(row, others) == pytest.approx(net_gain(painted(PERSON)))


def test_a_box_within_a_better_one_forfeits_its_gain_and_one_beside_it_does_not():
    boxes = np.array([[0, 0, 40, 100], [10, 50, 30, 100], [60, 0, 100, 100]], float)
    assert evidence.rivalry(boxes, np.array([2.0, 0, 0])).tolist() == [0, 2 * evidence.RIVALRY, 0]


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_are_plain_means_also_beyond_the_image(seed):
    random = np.random.default_rng(seed)
    certainty, free = (random.integers(0, top, (40, 50), np.uint8) for top in (256, 2))
    middles, axes = random.uniform(0, 50, (5, 2)), random.uniform(-30, 30, (5, 2, 2))
    shares, steps = np.zeros((5, len(evidence._PARTS))), (np.arange(6) + 0.5) / 6
    evidence._sample(certainty, free, middles, axes, shares)
    for (index, part), share in np.ndenumerate(shares):
        x0, y0, x1, y1 = evidence._PARTS[part]
        grid = np.reshape(np.meshgrid(x0 + (x1 - x0) * steps, y0 + (y1 - y0) * steps), (2, -1))
        x, y = (middles[index] + (axes[index] @ grid).T).astype(int).clip(0, (49, 39)).T
        assert share == pytest.approx(np.mean(certainty[y, x] / 255 * (free[y, x] if part else 1)))


def test_the_likeness_is_the_plain_correlation_of_gradients():
    random = np.random.default_rng(0)
    old = random.integers(0, 200, (40, 50), np.uint8)
    new = old + random.integers(0, 56, old.shape, np.uint8)

    def gradients(image):
        return np.ravel([np.diff(image.astype(float), axis=axis)[5:20, :12] for axis in (0, 1)])

    a, b, found = gradients(old), gradients(new), np.zeros(2)
    evidence._correlate(new, old, np.array([[-5, 5, 12, 20], [100, 100, 150, 150]]), found)
    assert found == pytest.approx([a @ b / np.sqrt((a @ a) * (b @ b)), 0])


def test_whoever_was_there_at_the_start_leaves_no_ghost():
    assert learned(*[painted(PERSON)] * 2, GROUND).changed_share > 0.03
    assert learned(*[painted(PERSON)] * 2, *[GROUND] * 3).changed_share == 0


def test_a_lasting_change_becomes_background_unless_it_is_a_person():
    empty, steps = [GROUND] * 30, round(LONGEST_CHANGE)
    assert learned(*empty, *[painted(PERSON)] * steps, seconds=1).changed_share > 0.03
    assert learned(*empty, *[painted(PERSON)] * (steps + 1), seconds=1).changed_share == 0
    assert learned(*empty, *[painted(PERSON)] * 99, seconds=1, people=BOX).changed_share > 0.03


def test_passers_by_do_not_become_background_though_they_are_there_most_of_the_time():
    crowd = [painted(PERSON, light=light) for light in (0, 0.15, 0.3, 0.45)]
    assert learned(GROUND, GROUND, *[*crowd, GROUND] * 10).changed_share == 0


def test_a_change_of_exposure_is_no_foreground():
    background = learned(GROUND)
    background.compare((GROUND * 0.6).astype(np.uint8))
    assert background.changed_share == 0
