"""Compile on a second core. Numba takes one kernel at a time, so this is a process of its own.

A first scan begins with the pyramid and with FHOG. Meanwhile this puts what it needs after those
into the cache.
"""

import numpy as np

from detector.detection.features.extractor import FAMILIES
from detector.detection.model import load_model
from detector.detection.scanning.candidates import Candidates, corrected, merge
from detector.detection.scanning.presets import Preset
from detector.detection.scanning.sliding import apply_heads, templates_of


def compile_later_kernels() -> None:
    stage = load_model().stages[-1]
    planes = np.zeros((1, 3, *stage.window.pixels()[::-1]), np.uint8)
    grid, boxes = np.zeros((1, *stage.window.shape), np.float32), np.array([[0.0, 0, 9, 9]] * 2)
    FAMILIES["colour-near"].fill(planes, stage.window.extractor.cell, grid, 0)
    templates_of(stage).everywhere(grid, 0, 1, 1)
    apply_heads(stage, grid)
    merge(Candidates.at(corrected(boxes, boxes[:, :3]), np.ones(2)), Preset(1))
    FAMILIES["texture"].fill(planes, stage.window.extractor.cell, grid, 0)
    if stage.kernel:
        stage.kernel.added(grid)


if __name__ == "__main__":
    compile_later_kernels()
