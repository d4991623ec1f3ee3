"""What `evaluate` returns. Rates are fractions from 0 to 1."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ImageEvaluation:
    """The figures on labelled images."""

    images: int
    objects: int
    """The labels that count."""
    ignored: int
    log_average_miss_rate: float
    average_precision: float
    coco_ap50: float
    threshold: float | None
    """At which `precision` and `recall` hold. None if every saved detection is accepted."""
    precision: float
    recall: float
    notes: tuple[str, ...]
    """What was left out, and anything else that a reader of the figures should know."""


@dataclass(frozen=True)
class WindowEvaluation:
    """The figures of the per-window test."""

    positives: int
    negative_windows: int
    miss_rate_at_1e_4_fppw: float
    threshold: float
    """At which `miss_rate` and `false_positives_per_window` hold."""
    miss_rate: float
    false_positives_per_window: float
    notes: tuple[str, ...]
