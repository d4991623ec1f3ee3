"""Stages with random weights, which any wrong feature or offset shows up in."""

import numpy as np

from detector.detection.features.extractor import Extractor
from detector.detection.model import Stage, Window


def random_stage(names, cell=8, rows=5, columns=3, seed=0):
    """Its scores are of the order of 1."""
    window = Window(Extractor(names, cell), rows, columns, columns * cell * 0.8, rows * cell)
    random = np.random.default_rng(seed)
    weights = random.normal(0, 5 / window.length**0.5, (4, *window.shape)).astype(np.float32)
    return Stage(window, weights[0], 0.25, weights[1:] / 10, random.normal(0, 0.05, 3))
