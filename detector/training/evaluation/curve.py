"""The figures that follow from detections ranked by score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.base.wording import counted

REFERENCE_RATES = np.logspace(-2, 0, 9).round(15)  # so that 0.1 is exactly that
"""The false positives per image at which the Caltech protocol reads the miss rate."""
FEW_OBJECTS = 30  # figures that rest on fewer objects get a caution
CROPS_CAUTION = (
    "these figures are from centred crops. Whole photos will be harder, with objects of every "
    "size, in groups and partly hidden: measure on labelled ones with pedhog evaluate --data"
)


@dataclass(frozen=True, eq=False)
class Curve:
    """A detector's results on a set. Each array property has one value for each threshold."""

    scores: np.ndarray
    """Of the detections that are right or wrong, best first."""
    hits: np.ndarray
    """Whether each is right."""
    images: int
    objects: int
    ignored: int = 0

    @cached_property
    def _accepted(self) -> np.ndarray:
        """How many detections each threshold accepts. None can part two equal scores."""
        return np.flatnonzero(np.diff(self.scores, append=-np.inf)) + 1

    @cached_property
    def _found(self) -> np.ndarray:
        return np.cumsum(self.hits)[self._accepted - 1]

    @property
    def recalls(self) -> np.ndarray:
        return self._found / max(self.objects, 1)

    @property
    def precisions(self) -> np.ndarray:
        return self._found / self._accepted

    @property
    def miss_rates(self) -> np.ndarray:
        return 1 - self.recalls

    @property
    def false_positives_per_image(self) -> np.ndarray:
        return (self._accepted - self._found) / max(self.images, 1)

    @property
    def log_average_miss_rate(self) -> float:
        """The geometric mean of the lowest miss rate within each reference rate."""
        reached = np.searchsorted(self.false_positives_per_image, REFERENCE_RATES, side="right")
        miss_rates = np.append(1.0, self.miss_rates)[reached]
        return float(np.exp(np.log(miss_rates.clip(1e-10)).mean()))

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve, made monotonic, as in PASCAL VOC 2010."""
        newly_found = np.diff(self._found, prepend=0)
        return float(newly_found @ best_from_here_on(self.precisions)) / max(self.objects, 1)

    def precision_at(self, threshold: float) -> float:
        """The share of accepted detections that are right; 0 if none is accepted."""
        hits = self.hits[self.scores >= threshold]
        return int(hits.sum()) / max(len(hits), 1)

    def recall_at(self, threshold: float) -> float:
        return int(self.hits[self.scores >= threshold].sum()) / max(self.objects, 1)

    @property
    def best_f1_threshold(self) -> float | None:
        """Halfway from the last score that the best F1 accepts to the next; None without a hit."""
        if not self.hits.any():
            return None
        count = self._accepted[np.argmax(self._found / (self._accepted + self.objects))]
        return float(self.scores[count - 1 : count + 1].mean())


def best_from_here_on(precisions: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(precisions[::-1])[::-1]


def few_objects_caution(objects: int) -> str | None:
    """What to say beside figures that rest on this many objects, if they are too few."""
    if not 0 < objects < FEW_OBJECTS:
        return None
    return (
        f"these figures are rough: they rest on only {counted(objects, 'object')}, "
        f"so one miss more or less moves recall by {100 / objects:.0f} points"
    )
