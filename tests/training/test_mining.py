from dataclasses import replace

import numpy as np
import pytest

from detector.base.boxes import areas, intersections, ious
from detector.detection.scanning.candidates import suppressors
from detector.training.mining import Miner
from detector.training.plan import make_plan
from detector.training.pool import hardest
from detector.training.trainer import Trainer
from tests.training.scenes import RUNNER, labelled, loaded


@pytest.fixture(scope="module", params=["rich", "dalal"])
def miner_and_source(request, tmp_path_factory):
    labels = labelled(tmp_path_factory.mktemp("data"), 3)
    data, options = loaded(data=labels, features=request.param, rounds=0)
    trainer = Trainer(data, make_plan(data, options), options, RUNNER)
    # A raised bias makes plenty of windows hard, however well the model has learned.
    stages = tuple(replace(stage, bias=stage.bias + 1) for stage in trainer.run().stages)
    sampler = replace(trainer.sampler, quotas=replace(trainer.quotas, hard=30))
    return Miner(stages, sampler, 1), data.images[0]


def test_a_mined_vector_is_the_one_that_was_scored(miner_and_source):
    miner, image = miner_and_source
    for stage, found in zip(miner.stages, miner.for_linear_stages(image), strict=True):
        assert 0 < len(found) <= 30
        expected = found.vectors @ stage.weights.ravel() + stage.bias
        np.testing.assert_allclose(found.scores, expected, atol=1e-3)
        assert found.scores.min() > -1


def test_an_object_is_mined_only_if_it_has_no_label(miner_and_source):
    miner, image = miner_and_source
    for found in miner.for_linear_stages(replace(image, objects=np.empty((0, 4)))):
        assert ious(found.boxes, image.objects).max() > 0.6
    for found in miner.for_linear_stages(image):
        assert ious(found.boxes, image.objects).max() < 0.55  # a large part of it is allowed


def test_ignored_regions_are_avoided(miner_and_source):
    miner, image = miner_and_source
    region = image.objects + np.array([-8, -8, 8, 8])
    for found in miner.for_linear_stages(replace(image, objects=np.empty((0, 4)), ignored=region)):
        assert (intersections(found.boxes, region)[:, 0] / areas(found.boxes)).max() < 0.5


@pytest.mark.parametrize("count", [0, 8, 60])
def test_the_hardest_are_those_that_suppression_keeps(count):
    rng = np.random.default_rng(count)
    corners, scores = rng.uniform(0, 12, (60, 2)), rng.random(60)
    boxes, order = np.hstack([corners, corners + 20]), np.argsort(-scores)
    kept = order[suppressors(boxes[order], 0.6) == np.arange(60)]
    assert hardest(boxes, scores, count).tolist() == kept[:count].tolist()
