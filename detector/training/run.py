"""`pedhog train`: from the options to a model file and its report."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from detector.base.boxes import Detections
from detector.base.errors import OptionError
from detector.base.files.atomic import check_writable, protect_inputs
from detector.base.options import with_keywords
from detector.base.runtime.progress import Progress, logging_to
from detector.base.runtime.workers import open_workers
from detector.detection.detector import as_model
from detector.detection.model import Model
from detector.detection.model.archive import check_model_path
from detector.detection.model.geometry import Geometry
from detector.training import messages
from detector.training.dataset import Dataset, Runner
from detector.training.evaluation.seen import fingerprint, recorded
from detector.training.fixed_camera import cut_patches, find_camera, for_scanning
from detector.training.kernel_trainer import KernelTrainer
from detector.training.loading import load_dataset
from detector.training.options import TrainingOptions
from detector.training.plan import make_plan
from detector.training.screening import screen_labels
from detector.training.surrounding import surrounded, with_mosaics
from detector.training.trainer import Trainer
from detector.training.validation import HeldOut, better_round, figures, held_out_images

logger = logging.getLogger(__name__)


@with_keywords()
def train(
    *,
    options: TrainingOptions,
    progress: Progress | None = None,
    log: Callable[[str], None] | None = None,
) -> Model:
    """Train on crops (`pos`), on one or several sets of labelled images (`data`), or on both.

    The keywords are the options of `pedhog train`. `log` is called with each line that the command
    would print. `out`, if given, is rewritten after every round.
    """
    if not (options.data or (options.pos and options.neg)):
        raise OptionError("give --data, or both --pos and --neg")
    if not options.pos:
        options.refuse_with("--data alone", "object_fill", "object_aspect")
    if not options.data:
        options.refuse_with("--pos alone", "split", "set_aside", "images")
    start = None if options.init is None else as_model(options.init)
    if start and (conflict := options.conflict_with_init(start.object_aspect)):
        raise OptionError(conflict)
    check_outputs(options.out, options.report, [*options.data, options.init])
    with (
        logging_to(log),
        open_workers(options.threads, options.scheduler) as workers,
        TemporaryDirectory(prefix="pedhog-") as scratch,
    ):
        runner = Runner(workers, progress)
        data = load_dataset(options, start, runner)
        return _train(data, options, start, runner, Path(scratch))


def _train(
    data: Dataset, options: TrainingOptions, start: Model | None, runner: Runner, scratch: Path
) -> Model:
    # 1. Plan the stages, and hold a fifth of the images out, with their labels as given.
    camera = find_camera(data, options, start)
    if start and start.geometry and not camera:
        logger.warning("The new model is for any camera, though that of --init was for one")
        start = replace(start, geometry=None)
    plan = make_plan(data, options, start)
    if not camera:
        data, plan = surrounded(with_mosaics(data, plan), plan, options)
    held_out = HeldOut(held_out_images(data, options.seed), plan, runner)

    # 2. Ignore the labels that would do harm. A kernel stage can use those that are set aside.
    learned = screened = screen_labels(data, plan, options, start, runner)
    if camera:  # the rounds learn from upright patches, and are measured on whole frames
        learned, plan = cut_patches(screened, camera, options, start, scratch)
    trainer = Trainer(learned, plan, options, runner, held_out.groups)
    kernel = KernelTrainer(trainer, screened if start else data, held_out)
    file = _ModelFile(screened, kernel, start, camera)
    messages.introduce(trainer, screened, held_out, camera)

    # 3. Fit the linear stages, round by round.
    history = trainer.history
    if held_out.images and start:
        before = replace(start, object_height=held_out.plan.min_height)
        history.start = held_out.curve(held_out.detect(before))
    found = _fit_rounds(trainer, held_out, file)

    # 4. Try a kernel stage. Then choose the threshold, and measure the model at it.
    found = kernel.choose(found)
    reason = "that of the starting model" if options.threshold is None else "as given"
    if options.threshold is None and not start:
        threshold, reason = held_out.threshold(found)
        file.threshold = round(threshold, 3)
    if held_out.images:
        history.missed, history.false_positives = held_out.mistakes(found, file.threshold)
        old = figures(history.start, start.threshold) if start and history.start else None
        file.record["held_out"] = held_out.quality(found, kernel.model, file.threshold, old)
        messages.conclude(file.record["held_out"])
    if history.start:
        messages.advise(history, messages.advice_on_tuning(history.start, held_out.curve(found)))
    logger.info("Threshold %g, %s", file.threshold, reason)

    # 5. Learn the held-out images too.
    if refit := trainer.finish():
        logger.info("%s", refit)
    kernel.refit()
    model = file.save(finished=True)
    if options.report:
        from detector.training.reports.training import write_report

        write_report(options.report, model, data.skipped, history)
    return model


def _fit_rounds(trainer: Trainer, held_out: HeldOut, file: "_ModelFile") -> list[Detections]:
    """Save and measure each round. Returns the held-out detections of the one that is kept."""
    history = trainer.history
    for round_ in trainer.rounds():
        found = held_out.detect(file.save(finished=False))
        if held_out.images:
            curve, on_crops = held_out.curve(found), held_out.has_crops
            history.rounds[-1] = replace(round_, held_out=curve, on_crops=on_crops)
        logger.info("%s", history.rounds[-1])
        if (better := better_round(history.rounds)) is not None:
            messages.advise(history, [messages.MINING_HARMED.format(better)])
            trainer.go_back(better)
            return held_out.detect(file.save(finished=False))
    messages.advise(history, messages.advice_on_rounds(trainer))
    return found


class _ModelFile:
    """The model as last fitted, with its threshold and its training record."""

    def __init__(
        self, data: Dataset, kernel: KernelTrainer, start: Model | None, camera: Geometry | None
    ) -> None:
        self._kernel, self._start, self._camera = kernel, start, camera
        options, workers = kernel.trainer.options, kernel.trainer.runner.workers
        usual = start.threshold if start else 0.0
        self.threshold = usual if options.threshold is None else options.threshold
        files = workers.map(fingerprint, [path for image in data.images for path in image.files])
        self.record: dict[str, Any] = {
            "finished": False,
            "seed": options.seed,
            "settings": options.recorded(),
            "data": data.counts(),
            "last_fit": [],
            "held_out": None,
            "fingerprints": recorded(files, start),
        }

    def save(self, *, finished: bool) -> Model:
        model, trainer = self._kernel.model, self._kernel.trainer
        fits = [fit.facts() for fit in trainer.history.rounds[-1].fits]
        record = self.record | {"finished": finished, "last_fit": fits}
        if self._kernel.record:
            record["kernel_stage"] = self._kernel.record
        if start := self._start:
            record["fine_tuned"] = True
            model = replace(start, stages=model.stages, object_height=model.object_height)
        if self._camera:
            model = for_scanning(model, self._camera)
        model = replace(model, threshold=self.threshold, training=record)
        if trainer.options.out:
            model.save(trainer.options.out)
        return model


def check_outputs(out: str | Path | None, report: str | Path | None, inputs: list[Any]) -> None:
    """Fail now, rather than after long work, if the model or the report cannot be written."""
    if out is not None and report is not None and os.path.realpath(out) == os.path.realpath(report):
        raise OptionError("--out and --report must be different files")
    protect_inputs([out, report], inputs)
    if out is not None:
        check_model_path(out)
    if report is not None:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise OptionError(f"{report}: a report's name must end in .html")
        check_writable(report)
