import numpy as np
import pytest
from numpy.testing import assert_allclose

from detector.io.media.images import write_image
from detector.training.pasting import _FADE, without_steps
from detector.training.plan import make_plan
from detector.training.surrounding import with_mosaics
from detector.training.trainer import Trainer
from tests.training.scenes import RUNNER, crops, loaded, negatives


@pytest.mark.parametrize("seed", range(3))
def test_the_tint_is_that_of_a_plain_least_squares_solution(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(2, 5, 2)
    pixels = rng.integers(90, 160, (2 * height, 3 * width, 1), np.uint8)
    units = np.eye(pixels.size).reshape(*pixels.shape[:2], -1)
    rows, wanted = [np.eye(pixels.size) / _FADE], [pixels.ravel() / _FADE]
    for axis, side in enumerate((height, width)):
        steps = np.diff(pixels.astype(float), axis=axis)
        steps.swapaxes(0, axis)[side - 1 :: side] = 0
        rows.append(np.diff(units, axis=axis).reshape(-1, pixels.size))
        wanted.append(steps.ravel())
    expected = np.linalg.lstsq(np.vstack(rows), np.concatenate(wanted))[0]
    assert_allclose(without_steps(pixels, width, height).ravel(), expected, atol=0.51)


def test_small_negatives_are_all_used_at_the_size_of_the_objects(tmp_path):
    pos, neg = crops(tmp_path / "pos", 2, (24, 48), 1), negatives(tmp_path / "neg", 45, (24, 48))
    write_image(neg / "photo.png", np.zeros((200, 300, 3), np.uint8))
    files, options = loaded(pos=pos, neg=neg)
    data = with_mosaics(files, plan := make_plan(files, options))
    assert data.counts() == files.counts()
    assert [image.number for image in data.images] == list(range(len(data.images)))
    assert [x.path.name for x in data.images if x.is_background and not x.mosaic] == ["photo.png"]

    mosaic = data.images[-1]
    assert mosaic.pixels().shape == (mosaic.height, mosaic.width, 3)
    example = mosaic.example(np.array([50.0, 52, 70, 92]))
    assert example.path == mosaic.mosaic.rows[1][2]
    assert_allclose(example.box, [2, 4, 22, 44])

    boxes = Trainer(data, plan, options, RUNNER).sampler.first_samples(mosaic).negatives[-1].boxes
    assert np.median(boxes[:, 3] - boxes[:, 1]) > 48
