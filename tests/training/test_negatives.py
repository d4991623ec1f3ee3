from pathlib import Path

import numpy as np
import pytest

from detector import load_model
from detector.base.boxes import areas, around, intersections, ious, sizes, with_aspect
from detector.training.dataset import TrainingImage
from detector.training.negatives import NegativeSampler
from detector.training.plan import Plan, StagePlan


@pytest.mark.parametrize("seed", range(4))
def test_negatives_are_away_from_objects_or_parts_of_them_and_outside_ignored_regions(seed):
    rng, window = np.random.default_rng(seed), load_model().stages[-1].window
    labels, ignored, boxes = (
        around(rng.uniform(0, 300, (count, 2)), rng.uniform(*size, (count, 1)) * [aspect, 1])
        for count, size, aspect in [(3, (100, 200), 0.6), (2, (50, 99), 1), (3000, (30, 200), 0.41)]
    )
    image = TrainingImage(0, Path(), 300, 300, 0, labels, ignored)
    objects = with_aspect(labels, window.object_aspect)
    part = intersections(boxes, objects) / areas(boxes)[:, None] > 0.6
    part &= sizes(boxes)[:, 1:] / sizes(objects)[:, 1] <= 0.7
    away = np.maximum(ious(boxes, objects), ious(boxes, labels)) < 0.35
    clear = intersections(boxes, ignored).max(axis=1) / areas(boxes) < 0.35
    allowed = NegativeSampler(image, Plan((StagePlan(window, 0, 1),), 96)).allows(boxes)
    assert part.any() and not away.all() and not clear.all()
    np.testing.assert_array_equal(allowed, (part | away).all(axis=1) & clear)
