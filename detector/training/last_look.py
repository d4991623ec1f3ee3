"""What a run adds to its linear stages: their gates, and a kernel stage if that helps."""

import logging
from dataclasses import replace
from typing import Any

from detector.base.detections import Detections
from detector.base.errors import OptionError, PedhogError
from detector.base.runtime.progress import Progress
from detector.detection.model import Model, Stage, retuned, without_kernel
from detector.detection.model.kernel_stage import KernelStage
from detector.training.dataset import Dataset
from detector.training.evaluation.curve import Curve
from detector.training.gates import gates_for
from detector.training.kernel_trainer import KernelTrainer
from detector.training.options import Settings
from detector.training.schedule import Schedule
from detector.training.validation import HeldOut

logger = logging.getLogger(__name__)

_FEWEST_OBJECTS = 100  # held out: with fewer, chance would decide
_CLEAR = 0.005  # a change of the average precision


class LastLook:
    """Call `choose` after the schedule's rounds, and `refit` after it has finished."""

    def __init__(
        self,
        schedule: Schedule,
        data: Dataset,
        settings: Settings,
        held: HeldOut,
        start: Model | None,
        progress: Progress | None,
    ) -> None:
        """`data` has the labels that the linear stages set aside, too: a kernel can use them."""
        if settings.kernel and len(schedule.plan.stages) == 1:
            raise OptionError("--kernel needs a model of two stages, as --features rich gives")
        self._schedule, self._data, self._settings = schedule, data, settings
        self._held, self._start, self._progress = held, start, progress
        self._held_numbers = {image.number for image in held.images}
        inherited = start.stages[-1].kernel if start else None
        self._kernel: KernelStage | None = None if settings.kernel is False else inherited
        self._trainer: KernelTrainer | None = None
        self.record: dict[str, Any] = {}
        """For the training record."""

    @property
    def model(self) -> Model:
        """The schedule's model as last fitted, with gates and the kernel stage."""
        model = self._schedule.model
        *earlier, last = self._gated(model.stages)
        gates = last.gates if self._kernel else None
        return replace(model, stages=(*earlier, replace(last, kernel=self._kernel, gates=gates)))

    def choose(self, found: list[Detections]) -> list[Detections]:
        """Settle whether there is a kernel stage. Takes and returns the held-out detections."""
        asked, objects = self._settings.kernel, sum(len(x.objects) for x in self._held.images)
        if asked is False or len(self._schedule.plan.stages) == 1:
            return found
        can_judge = objects >= _FEWEST_OBJECTS
        if self._kernel:
            return self._keep_or_drop(found) if can_judge and not asked else found
        if not asked and (self._start or not can_judge):
            why = (
                "the starting model has none"
                if self._start
                else f"it takes {_FEWEST_OBJECTS} held-out objects to tell whether it helps"
            )
            logger.info("No kernel stage: %s. --kernel adds it anyway", why)
            return found
        self._fit_first()
        if self._kernel is None or not self._held.images:
            return found
        with_kernel = self._held.detect(self.model)
        if self._gain(found, with_kernel) >= _CLEAR or asked:
            logger.info("The kernel stage is added, %s", "as asked" if asked else "since it helps")
            return with_kernel
        logger.info("No kernel stage, since it does not clearly help. --kernel adds it anyway")
        self._kernel = self._trainer = None
        return found

    def refit(self) -> None:
        """Mine with the kernel stage itself, and take in the images that were held out."""
        if trainer := self._trainer:
            held = [image for image in self._data.images if image.number in self._held_numbers]
            trainer.cut(self.model.stages, held)
            trainer.mine(self.model.stages, self._data.images)
            self._fit(trainer, "Kernel stage, refit on all images")

    def _fit_first(self) -> None:
        schedule, settings = self._schedule, self._settings
        trainer = KernelTrainer(
            schedule.trainer.learners[-1].pool,
            schedule.plan,
            schedule.quotas,
            self._data.examples(settings.mirror),
            settings,
            self._held.workers,
            self._progress,
        )
        kept = [image for image in self._data.images if image.number not in self._held_numbers]
        trainer.cut(self.model.stages, kept)
        trainer.mine(self.model.stages, kept)
        self._fit(trainer, "Kernel stage")
        if self._kernel:
            self._trainer = trainer
            return
        problem = "the linear stages leave no false windows for a kernel stage to learn from"
        if settings.kernel:
            raise PedhogError(f"{problem}: add photos as --neg, or leave out --kernel")
        logger.info("No kernel stage: %s", problem)

    def _fit(self, trainer: KernelTrainer, name: str) -> None:
        self._kernel = trainer.fit(self._schedule.model.stages[-1])
        if self._kernel:
            self.record |= trainer.facts
            line = "{positives:,} positives, {negatives:,} negatives, {support_vectors:,} support"
            counts, centres = line.format(**trainer.facts), len(self._kernel.centres)
            logger.info("%s: %s vectors, %s centres", name, counts, f"{centres:,}")

    def _keep_or_drop(self, found: list[Detections]) -> list[Detections]:
        linear = self._held.detect(without_kernel(self.model))
        if self._gain(linear, found) > -_CLEAR:
            logger.info("The starting model's kernel stage stays")
            return found
        logger.info("The starting model's kernel stage is dropped, since it does harm here")
        self._kernel = None
        return linear

    def _gain(self, linear: list[Detections], with_kernel: list[Detections]) -> float:
        """In average precision, which is steadier than the miss rate."""
        before, after = map(self._held.curve, (linear, with_kernel))
        self.record |= {"held_out_without": _figures(before), "held_out_with": _figures(after)}
        logger.info(
            "Held out, without and with the kernel stage: miss rate %s, average precision %s",
            f"{before.log_average_miss_rate:.1%} and {after.log_average_miss_rate:.1%}",
            f"{before.average_precision:.1%} and {after.average_precision:.1%}",
        )
        return after.average_precision - before.average_precision

    def _gated(self, stages: tuple[Stage, ...]) -> tuple[Stage, ...]:
        if self._start:  # one scene's positives are no reason to close a gate
            return retuned(self._start.stages, stages)
        if len(stages) == 1:
            return stages
        objects = self._schedule.data.examples(mirror=False)
        return tuple(
            replace(
                stage,
                gates=gates_for(learner.positive_scores, objects, is_last=stage is stages[-1]),
            )
            for stage, learner in zip(stages, self._schedule.trainer.learners, strict=True)
        )


def _figures(curve: Curve) -> dict[str, float]:
    return {
        "log_average_miss_rate": round(curve.log_average_miss_rate, 4),
        "average_precision": round(curve.average_precision, 4),
    }
