"""Real training windows for the SVM benchmark: INRIA's people, and random and mined negatives."""

from pathlib import Path

import numpy as np

from detector.base.runtime.workers import Threads, thread_count
from detector.training.loading import DatasetLoader
from detector.training.options import Settings
from detector.training.plan import make_plan
from detector.training.quotas import set_quotas
from detector.training.trainer import Trainer


def mined_windows(data: Path, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The pool of a `dalal` run after two rounds, thinned at random to `count` rows."""
    settings, workers = Settings(features="dalal", mirror=False), Threads(thread_count(None))
    loader = DatasetLoader(workers, None)
    loader.add_crops(data / "inria/pos", 0.6, 0.41)
    loader.add_backgrounds(data / "inria/neg")
    found = loader.dataset("person")
    plan = make_plan(found, settings)
    trainer = Trainer(plan, set_quotas(found, plan, settings), settings, workers, None)
    trainer.fit(trainer.cut(found.images))
    trainer.fit(trainer.mine(found.images))
    trainer.mine(found.images)
    pool = trainer.learners[0].pool
    y = pool.about["y"].astype(int)
    rows = np.lexsort([np.random.default_rng(0).random(len(y)), -y])[:count]  # every positive
    return pool.X[rows], y[rows]
