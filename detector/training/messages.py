"""What a training run tells its user about the data, and what to try next."""

import math
from collections.abc import Iterator

from detector.base import defaults
from detector.training.evaluation.curve import Curve
from detector.training.negatives import is_photo
from detector.training.options import Settings
from detector.training.plan import PERSON_ASPECT
from detector.training.schedule import Schedule

_FEW_NEGATIVES = 100
_FEW_PEOPLE = 1000
_NAMED = 5
_GAIN = 0.005  # in average precision or in the miss rate
_MUCH = 0.15  # of the miss rate


def advice_on_data(schedule: Schedule, settings: Settings) -> Iterator[str]:
    data, plan = schedule.data, schedule.plan
    if data.estimated:
        yield (
            f"The crops have a margin. From their mean gradient, training takes {data.estimated}; "
            "give other values if the boxes come out too large or too small"
        )
    if pasted := [image for image in data.images if image.surroundings]:
        yield (
            f"{len(pasted):,} of the images leave no room for the window around the object, "
            "so they get the surroundings of other photos"
        )
    if settings.kernel and (pasted or not data.has_labelled_photos):
        yield (
            "A kernel stage learns what marks a crop or a seam, so it may do harm on whole photos "
            "whatever the held-out figures say. Compare with pedhog evaluate --linear"
        )
    if any(image.surroundings and image.surroundings.narrowing for image in pasted):
        yield (
            "The crops look stretched to 1:2, so each is narrowed by a random amount. "
            "If that is the object's true shape, give --object-aspect 0.5"
        )
    if misshapen := schedule.history.misshapen:
        worst = "".join(f"\n  {example}" for example in misshapen[:_NAMED])
        yield (
            f"The shapes vary too much for one window: {len(misshapen):,} of the objects are over "
            "1.5 times as wide or as narrow as most. Train a model for each view or pose, "
            f"or leave the odd ones out. The worst are:{worst}"
        )
    # A camera's pieces are scaled to the person in their middle, and show far ones beside them.
    is_resized = data.has_crops or math.isfinite(plan.max_height)
    if not is_resized and (short := (data.heights < plan.min_height)).mean() > 0.1:
        remedy = "" if plan.is_fine_tuning else ": try a smaller --window"
        yield f"{short.mean():.0%} of the objects are shorter than {plan.min_height:g} px{remedy}"
    if (
        not plan.is_fine_tuning
        and defaults.is_people(data.label)
        and len(data.heights) < _FEW_PEOPLE
        and not settings.conflict_with_init(PERSON_ASPECT)
    ):
        yield (
            "So few people give a worse model than the bundled one. "
            f"To improve that one with these labels instead, add --init {defaults.MODEL}"
        )
    if (share := schedule.quotas.positive_share) < 1:
        yield f"--memory has room for only {share:.0%} of the positives"


def advice_on_rounds(schedule: Schedule, settings: Settings) -> Iterator[str]:
    rounds = schedule.history.rounds
    rates = [each.held_out.log_average_miss_rate for each in rounds[-2:] if each.held_out]
    if len(rates) == 2 and rates[0] - rates[1] > max(_MUCH * rates[0], 0.02):
        yield f"The last round still gained much: try --rounds {settings.rounds + 2}"
    if not any(is_photo(image, schedule.plan) for image in schedule.data.images):
        yield (
            "The negatives are small crops, so held-out figures are per crop. Photos will "
            "give many more false positives: add photos without the object to --neg"
        )
    elif rounds[-1].fits[-1].negatives < _FEW_NEGATIVES:
        yield "There is little background to learn from: add photos without the object as --neg"
    if schedule.trainer.learners[-1].rejects_most_positives:
        window = "" if schedule.plan.is_fine_tuning else " or --window"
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
