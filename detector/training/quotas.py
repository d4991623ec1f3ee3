"""How many windows to take: more from each image where there are few, and all within memory."""

import math
from dataclasses import dataclass

from detector.base.errors import OptionError
from detector.training.dataset import Dataset
from detector.training.options import Settings
from detector.training.plan import Plan

_POSITIVES, _RANDOM_NEGATIVES, _HARD_NEGATIVES = 4800, 6000, 18000  # what to aim at, in all
_FEWEST_ROWS = 200
_FROM_ONE_IMAGE = 8 * 2**20  # bytes: several images are in flight, outside the pool


@dataclass(frozen=True)
class Quotas:
    rows: int
    """What each stage's pool holds."""
    copies: int
    """Of each positive: the centred one, and jittered ones."""
    positive_share: float
    """Below 1 only where the positives would fill over half of the pool."""
    varied: int
    """Further copies of each positive, which are reshaped, cut or without colour."""
    random: int
    hard: int
    """Negatives from one image; hard ones are per round."""


def set_quotas(data: Dataset, plan: Plan, settings: Settings) -> Quotas:
    row_bytes = 4 * sum(stage.window.length for stage in plan.stages)
    rows = settings.memory // row_bytes
    if rows < _FEWEST_ROWS:
        least = math.ceil(_FEWEST_ROWS * row_bytes / 2**20)
        raise OptionError(f"--memory is too small for this window: give at least {least}M")
    objects = max(data.examples(settings.mirror), 1)
    images = max(sum(not image.is_crop for image in data.images), 1)
    copies = _between(plan.effort * _POSITIVES / objects, 2, 12) if plan.stages[-1].jitter else 1
    copies = _between(rows // 2 // objects, 1, copies)
    most = max(_FROM_ONE_IMAGE // row_bytes, 10)
    return Quotas(
        rows,
        copies,
        positive_share=min(rows / 2 / objects, 1),
        varied=_between(rows // 2 // objects - copies, 0, copies - 1) if plan.is_varied else 0,
        random=_between(plan.effort * _RANDOM_NEGATIVES / images, 2, min(most, 100)),
        hard=_between(plan.effort * _HARD_NEGATIVES / images, 10, min(most, 200)),
    )


def _between(value: float, low: int, high: int) -> int:
    return min(max(round(value), low), high)
