"""Fitting the kernel stage: its windows, its SVM, and the reduction to a few centres."""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from detector.base.runtime.progress import Progress, tracked
from detector.base.runtime.workers import Threads, Workers
from detector.detection.model import Stage
from detector.detection.model.byte_matrix import ByteMatrix
from detector.detection.model.kernel_stage import KernelStage
from detector.training.components import principal_projection
from detector.training.dataset import TrainingImage
from detector.training.kernel_windows import Negatives, Positives
from detector.training.options import Settings
from detector.training.plan import Plan
from detector.training.pool import Pool
from detector.training.quotas import Quotas
from detector.training.sampling import WindowSampler
from svmcore import ConvergenceWarning, KernelSVM, reduce_svm

COMPONENTS, CENTRES = 128, 1024
GAMMA = 3.0  # over the windows' mean squared distance
C = 10.0
_SHARE = 0.6  # of the score. Alone the kernel does badly, having seen no easy negative
_WINDOWS, _MEMORY_SHARE = 30_000, 1 / 32
_FOR_COMPONENTS = 5000  # windows of each class
_VIEWS = 2  # of each image, in a round
_TOL = 0.1  # the reduction changes the scores by more than a closer fit would


class KernelTrainer:
    def __init__(
        self,
        pool: Pool,
        plan: Plan,
        quotas: Quotas,
        objects: int,
        settings: Settings,
        workers: Workers,
        progress: Progress | None,
    ) -> None:
        """`pool` is the last linear stage's, and `objects` counts mirror images too."""
        self._plan, self._settings, self._workers, self._progress = (
            plan,
            settings,
            workers,
            progress,
        )
        self._room = min(_WINDOWS, int(settings.memory * _MEMORY_SHARE) // (4 * COMPONENTS))
        self._projection = principal_projection(pool.X, _typical(pool), COMPONENTS, settings.seed)
        each = self._room / 2 / max(objects, 1)
        varied = min(quotas.varied, int(each / 2))
        copies = max(min(quotas.copies, round(each) - varied), 1)
        own = replace(quotas, copies=copies, varied=varied, positive_share=min(each, 1), random=0)
        last = replace(plan, stages=plan.stages[-1:])
        self._sampler = WindowSampler(last, own, settings.mirror, settings.seed)
        self._quota, self._views = quotas.hard, itertools.count()
        self._positives: list[np.ndarray] = []
        self._negatives: list[np.ndarray] = []
        self.facts: dict[str, Any] = {}
        """Of the last fit."""

    def cut(self, stages: tuple[Stage, ...], images: list[TrainingImage]) -> None:
        """Add the positives of these images."""
        cutter = Positives(stages[-1], self._projection, self._sampler)
        shown = [image for image in images if len(image.objects)]
        self._positives += self._each(cutter, shown, "Cutting for the kernel stage")

    def mine(self, stages: tuple[Stage, ...], images: list[TrainingImage]) -> None:
        """Add the false windows of these stages, which may have a kernel stage already."""
        # Parts of a crop would be enlarged, and teach the kernel that whatever is blurred is false.
        photos = [image for image in images if not image.is_crop]
        options = self._plan, self._quota, self._settings.mirror, self._settings.seed
        for view in itertools.islice(self._views, _VIEWS):
            miner = Negatives(stages, self._projection, *options, view)
            self._negatives += self._each(miner, photos, "Mining for the kernel stage")

    def windows(self) -> tuple[np.ndarray, np.ndarray]:
        """The points and their labels, thinned evenly to the room that there is."""
        none = np.empty((0, len(self._projection.axes)), np.float32)
        positives, negatives = (np.vstack([none, *x]) for x in (self._positives, self._negatives))
        positives = _evenly(positives, max(self._room - len(negatives), self._room // 2))
        negatives = _evenly(negatives, self._room - len(positives))
        labels = np.repeat([1, -1], [len(positives), len(negatives)])
        return np.vstack([positives, negatives]), labels

    def fit(self, stage: Stage) -> KernelStage | None:
        """The kernel stage for this linear one; None if a class has no windows."""
        X, y = self.windows()
        if len(np.unique(y)) < 2:
            return None
        gamma = GAMMA / (2 * float(X.var(axis=0, dtype=float).sum()) or 1)
        cache = self._settings.memory * _MEMORY_SHARE / 2**20
        svm = KernelSVM(C, gamma=gamma, loss="squared_hinge", tol=_TOL, cache_size=min(cache, 30))
        threads = self._workers.count if isinstance(self._workers, Threads) else 1
        for _ in tracked([0], "Fitting the kernel stage", 1, self._progress):
            with (
                warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
                threadpool_limits(threads, user_api="blas"),
            ):
                reduced = reduce_svm(svm.fit(X, y), CENTRES, random_state=self._settings.seed)
        self.facts = {
            "positives": int((y > 0).sum()),
            "negatives": int((y < 0).sum()),
            "support_vectors": len(svm.support_),
            "duality_gap": float(f"{svm.duality_gap_:.2g}"),
        }
        return KernelStage(
            self._projection,
            ByteMatrix.of(reduced.centres),
            gamma,
            weights=(_SHARE * reduced.weights).astype(np.float32),
            slope=(-_SHARE * stage.weights.ravel()).astype(np.float32),
            bias=_SHARE * (reduced.bias - stage.bias),
        )

    def _each(
        self,
        function: Callable[[TrainingImage], np.ndarray],
        images: list[TrainingImage],
        task: str,
    ) -> list[np.ndarray]:
        return list(tracked(self._workers.map(function, images), task, len(images), self._progress))


def _typical(pool: Pool) -> np.ndarray:
    """Rows like those that reach the kernel stage: positives, and negatives that are hard."""
    y, is_hard = pool.about["y"], pool.about["alpha"] > 0
    classes = np.flatnonzero(y > 0), np.flatnonzero((y < 0) & is_hard)
    return np.concatenate([_evenly(rows, _FOR_COMPONENTS) for rows in classes])


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
