from dataclasses import replace

import numpy as np
import pytest

from detector import load_model
from detector.base.runtime.workers import Threads
from detector.detection.scanning.cascade import Cascade
from detector.detection.scanning.sliding import TileScan, can_batch, slide_batches
from detector.detection.scanning.tiles import Region


@pytest.mark.parametrize("seed", range(6))
def test_a_batch_gives_the_rows_of_its_tiles(seed):
    dice, model = np.random.default_rng(seed), load_model()
    stage = replace(model.stages[0], box_weights=None) if seed == 1 else model.stages[0]
    image = dice.integers(0, 256, (*dice.integers(70, 260, 2), 3), np.uint8)
    cascade = Cascade.of(model, "accurate", 40)
    pyramid = cascade.pyramid(image, bgr=seed % 2 == 1)
    regions = [Region((x, y, x, y + 9), 40, 60) for x, y in [(0, 0), *dice.uniform(0, 70, (2, 2))]]
    tiles = cascade.tiles(pyramid, regions if seed > 3 else None)
    scans = [TileScan(stage, pyramid, tile) for tile in tiles]
    lowest = np.median(np.concatenate([scan.scores for scan in scans]))
    expected = np.vstack([scan.table((scan.scores >= lowest).nonzero()[0]) for scan in scans])
    found = slide_batches(stage, pyramid, tiles, lowest, Threads(1 + seed % 3))
    assert can_batch(stage) and len(expected)
    np.testing.assert_allclose(np.vstack(found), expected, rtol=0, atol=1e-9)
