"""What a training run tells its user: about the data, how good the model is, and what to try."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from detector.base import defaults
from detector.detection.model.geometry import Geometry
from detector.training.dataset import Dataset
from detector.training.evaluation.curve import Curve
from detector.training.plan import PERSON_ASPECT
from detector.training.reports.history import Example, History, cautions
from detector.training.trainer import Trainer
from detector.training.validation import HeldOut

_log = logging.getLogger(__name__)

_LISTED = 10  # examples that a message names
_MANY_SHAPES = 0.2  # the share of the labels that may have an odd shape without a message
_FEW_NEGATIVES = 100  # windows in the last fit, under which there is too little background
_FEW_PEOPLE = 1000  # labels, under which the bundled model is likely to be better
_GAIN = 0.005  # the change of average precision or of the miss rate that counts as one
_MUCH = 0.15  # the share of the miss rate that a last round must gain to suggest another
MINING_HARMED = (
    "Mining made the model worse on the held-out images, so training goes back to round {}. "
    "Look for objects without a label among the hardest negatives of --report"
)
_FIGURES = (
    "log-average miss rate {log_average_miss_rate:.1%}, average precision "
    "{average_precision:.1%}, precision {precision:.1%}, recall {recall:.1%}"
)


def introduce(trainer: Trainer, data: Dataset, held_out: HeldOut, camera: Geometry | None) -> None:
    """Say what will be learned from what, and note in the history what is odd about the labels."""
    history = trainer.history
    history.set_aside, history.unlabelled = data.set_aside, data.unlabelled
    history.suspects = data.suspects
    if len(trainer.data.misshapen) > _MANY_SHAPES * (len(data.heights) + len(data.set_aside)):
        history.misshapen = data.misshapen
    _log.info("%s", trainer.plan)
    if camera:
        _log.info("The images are frames of one fixed camera, and the model is for that one")
        _log.info("%s", camera.description())
    for message in data.skipped:
        _log.info("%s", message)
    counts = {name.replace("_", " "): count for name, count in data.counts().items() if count}
    counts["held out images"] = len(held_out.images)
    _log.info("Data: %s", ", ".join(f"{name} {count:,}" for name, count in counts.items()))
    if data.suspects is None:
        _log.info("The labels could not be judged, since there are too few images")
    elif not data.suspects:
        _log.info("No label looks wrong to a model that has not seen it")
    else:
        _list(
            f"A model that has not seen them takes {len(data.suspects):,} of the labels for "
            "background. Mend or remove those that are wrong",
            data.suspects,
        )
    if data.unlabelled:
        _list(
            f"The starting model is sure of an object at {len(data.unlabelled):,} places without a "
            "label. They are ignored, not learned as background",
            data.unlabelled,
        )
    advise(history, _advice_on_data(trainer))


def _list(message: str, examples: list[Example]) -> None:
    _log.info("%s; --report shows them all:", message)
    for example in examples[:_LISTED]:
        _log.info("  %s", example)


def conclude(quality: dict[str, Any]) -> None:
    """Say how good the model is on images that it has not seen."""
    where = "on centred crops, " if "centred_crops" in quality else ""
    if "start" in quality:
        _log.info("Held out, starting model: %s%s", where, _FIGURES.format(**quality["start"]))
    line = f"Held out: {where}{_FIGURES.format(**quality)}"
    if (missed := quality.get("miss_rate_at_1e-4_fppw")) is not None:
        line += f"; {missed:.1%} missed at 1e-4 false positives per window"
    _log.info("%s", line)
    for caution in cautions(quality):
        _log.info("Caution: %s", caution)


def advise(history: History, lines: Iterable[str]) -> None:
    for line in lines:
        history.advice.append(line)
        _log.info("%s", line)


def _advice_on_data(trainer: Trainer) -> Iterator[str]:
    data, plan, options = trainer.data, trainer.plan, trainer.options
    if data.estimated:
        yield (
            f"The crops have a margin. From their mean gradient, training takes {data.estimated}; "
            "give other values if the boxes come out too large or too small"
        )
    if any(image.mosaic for image in data.images):
        yield (
            "Negatives that are too small to scan are laid side by side. "
            "Whole photos without the object, added to --neg, give a better model"
        )
    if pasted := [image for image in data.images if image.surroundings]:
        yield (
            f"{len(pasted):,} of the images leave no room for the window around the object, "
            "so they get the surroundings of other photos"
        )
    if options.kernel and (pasted or not data.has_labelled_photos):
        yield (
            "A kernel stage learns what marks a crop or a seam, so it may do harm on whole photos "
            "whatever the held-out figures say. Compare with pedhog evaluate --linear"
        )
    if any(image.surroundings and image.surroundings.narrowing for image in pasted):
        yield (
            "The crops look stretched to 1:2, so each is narrowed by a random amount. "
            "If that is the object's true shape, give --object-aspect 0.5"
        )
    if misshapen := trainer.history.misshapen:
        worst = "".join(f"\n  {example}" for example in misshapen[:_LISTED])
        yield (
            f"The shapes vary too much for one window: {len(misshapen):,} of the objects are over "
            "1.5 times as wide or as narrow as most. Train a model for each view or pose, "
            f"or leave the odd ones out. The worst are:{worst}"
        )
    # A camera's patches are scaled to the person in their middle, and show far ones beside them.
    is_resized = data.has_crops or plan.is_on_patches
    if not is_resized and (short := (data.heights < plan.min_height)).mean() > 0.1:
        remedy = "" if plan.is_fine_tuning else ": try a smaller --window"
        yield f"{short.mean():.0%} of the objects are shorter than {plan.min_height:g} px{remedy}"
    if (
        not plan.is_fine_tuning
        and defaults.is_people(data.label)
        and len(data.heights) < _FEW_PEOPLE
        and not options.conflict_with_init(PERSON_ASPECT)
    ):
        yield (
            "So few people give a worse model than the bundled one. "
            f"To improve that one with these labels instead, add --init {defaults.MODEL}"
        )
    if (share := trainer.quotas.positive_share) < 1:
        yield f"--memory has room for only {share:.0%} of the positives"


def advice_on_rounds(trainer: Trainer) -> Iterator[str]:
    rounds = trainer.history.rounds
    rates = [each.held_out.log_average_miss_rate for each in rounds[-2:] if each.held_out]
    if len(rates) == 2 and rates[0] - rates[1] > max(_MUCH * rates[0], 0.02):
        yield f"The last round still gained much: try --rounds {trainer.options.rounds + 2}"
    if rounds[-1].fits[-1].negatives < _FEW_NEGATIVES:
        yield "There is little background to learn from: add photos without the object as --neg"
    if trainer.svms[-1].rejects_most_positives:
        window = "" if trainer.plan.is_fine_tuning else " or --window"
        yield f"Most objects score under 0 even in training: try a larger --c{window}"


def advice_on_tuning(before: Curve, after: Curve) -> Iterator[str]:
    gains = (
        after.average_precision - before.average_precision,
        before.log_average_miss_rate - after.log_average_miss_rate,
    )
    if max(gains) < _GAIN or min(gains) < -_GAIN:
        yield (
            "Fine-tuning shows no clear gain on the held-out images. Keep using the starting "
            "model, unless this one does better on other labelled images in pedhog evaluate"
        )
