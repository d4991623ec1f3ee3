"""The order of a training run: rounds on most images, validation, and a refit on all."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from detector.evaluation.curve import Curve
from detector.model import Model
from detector.runtime.progress import Progress
from detector.runtime.workers import Workers
from detector.training.dataset import Dataset
from detector.training.history import Example, Round
from detector.training.negatives import is_photo
from detector.training.plan import make_plan
from detector.training.quotas import set_quotas
from detector.training.settings import Settings
from detector.training.trainer import Trainer
from detector.training.validation import HeldOut, split

_EXAMPLES = 24
_FEW_NEGATIVES = 100


class Schedule:
    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        out: Path | None,
        workers: Workers,
        progress: Progress | None,
        log: Callable[[str], None],
    ) -> None:
        self.data, self.plan = data, make_plan(data, settings)
        self.rounds: list[Round] = []
        self.hardest_negatives: list[Example] = []
        self.worst_positives: list[Example] = []
        self._settings, self._out, self._log = settings, out, log
        self._quotas = set_quotas(data, self.plan, settings)
        self._trainer = Trainer(self.plan, self._quotas, settings, workers, progress)
        self._kept, held = split(data, settings.seed)
        self._held = HeldOut(held, self.plan, workers, progress)
        self._threshold = settings.threshold or 0.0
        self._quality: dict[str, Any] | None = None

    def run(self) -> Model:
        trainer, held, rounds = self._trainer, self._held.images, self._settings.rounds
        self._introduce()
        trainer.fit_corrections(self._kept)
        added = trainer.cut(self._kept)
        for number in range(rounds + 1):
            if number:
                added = trainer.mine(self._kept)
            if number == rounds and self._settings.c == "auto":
                self._choose_c()
            self._finish_round(f"Round {number}", added, mined=number > 0, validate=bool(held))
        self._advise()
        self._conclude(self.rounds[-1].held_out)
        if held:
            added = trainer.cut(held)
            if rounds:
                added = trainer.mine(held)
            self._finish_round("Refit on all images", added, mined=rounds > 0, validate=False)
        self.hardest_negatives, self.worst_positives = (
            trainer.learners[-1].worst(y, self.data.images, _EXAMPLES) for y in (-1, +1)
        )
        if held:
            for learner in trainer.learners:
                learner.pool.clear()
            trainer.fit_corrections(self.data.images)
        return self._save(finished=True)

    def _introduce(self) -> None:
        self._log(str(self.plan))
        for message in self.data.skipped:
            self._log(message)
        counts = {name: count for name, count in self.data.counts().items() if count}
        counts["held_out_images"] = len(self._held.images)
        listed = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())
        self._log(f"Data: {listed}")
        if (
            not self.data.of_crops
            and (short := (self.data.heights < self.plan.min_height)).mean() > 0.1
        ):
            self._log(
                f"{short.mean():.0%} of the objects are shorter than that: try a smaller --window"
            )
        if self._settings.features == "rich" and len(self.plan.stages) == 1:
            self._log(
                "The crops leave no room for a second stage. A margin of a third of the object's "
                "height on every side would give a faster and more accurate model"
            )
        if (share := self._quotas.positive_share) < 1:
            self._log(f"--memory has room for only {share:.0%} of the positives")

    def _choose_c(self) -> None:
        chosen = self._trainer.choose_c()
        how = "by cross-validation" if chosen else "since there are too few images to choose it"
        self._log(f"C = {self._trainer.learners[-1].c:g}, {how}")

    def _finish_round(self, name: str, added: list[int], *, mined: bool, validate: bool) -> None:
        self.rounds.append(Round(name, mined, self._trainer.fit(added)))
        model = self._save(finished=False)
        if validate:
            self.rounds[-1] = replace(self.rounds[-1], held_out=self._held.curve(model))
        self._log(str(self.rounds[-1]))

    def _advise(self) -> None:
        if not any(is_photo(image, self.plan) for image in self.data.images):
            self._log(
                "The negatives are small crops, so held-out figures are per crop. Photos will "
                "give many more false positives: raise --threshold, or add such photos to --neg"
            )
        elif self.rounds[-1].fits[-1].negatives < _FEW_NEGATIVES:
            self._log(
                "There is little background to learn from: add photos without the object as --neg"
            )
        if self._trainer.learners[-1].rejects_most_positives:
            self._log("Most objects score under 0 even in training: try a larger --c or --window")

    def _conclude(self, curve: Curve | None) -> None:
        """Settle the threshold, and say how good the model is on images that it has not seen."""
        reason = "as given"
        if self._settings.threshold is None:
            threshold, reason = self._held.threshold(curve)
            self._threshold = round(threshold, 3)
        if curve is not None:
            self._quality = quality = {
                "images": len(self._held.images),
                "objects": curve.objects,
                "log_average_miss_rate": round(curve.log_average_miss_rate, 4),
                "average_precision": round(curve.average_precision, 4),
                "precision": round(curve.precision_at(self._threshold), 4),
                "recall": round(curve.recall_at(self._threshold), 4),
            }
            line = (
                "Held out: log-average miss rate {log_average_miss_rate:.1%}, average precision "
                "{average_precision:.1%}, precision {precision:.1%}, recall {recall:.1%}"
            ).format(**quality)
            missed = self._held.window_miss_rate(self._trainer.model(self.data.label))
            if missed is not None:
                quality["miss_rate_at_1e-4_fppw"] = round(missed, 4)
                line += f"; {missed:.1%} missed at 1e-4 false positives per window"
            self._log(line)
        self._log(f"Threshold {self._threshold:g}, {reason}")

    def _save(self, *, finished: bool) -> Model:
        settings = asdict(self._settings)
        training = {
            "finished": finished,
            "seed": settings.pop("seed"),
            "settings": settings | {"window": settings["window"] and list(settings["window"])},
            "data": self.data.counts(),
            "last_fit": [fit.facts() for fit in self.rounds[-1].fits],
            "held_out": self._quality,
        }
        model = self._trainer.model(self.data.label)
        model = replace(model, threshold=self._threshold, training=training)
        if self._out:
            model.save(self._out)
        return model
