"""The options that find a missed object. Each suggestion has been run."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from detector.base.errors import PedhogError
from detector.pictures.explanation.misses import Options, Outcome, Verdict, judge
from detector.pictures.explanation.scan import Scan

_MOST_SCANS = 10


@dataclass(frozen=True)
class Remedy:
    options: Options
    verdict: Verdict
    """With these options."""
    boxes: int
    """How many detections the photo then has in all."""

    @property
    def flags(self) -> str:
        flags = (f"--{key.replace('_', '-')} {value}" for key, value in self.options.items())
        return " ".join(flag.removesuffix(" True") for flag in flags)


def find_remedy(scan: Scan, target: np.ndarray, verdict: Verdict) -> Remedy | None:
    """Remove one obstacle after another, trying the fewest changes first.

    If nothing finds the object, this is the first change that gets it to another obstacle.
    """
    waiting = deque(verdict.changes)
    tried: list[Options] = []
    partial = None
    while waiting and len(tried) < _MOST_SCANS:
        if (options := waiting.popleft()) in tried:
            continue
        tried.append(options)
        trial = replace(scan, **options)
        try:
            then = judge(trial, target)
        except PedhogError:  # the heights contradict each other, or enlarge beyond the limit
            continue
        remedy = Remedy(options, then, len(trial.detections))
        if then.outcome is Outcome.FOUND:
            return remedy
        if then.outcome is not verdict.outcome:
            partial = partial or remedy
        waiting.extend(options | change for change in then.changes)
    return partial
