"""The order of the steps that turn labelled images into a model, for training and adapting."""

import logging
from collections.abc import Iterator, Sequence

from detector.base.runtime.progress import Progress
from detector.base.runtime.workers import Workers
from detector.detection.model import Model
from detector.training.dataset import Dataset, TrainingImage
from detector.training.options import Settings
from detector.training.plan import Plan
from detector.training.quotas import set_quotas
from detector.training.reports.history import History, Round
from detector.training.trainer import Trainer

logger = logging.getLogger(__name__)

_EXAMPLES = 24
_FOR_FIRST_BOXES = 1500  # images for the corrections that the rounds use; the last fit has all


class Schedule:
    """`run` takes all the steps. To look at the model between them, call `rounds` and `finish`."""

    def __init__(
        self,
        data: Dataset,
        plan: Plan,
        settings: Settings,
        workers: Workers,
        progress: Progress | None,
        held: Sequence[TrainingImage] = (),
    ) -> None:
        """The rounds leave out the `held` images, which join in when the run finishes."""
        self.data, self.plan, self.history = data, plan, History()
        self.quotas = set_quotas(data, plan, settings)
        self.trainer = Trainer(plan, self.quotas, settings, workers, progress)
        self._settings = settings
        numbers = {image.number for image in held}
        self._held = [image for image in data.images if image.number in numbers]
        self._kept = [image for image in data.images if image.number not in numbers]

    @property
    def model(self) -> Model:
        """As last fitted, with a threshold of 0 and no training record."""
        return self.trainer.model(self.data.label)

    def run(self) -> Model:
        for _ in self.rounds():
            pass
        self.finish()
        return self.model

    def rounds(self) -> Iterator[Round]:
        """Round 0, and then `settings.rounds` more."""
        trainer, kept, last = self.trainer, self._kept, self._settings.rounds
        trainer.fit_corrections(kept[:: len(kept) // _FOR_FIRST_BOXES + 1] if self._held else kept)
        added = trainer.cut(kept)
        for number in range(last + 1):
            if mined := bool(number or self.plan.is_fine_tuning):  # a prior can mine at once
                added = trainer.mine(kept)
            if number == last and self._settings.c == "auto":
                self._choose_c()
            yield self._fit(f"Round {number}", added, mined=mined)

    def finish(self) -> Round | None:
        """Refit with the images that were held out, if there are any, and return that round."""
        trainer, history, refit = self.trainer, self.history, None
        if self._held:
            added = trainer.cut(self._held)
            if mined := history.rounds[-1].mined:
                added = trainer.mine(self._held)
            refit = self._fit("Refit on all images", added, mined=mined)
        last = trainer.learners[-1]
        history.hardest_negatives = last.hardest_negatives(self.data.images, _EXAMPLES)
        history.worst_positives = last.worst_positives(self.data.images, len(self.data.images))
        if self._held:
            for learner in trainer.learners:
                learner.pool.clear()
            trainer.fit_corrections(self.data.images)
        return refit

    def _fit(self, name: str, added: list[int], *, mined: bool) -> Round:
        self.history.rounds.append(Round(name, mined, self.trainer.fit(added)))
        return self.history.rounds[-1]

    def _choose_c(self) -> None:
        chosen = self.trainer.choose_c()
        how = "by cross-validation" if chosen else "since there are too few images to choose it"
        logger.info("C = %g, %s", self.trainer.learners[-1].c, how)
