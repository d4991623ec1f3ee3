"""The steps of training. Each takes some of the images, and leaves a model that can be used."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from detector.base.runtime.progress import Progress, tracked
from detector.base.runtime.workers import Threads, Workers
from detector.detection.model import Model, Stage
from detector.training.dataset import TrainingImage
from detector.training.mining import Miner
from detector.training.options import Settings
from detector.training.plan import Plan
from detector.training.quotas import Quotas
from detector.training.reports.history import Fit
from detector.training.ridge import fit_ridge
from detector.training.sampling import WindowSampler
from detector.training.stage_trainer import C_CHOICES, FOLDS, Learner
from svmcore import ConvergenceWarning

Result = TypeVar("Result")


class Trainer:
    def __init__(
        self,
        plan: Plan,
        quotas: Quotas,
        settings: Settings,
        workers: Workers,
        progress: Progress | None,
    ) -> None:
        self.learners = [Learner(stage, quotas.rows, settings.seed) for stage in plan.stages]
        self._plan, self._quotas, self._seed = plan, quotas, settings.seed
        self._workers, self._progress = workers, progress
        self._threads = workers if isinstance(workers, Threads) else Threads(1)  # for the fits
        self._sampler = WindowSampler(plan, quotas, settings.mirror, settings.seed)
        self._rounds = itertools.count(1)
        width, height = plan.stages[-1].window.pixels()
        self._pixel_sum = np.zeros((3, height, width))
        self._gradient_sum = np.zeros((height - 2, width - 2))
        self._summed, self._mirror = 0, settings.mirror

    @property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(learner.stage for learner in self.learners)

    def model(self, label: str) -> Model:
        return Model(
            self.stages,
            threshold=0.0,
            object_height=self._plan.min_height,
            label=label,
            mean_gradient=(self._gradient_sum / max(self._summed, 1)).astype(np.float32),
            mean_window=(self._pixel_sum / max(self._summed, 1))
            .round()
            .astype(np.uint8)
            .transpose(1, 2, 0),
        )

    def cut(self, images: list[TrainingImage]) -> list[int]:
        """Add positives and random negatives. Returns each stage's number of the latter."""
        added = [0] * len(self.learners)
        for image, cut in self._each(self._sampler.first_samples, images, "Cutting windows"):
            for index, learner in enumerate(self.learners):
                learner.pool.add(cut.positives[index], +1, image)
                learner.pool.add(cut.negatives[index], -1, image)
                added[index] += len(cut.negatives[index])
            if len(image.objects):
                self._pixel_sum += cut.pixel_sum
                self._gradient_sum += cut.gradient_sum
                self._summed += image.sides(self._mirror) * len(image.objects)
        return added

    def mine(self, images: list[TrainingImage]) -> list[int]:
        """Add the present model's hard negatives. Returns each stage's number of them."""
        miner = Miner(
            self.stages, self._plan, self._quotas.hard, self._seed, next(self._rounds), self._mirror
        )
        if self._plan.stages[-1].jitter is None:
            images = [image for image in images if not image.is_crop]
        added = [0] * len(self.learners)
        for image, found in self._each(miner, images, "Mining"):
            for index, learner in enumerate(self.learners):
                learner.pool.add(found[index], -1, image)
                added[index] += len(found[index])
        return added

    def fit(self, added: list[int]) -> list[Fit]:
        with warnings.catch_warnings(
            action="ignore", category=ConvergenceWarning
        ):  # gaps are shown
            return self._threads.share(
                lambda stage: self.learners[stage].fit(added[stage]), range(len(added))
            )

    def choose_c(self) -> bool:
        fits = tracked(itertools.count(), "Choosing C", FOLDS * len(C_CHOICES), self._progress)
        return self.learners[-1].choose_c(lambda: next(fits))

    def fit_corrections(self, images: list[TrainingImage]) -> None:
        """Learn to move a box onto its object. The pools must be empty, to leave it the memory."""
        if self._plan.stages[-1].box_jitter is None:
            return
        images = [image for image in images if len(image.objects)]
        most = sum(len(image.objects) * image.sides(self._mirror) for image in images)
        most = min(most * (self._quotas.copies + 1), self._quotas.rows)
        tables = [
            (np.empty((most, learner.window.length), np.float32), np.empty((most, 3)))
            for learner in self.learners
        ]
        filled = 0
        for _, examples in self._each(self._sampler.misplaced, images, "Fitting boxes"):
            count = min(len(examples[0][0]), most - filled)
            for (X, targets), (vectors, corrections) in zip(tables, examples, strict=True):
                X[filled : filled + count] = vectors[:count]
                targets[filled : filled + count] = corrections[:count]
            filled += count
        for learner, (X, targets) in zip(self.learners, tables, strict=True):
            weights, biases = fit_ridge(X[:filled], targets[:filled], self._threads)
            learner.correction = weights.reshape(3, *learner.window.shape), biases

    def _each(
        self, function: Callable[[TrainingImage], Result], images: list[TrainingImage], task: str
    ) -> Iterator[tuple[TrainingImage, Result]]:
        results = tracked(self._workers.map(function, images), task, len(images), self._progress)
        return zip(images, results, strict=True)
