"""A schedule with images held out: the figures of each round, the threshold, and the model file."""

import logging
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from detector.base import defaults
from detector.base.detections import Detections
from detector.base.runtime.progress import Progress
from detector.base.runtime.workers import Threads, Workers
from detector.detection.model import Model, without_kernel
from detector.training.dataset import Dataset
from detector.training.evaluation.curve import Curve
from detector.training.evaluation.seen import fingerprint, recorded
from detector.training.fixed_camera import FixedCamera
from detector.training.last_look import LastLook
from detector.training.messages import advice_on_data, advice_on_rounds, advice_on_tuning
from detector.training.options import Settings
from detector.training.plan import make_plan
from detector.training.reports.history import Example, cautions
from detector.training.schedule import Schedule
from detector.training.screening import ignore_unlabelled, set_aside
from detector.training.surrounding import surrounded
from detector.training.upright import on_pieces
from detector.training.validation import HeldOut, split

logger = logging.getLogger(__name__)

_LISTED = 10
_MANY_SHAPES = 0.2  # of the labels
_FIGURES = (
    "log-average miss rate {log_average_miss_rate:.1%}, average precision "
    "{average_precision:.1%}, precision {precision:.1%}, recall {recall:.1%}"
)


class ValidatedRun:
    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        out: Path | None,
        workers: Workers,
        progress: Progress | None,
        start: Model | None,
        scratch: Path,
    ) -> None:
        """With `start`, the run fine-tunes that model. Its examples may lie in `scratch`."""
        self._camera = camera = _camera_of(data, settings, workers, start)
        if start and start.geometry and not camera:
            logger.warning("The new model is for any camera, though that of --init was for one")
            start = replace(start, geometry=None)
        self._settings, self._out, self._start = settings, out, start
        plan = make_plan(data, settings, start)
        if not camera:
            data, plan = surrounded(data, plan, settings)
        _, held = split(data, settings.seed)
        # Held-out quality is measured on the labels as given, whatever training then ignores.
        self._held = HeldOut(held, plan, workers, progress)
        unfit: list[Example] = []
        unlabelled: list[Example] = []
        with_unfit = data
        if settings.set_aside:
            data, unfit = set_aside(data, plan, settings, workers, progress)
        if start:
            data, unlabelled = ignore_unlabelled(data, plan, start, workers, progress)
        self._counts = data.counts()
        files = workers.map(fingerprint, [image.path for image in data.images])
        self._fingerprints = recorded(files, start)
        if camera:  # the rounds learn from upright pieces, and are measured on whole frames
            data, groups = camera.pieces(data, scratch), {frame.group for frame in held}
            held = [piece for piece in data.images if piece.group in groups]
            start, settings = start and without_kernel(start), replace(settings, kernel=False)
            plan = on_pieces(make_plan(data, settings, start), camera.shape[1])
        # A kernel learns whatever marks a crop or a seam, and held-out ones have the same marks.
        if (plan.seams or self._held.has_crops) and not start:
            settings = replace(settings, kernel=bool(settings.kernel))
        self._schedule = Schedule(data, plan, settings, workers, progress, held)
        self._last_look = LastLook(
            self._schedule, data if start else with_unfit, settings, self._held, start, progress
        )
        self.history = self._schedule.history
        self.history.set_aside, self.history.unlabelled = unfit, unlabelled
        if len(data.misshapen) > _MANY_SHAPES * (len(data.heights) + data.set_aside):
            self.history.misshapen = data.misshapen
        self._threshold = start.threshold if start else 0.0
        if settings.threshold is not None:
            self._threshold = settings.threshold
        self._quality: dict[str, Any] | None = None

    def run(self) -> Model:
        schedule, held, history = self._schedule, self._held, self.history
        self._introduce()
        self._advise(advice_on_data(schedule, self._settings))
        if held.images and self._start:
            start = replace(self._start, object_height=held.plan.min_height)
            history.start = held.curve(held.detect(start))
        found: list[Detections] = []
        for round_ in schedule.rounds():
            model = self._save(finished=False)
            if held.images:
                found = held.detect(model)
                history.rounds[-1] = replace(
                    round_, held_out=held.curve(found), on_crops=held.has_crops
                )
            logger.info("%s", history.rounds[-1])
        self._advise(advice_on_rounds(schedule, self._settings))
        found = self._last_look.choose(found)
        self._conclude(held.curve(found) if held.images else None, found)
        if refit := schedule.finish():
            logger.info("%s", refit)
        self._last_look.refit()
        return self._save(finished=True)

    def _introduce(self) -> None:
        data = self._schedule.data
        logger.info("%s", self._schedule.plan)
        if self._camera:
            logger.info("The images are frames of one fixed camera, and the model is for that one")
            logger.info("%s", self._camera.geometry.description())
        for message in data.skipped:
            logger.info("%s", message)
        counts = {name: count for name, count in self._counts.items() if count}
        counts["held_out_images"] = len(self._held.images)
        listed = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())
        logger.info("Data: %s", listed)
        if unlabelled := self.history.unlabelled:
            logger.info(
                "The starting model is sure of an object at %d places without a label. "
                "They are ignored, not learned as background; --report shows them all:",
                len(unlabelled),
            )
            for example in unlabelled[:_LISTED]:
                logger.info("  %s", example)

    def _advise(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.history.advice.append(line)
            logger.info("%s", line)

    def _conclude(self, curve: Curve | None, found: list[Detections]) -> None:
        """Settle the threshold, and say how good the model is on images that it has not seen."""
        reason = "as given"
        if self._start and self._settings.threshold is None:
            reason = "that of the starting model"
        elif self._settings.threshold is None:
            threshold, reason = self._held.threshold(curve, self._last_look.model)
            self._threshold = round(threshold, 3)
        if curve is not None:
            self._report(curve, found)
        logger.info("Threshold %g, %s", self._threshold, reason)

    def _report(self, curve: Curve, found: list[Detections]) -> None:
        held, history = self._held, self.history
        history.missed, history.false_positives = held.mistakes(found, self._threshold)
        counts = {"images": len(held.images), "objects": curve.objects}
        self._quality = quality = counts | _figures(curve, self._threshold)
        where = "on centred crops, " if held.has_crops else ""
        if self._start and history.start:
            quality["start"] = before = _figures(history.start, self._start.threshold)
            logger.info("Held out, starting model: %s%s", where, _FIGURES.format(**before))
        line = f"Held out: {where}{_FIGURES.format(**quality)}"
        if (missed := held.window_miss_rate(self._last_look.model)) is not None:
            quality["miss_rate_at_1e-4_fppw"] = round(missed, 4)
            line += f"; {missed:.1%} missed at 1e-4 false positives per window"
        logger.info("%s", line)
        if held.has_crops:
            quality["centred_crops"] = True
        for caution in cautions(quality):
            logger.info("Caution: %s", caution)
        if history.start:
            self._advise(advice_on_tuning(history.start, curve))

    def _save(self, *, finished: bool) -> Model:
        settings = asdict(self._settings)
        training = {
            "finished": finished,
            "seed": settings.pop("seed"),
            "settings": settings | {"window": settings["window"] and list(settings["window"])},
            "data": self._counts,
            "last_fit": [fit.facts() for fit in self.history.rounds[-1].fits],
            "held_out": self._quality,
            "fingerprints": self._fingerprints,
        }
        if self._last_look.record:
            training["kernel_stage"] = self._last_look.record
        model = self._last_look.model
        if self._start:
            training["fine_tuned"] = True
            model = replace(self._start, stages=model.stages, object_height=model.object_height)
        if self._camera:
            model = self._camera.scanning(model)
        model = replace(model, threshold=self._threshold, training=training)
        if self._out:
            model.save(self._out)
        return model


def _camera_of(
    data: Dataset, settings: Settings, workers: Workers, start: Model | None
) -> FixedCamera | None:
    """Some options ask for a model of whole photos, and a cluster cannot read the pieces."""
    is_shaped = settings.window or settings.kernel or settings.features != defaults.FEATURES
    return None if is_shaped or not isinstance(workers, Threads) else FixedCamera.of(data, start)


def _figures(curve: Curve, threshold: float) -> dict[str, Any]:
    return {
        "log_average_miss_rate": round(curve.log_average_miss_rate, 4),
        "average_precision": round(curve.average_precision, 4),
        "precision": round(curve.precision_at(threshold), 4),
        "recall": round(curve.recall_at(threshold), 4),
    }
