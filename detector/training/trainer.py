"""The steps that turn labelled images into a model's linear stages, for training and adapting.

1. Fit each stage's box correction, on windows that are moved off their objects.
2. Cut the positives and random negatives, and fit each stage's SVM. That is round 0.
3. In each further round, scan the images for hard negatives, add them, and fit again.
4. Cut and mine the images that were held out, and fit once more.

Dalal and Triggs, "Histograms of oriented gradients for human detection" (2005), mine once.
Felzenszwalb, Girshick, McAllester and Ramanan, "Object detection with discriminatively trained
part-based models" (2010), mine repeatedly into a cache of bounded size, and correct the boxes.
"""

import itertools
import logging
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from detector.detection.model import Model, Stage, retuned
from detector.detection.model.kernel_stage import KernelStage
from detector.training.dataset import Dataset, Runner, TrainingImage
from detector.training.mining import Miner
from detector.training.options import TrainingOptions
from detector.training.plan import Plan
from detector.training.pool import set_quotas
from detector.training.reports.history import History, Round
from detector.training.ridge import fit_ridge
from detector.training.sampling import WindowSampler
from detector.training.stage_trainer import StageTrainer, gates_for
from svmcore import ConvergenceWarning

_log = logging.getLogger(__name__)

_EXAMPLES = 24  # hard negatives that the report shows
_FOR_FIRST_BOXES = 1500  # images for the box corrections that the rounds use; the last fit has all


