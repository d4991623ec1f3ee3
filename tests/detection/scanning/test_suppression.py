import numpy as np
import pytest

from detector.base.boxes import areas, around, intersections, ious
from detector.detection.scanning.candidates import (
    MAX_IOU,
    VOTE_FLOOR,
    Candidates,
    merge,
    suppressors,
    thinned,
)
from detector.detection.scanning.presets import Preset

PRESET = Preset(step=2)
BOX = np.array([10.0, 20, 50, 120])


def crowd(count, seed=0):
    random = np.random.default_rng(seed)
    sizes = 2 ** random.uniform(3, 8, (count, 1)) * random.uniform((0.3, 1), (2, 1), (count, 2))
    return around(random.uniform(-100, 400, (count, 2)), sizes)


def greedy(boxes, max_iou, max_cover):
    covers = intersections(boxes, boxes) / np.minimum.outer(areas(boxes), areas(boxes))
    clash = (ious(boxes, boxes) > max_iou) | (covers > max_cover + 1e-9)
    found = []
    for index in range(len(boxes)):
        rivals = [other for other in range(index) if found[other] == other and clash[index, other]]
        found.append(min(rivals, default=index))
    return found


def candidates(boxes, scores):
    return Candidates.at(np.array(boxes), np.array(scores, float))


@pytest.mark.parametrize("count", [0, 1, 2, 300])
@pytest.mark.parametrize("limits", [(0.5, 1.0), (1.0, 0.6), (0.3, 0.7), (0.0, 1.0), (1.0, 1.0)])
def test_suppression_equals_the_greedy_reference(count, limits):
    boxes = crowd(count)
    assert suppressors(boxes, *limits).tolist() == greedy(boxes, *limits)


def test_a_suppressed_box_suppresses_no_other():
    chain = BOX + np.outer([0, 10, 20], [1, 0, 1, 0])
    assert suppressors(chain, 0.5).tolist() == [0, 0, 2]


def test_thinning_keeps_the_best_of_each_group_best_first():
    kept = thinned(candidates([BOX, BOX + 1, BOX + 300], [1, 2, 3]), 0.5)
    assert kept.scores.tolist() == [3, 2]
    np.testing.assert_array_equal(kept.boxes, [BOX + 300, BOX + 1])


@pytest.mark.parametrize("score", [2, VOTE_FLOOR, VOTE_FLOOR - 5])
def test_a_lone_hit_is_kept_as_it_is(score):
    merged = merge(candidates([BOX, *[BOX + 300] * 9], [score, *[3] * 9]), PRESET)
    assert merged.scores.tolist() == [3, score]
    np.testing.assert_allclose(merged.boxes, [BOX + 300, BOX])


def test_agreeing_boxes_pull_the_best_one_a_little_their_way():
    merged = merge(candidates([BOX + 2, BOX], [1, 2]), PRESET)
    assert merged.scores.tolist() == [2]
    assert ((merged.boxes > BOX + 0.01) & (merged.boxes < BOX + 1)).all()


def test_a_part_inside_and_a_box_below_the_floor_have_no_say():
    merged = merge(candidates([BOX, [15, 25, 25, 50], BOX + 2], [2, 1.9, VOTE_FLOOR - 0.1]), PRESET)
    np.testing.assert_allclose(merged.boxes, [BOX])


def test_merging_keeps_what_the_reference_keeps_in_whatever_order():
    boxes, scores = crowd(200), np.linspace(2, -2, 200)
    kept = np.unique(greedy(boxes, MAX_IOU, PRESET.max_cover))
    merged = merge(candidates(boxes, scores)[np.random.default_rng(0).permutation(200)], PRESET)
    np.testing.assert_array_equal(merged.scores, scores[kept])
    np.testing.assert_array_equal(merged.windows, boxes[kept])


def test_merging_nothing_gives_nothing():
    assert merge(Candidates.join([]), PRESET).boxes.shape == (0, 4)
