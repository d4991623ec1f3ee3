"""Real training windows for the SVM benchmark: INRIA's people, and random and mined negatives."""

from pathlib import Path

import numpy as np

from detector.base.runtime.workers import Threads, thread_count
from detector.training.dataset import Runner
from detector.training.loading import load_dataset
from detector.training.options import TrainingOptions
from detector.training.plan import make_plan
from detector.training.trainer import Trainer


def mined_windows(data: Path, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The pool of a `dalal` run after two rounds, thinned at random to `count` rows."""
    inria = {"pos": data / "inria/pos", "neg": data / "inria/neg", "object_fill": 0.6}
    options = TrainingOptions(**inria, object_aspect=0.41, features="dalal", mirror=False, rounds=1)
    runner = Runner(Threads(thread_count(None)))
    found = load_dataset(options, None, runner)
    trainer = Trainer(found, make_plan(found, options), options, runner)
    trainer.run()
    trainer.mine(found.images)
    pool = trainer.svms[0].pool
    y = pool.about["y"].astype(int)
    rows = np.lexsort([np.random.default_rng(0).random(len(y)), -y])[:count]  # every positive
    return pool.X[rows], y[rows]
