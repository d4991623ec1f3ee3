import re
from dataclasses import replace

import numpy as np
import pytest

from detector import Detector
from detector.base.boxes import ious
from detector.base.errors import OptionError
from detector.detection.scanning.presets import find_preset
from detector.pictures.explanation.explanation import Reason, explanation_of, find_remedy, judge
from tests.pictures.explanation.scenes import KINDS, ring, ring_model, scan_of, scene


def is_detected(model, image, box, **options):
    return (ious(Detector(model, **options).detect(image).boxes, box[None]) >= 0.5).any()


def check(model, image, box, reason, changed, **options):
    """The reason is given, and `detect` finds the ring with the options named but not without."""
    scan = scan_of(model, image, **options)
    verdict = judge(scan, box)
    flags, _ = find_remedy(scan, box, verdict).split(" finds it. The photo")
    remedy = {
        name.replace("-", "_"): value if name == "preset" else float(value)
        for name, value in re.findall(r"--(\S+) (\S+)", flags)
    }
    assert (verdict.reason, list(remedy)) == (reason, changed)
    assert not is_detected(model, image, box, **options)
    assert is_detected(model, image, box, **options | remedy)


@pytest.mark.parametrize("kind", KINDS)
class TestEveryKindOfModel:
    def test_found(self, kind):
        scan = scan_of(ring_model(kind), scene(ring(60, 100), broken=[ring(170, 100)]))
        explanation = explanation_of(scan, ring(172, 98))
        score = scan.detections.scores[1]
        assert explanation.summary == [f"Found: it is detection 2, with score {score:.2f}."]
        assert explanation.windows["Its best window"].score == pytest.approx(score, abs=1e-4)

    def test_too_small(self, kind):
        box = ring(90, 90, 36)
        check(ring_model(kind), scene(box), box, Reason.TOO_SMALL, ["min_height"])

    def test_too_tall(self, kind):
        box = ring(90, 100, 150)
        check(ring_model(kind), scene(box), box, Reason.TOO_TALL, ["max_height"], max_height=80)

    def test_under_the_threshold(self, kind):
        box = ring(90, 90, 80)
        image = scene(broken=[box])
        check(ring_model(kind), image, box, Reason.UNDER_THRESHOLD, ["threshold"], threshold=2)

    def test_two_obstacles(self, kind):
        box, changed = ring(90, 90, 36), ["min_height", "threshold"]
        check(ring_model(kind), scene(box), box, Reason.TOO_SMALL, changed, threshold=2)

    def test_suppressed(self, kind):
        box = ring(120, 100)
        image = scene(ring(120, 100, 128), broken=[box], gap=100)
        check(ring_model(kind), image, box, Reason.SUPPRESSED, ["max_height"])


def test_a_score_below_what_the_scan_keeps_is_still_under_the_threshold():
    (stage,) = (model := ring_model("dalal")).stages
    model, box = replace(model, stages=(replace(stage, bias=stage.bias - 4),)), ring(90, 90)
    check(model, scene(box), box, Reason.UNDER_THRESHOLD, ["threshold"])


def first_stage_peaking_at(score, image):
    model = ring_model("two stages")
    best = scan_of(model, image, "fast").seen[0].scores[0]
    return ring_model("two stages", first_best=1.5 - best + score)


def test_rejected_by_the_first_stage():
    box = ring(90, 90)
    image = scene(box)
    model = first_stage_peaking_at(find_preset("fast", 2).gate - 0.02, image)
    check(model, image, box, Reason.REJECTED, ["preset"], preset="fast")


def test_no_option_is_named_if_none_helps():
    box = ring(90, 90)
    image = scene(box)
    explanation = explanation_of(scan_of(first_stage_peaking_at(-5, image), image, "fast"), box)
    assert explanation.summary[0].startswith(
        "Rejected by the first stage: its best window scores -5.00"
    )
    assert explanation.summary[1] == "No option was found that changes this."
    first, second = explanation.windows.values()
    assert first.score == pytest.approx(-5, abs=1e-4) and second.score > 1


def test_an_option_that_only_leads_to_another_obstacle_is_said_to():
    box = ring(90, 90, 36)
    explanation = explanation_of(scan_of(ring_model("two stages", first_best=-5), scene(box)), box)
    assert "--min-height 32 changes this, but it is then rejected by" in explanation.summary[1]


@pytest.mark.parametrize(
    ("box", "reason"), [(ring(90, 225), Reason.OUT_OF_REACH), (ring(9, 9, 8), Reason.TOO_SMALL)]
)
def test_beyond_any_scan(box, reason):
    verdict = judge(scan_of(ring_model("dalal"), scene()), box)
    assert (verdict.reason, verdict.changes) == (reason, ())


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((1, 2, 3), "four numbers"),
        ((90, 50, 30, 80), "X0 < X1"),
        ((np.nan, 0, 9, 9), "X0 < X1"),
        ((300, 0, 340, 80), "outside the image, which is 240×200"),
        ((0, 0, 9, np.inf), "outside the image"),
        ((0.1, 0.1, 0.3, 0.8), "in pixels"),
    ],
)
def test_a_wrong_box(box, message):
    with pytest.raises(OptionError, match=message):
        explanation_of(scan_of(ring_model("dalal"), scene()), box)
