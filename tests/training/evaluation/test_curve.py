import numpy as np
import pytest

from detector.training.evaluation.curve import Curve
from detector.training.evaluation.per_window import WindowCurve


def curve(scores, hits, images=10, objects=4):
    return Curve(np.array(scores, float), np.array(hits, bool), images, objects)


def test_figures_worked_by_hand():
    ranked = curve([5, 4, 3, 2, 1], [1, 0, 1, 1, 0])
    # The one false positive in ten images is allowed from the fifth reference rate on.
    assert ranked.log_average_miss_rate == pytest.approx((0.75**4 * 0.25**5) ** (1 / 9))
    assert ranked.average_precision == pytest.approx((1 + 0.75 + 0.75) / 4)
    assert (ranked.precision_at(3), ranked.recall_at(3)) == (2 / 3, 0.5)
    assert ranked.best_f1_threshold == 1.5


def test_the_order_of_equal_scores_does_not_matter():
    for hits in ([1, 0], [0, 1]):
        tied = curve([1, 1], hits, objects=1)
        assert (tied.average_precision, tied.best_f1_threshold) == (0.5, 1)


def test_nothing_found_and_everything_found():
    nothing, everything = curve([], []), curve([1], [1], objects=1)
    assert (nothing.log_average_miss_rate, nothing.average_precision) == (1, 0)
    assert (nothing.precision_at(0), nothing.best_f1_threshold) == (0, None)
    assert everything.log_average_miss_rate == pytest.approx(0, abs=1e-9)
    assert everything.average_precision == 1


@pytest.mark.parametrize("seed", range(5))
def test_the_window_curve_equals_trying_every_threshold(seed):
    rng = np.random.default_rng(seed)
    positives = np.append(rng.normal(2, 1, 40).round(1), -np.inf)
    negatives = np.append(rng.normal(0, 1, 999).round(1), -np.inf)
    windows = WindowCurve(positives, np.split(negatives, [0, 300]), 0.5)
    assert windows.negative_windows == 1000
    assert windows.miss_rates[windows.at_threshold] == np.mean(positives < 0.5)
    assert windows.false_positives_per_window[windows.at_threshold] == np.mean(negatives >= 0.5)
    for rate in (0, 0.01, 0.1, 1):
        allowed = [t for t in np.arange(-6.05, 9, 0.1) if np.mean(negatives >= t) <= rate]
        assert windows.miss_rate_at(rate) == np.mean(positives < min(allowed))