class Trainer:
    """`run` takes all the steps. To look at the model between them, call `rounds` and `finish`."""

    def __init__(
        self,
        data: Dataset,
        plan: Plan,
        options: TrainingOptions,
        runner: Runner,
        held_out: Collection[int] = (),
    ) -> None:
        """The rounds leave out the `held_out` groups of images, which join in at the finish."""
        self.data, self.plan, self.options, self.runner = data, plan, options, runner
        self.history, self._held_out = History(), held_out
        self.quotas = set_quotas(data, plan, options)
        self.sampler = WindowSampler(plan, self.quotas, options.mirror, options.seed)
        self._start_anew()

    def _start_anew(self) -> None:
        stages, seed = self.plan.stages, self.options.seed
        self.svms = [StageTrainer(stage, self.quotas.rows, seed) for stage in stages]
        self._minings, self._has_mined = itertools.count(1), False
        width, height = stages[-1].window.pixels()
        self._pixel_sum = np.zeros((3, height, width))
        self._gradient_sum = np.zeros((height - 2, width - 2))
        self._summed = 0

    @property
    def stages(self) -> tuple[Stage, ...]:
        return tuple(svm.stage for svm in self.svms)

    def model(self, kernel: KernelStage | None = None) -> Model:
        """As last fitted, with its gates, a threshold of 0 and no training record."""
        stages, count = self.stages, max(self._summed, 1)
        if self.plan.is_fine_tuning:  # one scene's positives are no reason to close a gate
            stages = retuned([stage.prior for stage in self.plan.stages if stage.prior], stages)
        elif len(stages) > 1:
            objects = self.data.examples(mirror=False)
            stages = tuple(
                replace(svm.stage, gates=gates_for(svm.positive_scores, objects, is_last=at > 0))
                for at, svm in enumerate(self.svms)
            )
        last = replace(stages[-1], kernel=kernel, gates=stages[-1].gates if kernel else None)
        return Model(
            (*stages[:-1], last),
            threshold=0.0,
            object_height=self.plan.min_height,
            label=self.data.label,
            mean_gradient=(self._gradient_sum / count).astype(np.float32),
            mean_window=(self._pixel_sum / count).round().astype(np.uint8).transpose(1, 2, 0),
        )

    def run(self) -> Model:
        list(self.rounds())
        self.finish()
        return self.model()

    def rounds(self) -> Iterator[Round]:
        """Round 0, and then `options.rounds` more."""
        kept, held_out = self.data.split(self._held_out)
        self._fit_box_corrections(kept[:: len(kept) // _FOR_FIRST_BOXES + 1] if held_out else kept)
        self.cut(kept)
        for number in range(self.options.rounds + 1):
            if number or self.plan.is_fine_tuning:  # a starting model can mine at once
                self.mine(kept)
            if number == self.options.rounds and self.options.c == "auto":
                how = self.svms[-1].choose_c(self.runner.progress)
                _log.info("C = %g, %s", self.svms[-1].c, how)
            yield self.fit(f"Round {number}")

    def go_back(self, number: int) -> None:
        """Become the model of an earlier round. Its pools are gone, but the seed repeats them."""
        earlier = self.history.rounds[: number + 1]
        self.options = self.options.model_copy(update={"rounds": number})
        self._start_anew()
        list(self.rounds())
        self.history.rounds = earlier

    def finish(self) -> Round | None:
        """Refit with the images that were held out, if there are any, and return that round."""
        history, images, refit = self.history, self.data.images, None
        if held_out := self.data.split(self._held_out)[1]:
            self.cut(held_out)
            if self._has_mined:
                self.mine(held_out)
            refit = self.fit("Refit on all images")
        history.hardest_negatives = self.svms[-1].hardest_negatives(images, _EXAMPLES)
        if held_out:
            for svm in self.svms:
                svm.pool.clear()
            self._fit_box_corrections(images)
        return refit

    def cut(self, images: list[TrainingImage]) -> None:
        """Add positives and random negatives."""
        for image, cut in self.runner.pairs(self.sampler.first_samples, images, "Cutting windows"):
            for svm, positives, negatives in zip(self.svms, *cut[:2], strict=True):
                svm.pool.add(positives, +1, image)
                svm.add_negatives(negatives, image)
            self._pixel_sum += cut.pixel_sum
            self._gradient_sum += cut.gradient_sum
            self._summed += image.sides(self.options.mirror) * len(image.objects)

    def mine(self, images: list[TrainingImage]) -> None:
        """Add the present model's hard negatives."""
        miner = Miner(self.stages, self.sampler, next(self._minings))
        if self.plan.stages[-1].jitter is None:
            images = [image for image in images if not image.is_crop]
        self._has_mined = True
        for svm in self.svms:
            svm.new_negatives = 0
        for image, found in self.runner.pairs(miner.for_linear_stages, images, "Mining"):
            for svm, negatives in zip(self.svms, found, strict=True):
                svm.add_negatives(negatives, image)

    def fit(self, name: str) -> Round:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # gap is shown
            fits = self.runner.threads.share(StageTrainer.fit, self.svms)
        self.history.rounds.append(Round(name, self._has_mined, fits))
        return self.history.rounds[-1]

    def _fit_box_corrections(self, images: list[TrainingImage]) -> None:
        """Learn to move a box onto its object. The pools must be empty, to leave it the memory."""
        if self.plan.stages[-1].box_jitter is None:
            return
        images = [image for image in images if len(image.objects)]
        most = sum(len(image.objects) * image.sides(self.options.mirror) for image in images)
        most = min(most * (self.quotas.copies + 1), self.quotas.rows)
        tables = [
            (np.empty((most, svm.window.length), np.float32), np.empty((most, 3)))
            for svm in self.svms
        ]
        filled = 0
        for examples in self.runner.map(self.sampler.misplaced, images, "Fitting boxes"):
            count = min(len(examples[0][0]), most - filled)
            for (X, targets), (vectors, corrections) in zip(tables, examples, strict=True):
                X[filled : filled + count] = vectors[:count]
                targets[filled : filled + count] = corrections[:count]
            filled += count
        for svm, (X, targets) in zip(self.svms, tables, strict=True):
            weights, biases = fit_ridge(X[:filled], targets[:filled], self.runner.threads)
            svm.correction = weights.reshape(3, *svm.window.shape), biases
