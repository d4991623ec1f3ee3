"""What there is to say about one photo: its detections, or why one object was missed.

Each option that it suggests has been run.
"""

import logging
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from detector.base.boxes import ious, sizes, with_aspect
from detector.base.defaults import PresetName
from detector.base.errors import OptionError, PedhogError
from detector.base.wording import counted
from detector.detection.scanning.candidates import Candidates, merge, winners
from detector.pictures.explanation.scan import Evidence, Scan

_log = logging.getLogger(__name__)

_MATCH_IOU = 0.5  # from this on a box lies on the object
_MAX_ZOOM = 4  # the greatest enlargement that is suggested: beyond it there is no detail to find
_MOST_SCANS = 10  # that are run to find a remedy
MOST_DETECTIONS = 12  # that get a card in one figure

Changes = dict[str, Any]
"""Other values for some of the options."""


class Reason(StrEnum):
    FOUND = "Found"
    TOO_SMALL = "Too small for the scan"
    TOO_TALL = "Too tall for the scan"
    OUT_OF_REACH = "Out of the scan's reach"
    REJECTED = "Rejected by the first stage"
    UNDER_THRESHOLD = "Under the threshold"
    SUPPRESSED = "Suppressed by a neighbour"


@dataclass(frozen=True, eq=False)
class Verdict:
    reason: Reason
    detail: str
    changes: tuple[Changes, ...] = ()
    """Each might remove this obstacle. None has been tried."""
    window: Candidates | None = None
    """The best window on the object, in the last stage that saw it."""


def matches(scan: Scan, boxes: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Which boxes lie on the target. As in evaluation, widths follow from heights."""
    both = (with_aspect(part, scan.model.object_aspect) for part in (boxes, target[None]))
    return ious(*both)[:, 0] >= _MATCH_IOU


def judge(scan: Scan, target: np.ndarray) -> Verdict:
    """Follow the object through the scan, up to the first step that loses it."""
    if len(hits := np.flatnonzero(matches(scan, scan.detections.boxes, target))):
        detail = f"it is detection {hits[0] + 1}, with score {scan.detections.scores[hits[0]]:.2f}"
        return Verdict(Reason.FOUND, detail, window=scan.detections[hits[:1]])
    if verdict := _outside_heights(scan, sizes(target)[1]):
        return verdict
    if len(on_target := np.flatnonzero(matches(scan, scan.seen[-1].boxes, target))):
        best = scan.seen[-1][on_target[:1]]
        if best.scores[0] >= scan.detector.threshold:
            return _suppressed(scan, target, on_target[0])
        return _under_threshold(scan, target, best)
    slid = (tile.candidates() for tile in scan.slide())
    on_it = Candidates.join(each[matches(scan, each.windows, target)] for each in slid)
    best = on_it.best_first()[:1]
    if not len(best):
        return Verdict(Reason.OUT_OF_REACH, "too much of it lies outside the image")
    return _rejected(scan, best) if len(scan.seen) > 1 else _under_threshold(scan, target, best)


def _outside_heights(scan: Scan, height: float) -> Verdict | None:
    lowest, highest = scan.cascade.min_height, scan.cascade.max_height
    if height < lowest:
        detail = f"it is {height:.0f} px tall, and the scan starts at {lowest:g} px"
        if height * _MAX_ZOOM < scan.model.object_height:
            return Verdict(Reason.TOO_SMALL, detail)
        return Verdict(Reason.TOO_SMALL, detail, ({"min_height": max(int(0.9 * height), 1)},))
    if height > highest:
        detail = f"it is {height:.0f} px tall, and the scan ends at {highest:g} px"
        return Verdict(Reason.TOO_TALL, detail, ({"max_height": math.ceil(1.2 * height)},))
    return None


def _rejected(scan: Scan, best: Candidates) -> Verdict:
    score, gate = best.scores[0], scan.cascade.preset.gate
    detail = f"its best window scores {score:.2f} there, " + (
        f"and needs {gate:g} to be looked at again"
        if score < gate
        else "but what was passed on to the second stage ended up beside it"
    )
    return Verdict(Reason.REJECTED, detail, _finer_presets(scan), best)


def _under_threshold(scan: Scan, target: np.ndarray, best: Candidates) -> Verdict:
    score, threshold = best.scores[0], scan.detector.threshold
    detail = f"its best window scores {score:.2f}, and the threshold is {threshold:g}"
    lower = _threshold_for_survivor(scan, target) or (_threshold_for(score),)
    changes = lower + _finer_presets(scan)
    if scan.model.stages[-1].kernel and (added := scan.evidence(best).added) < 0:
        detail += f"; the kernel stage took away {-added:.2f}"
        if score - added >= threshold:
            changes = ({"linear": True}, *changes)
    return Verdict(Reason.UNDER_THRESHOLD, detail, changes, best)


def _suppressed(scan: Scan, target: np.ndarray, index: int) -> Verdict:
    ranked = scan.seen[-1]
    winner = winners(ranked, scan.cascade.preset)[index]
    corners = ",".join(f"{edge:.0f}" for edge in ranked.boxes[winner])
    detail = f"its best window scores {ranked.scores[index]:.2f}, but " + (
        f"overlaps one at {corners} that scores {ranked.scores[winner]:.2f}"
        if winner != index
        else "its box was averaged with those beside it and moved off"
    )
    # Suppression has no setting, but a neighbour of another size can be kept out of the scan.
    own, other = sizes(target)[1], sizes(ranked.boxes[winner])[1]
    limit = {"max_height": math.ceil(own)} if other > own else {"min_height": math.floor(own)}
    changes = (*_threshold_for_survivor(scan, target), limit, *_finer_presets(scan))
    return Verdict(Reason.SUPPRESSED, detail, changes, ranked[index : index + 1])


def _threshold_for_survivor(scan: Scan, target: np.ndarray) -> tuple[Changes, ...]:
    """The threshold that admits the best box on the target that no neighbour suppresses."""
    kept = merge(scan.seen[-1], scan.cascade.preset)
    return tuple(map(_threshold_for, kept.scores[matches(scan, kept.boxes, target)][:1]))


def _threshold_for(score: float) -> Changes:
    return {"threshold": math.floor(score * 100) / 100}


def _finer_presets(scan: Scan) -> tuple[Changes, ...]:
    names = [name.value for name in PresetName]
    return tuple({"preset": name} for name in names[names.index(scan.options.preset) + 1 :])


def find_remedy(scan: Scan, target: np.ndarray, verdict: Verdict) -> str:
    """Remove one obstacle after another, trying the fewest changes first, and say what helped.

    If nothing finds the object, that is the first change that gets it to another obstacle.
    """
    waiting = deque(verdict.changes)
    tried: list[Changes] = []
    partial = None
    while waiting and len(tried) < _MOST_SCANS:
        if (options := waiting.popleft()) in tried:
            continue
        tried.append(options)
        changed = scan.options.model_copy(update={"model": scan.model, **options})
        try:
            trial = Scan(scan.image, changed)
            then = judge(trial, target)
        except PedhogError:  # the heights contradict each other, or enlarge beyond the limit
            continue
        given = (f"--{key.replace('_', '-')} {value}" for key, value in options.items())
        flags = " ".join(flag.removesuffix(" True") for flag in given)
        if then.reason is Reason.FOUND:
            boxes = counted(len(trial.detections), "detection")
            return f"{flags} finds it. The photo then has {boxes}."
        if then.reason is not verdict.reason and not partial:
            obstacle = then.reason.lower()
            partial = f"{flags} changes this, but it is then {obstacle}. Nothing tried finds it."
        waiting.extend(options | change for change in then.changes)
    return partial or "No option was found that changes this."


@dataclass(frozen=True, eq=False)
class Explanation:
    scan: Scan
    summary: list[str]
    """Sentences, the main one first."""
    windows: dict[str, Evidence]
    """By title."""
    target: np.ndarray | None = None


def explanation_of(scan: Scan, box: Sequence[float] | np.ndarray | None = None) -> Explanation:
    if scan.model.geometry:
        _log.warning("explain scans upright everywhere: it leaves out the model's geometry")
    return _detections(scan) if box is None else _target(scan, _checked(scan, box))


def _detections(scan: Scan) -> Explanation:
    count = len(scan.detections)
    found = counted(count, "detection") if count else "no detections"
    summary = [
        f"The photo has {found} at threshold {scan.detector.threshold:g}, "
        f"in a scan from {scan.cascade.min_height:g} px up."
    ]
    if count > MOST_DETECTIONS:
        summary.append(f"The best {MOST_DETECTIONS} are explained. Name any other with --box.")
    windows = {
        f"Detection {index + 1}": scan.evidence(scan.detections[index : index + 1])
        for index in range(min(count, MOST_DETECTIONS))
    }
    return Explanation(scan, summary, windows)


def _target(scan: Scan, target: np.ndarray) -> Explanation:
    verdict = judge(scan, target)
    summary = [f"{verdict.reason}: {verdict.detail}."]
    if verdict.reason is not Reason.FOUND:
        summary.append(find_remedy(scan, target, verdict))
    return Explanation(scan, summary, _windows_on(scan, target, verdict), target)


def _windows_on(scan: Scan, target: np.ndarray, verdict: Verdict) -> dict[str, Evidence]:
    if verdict.window is not None and verdict.reason is not Reason.REJECTED:
        return {"Its best window": scan.evidence(verdict.window)}
    box = with_aspect(target, scan.model.object_aspect)
    unscanned = {"Had it been scored": scan.evidence_around(box)}
    if verdict.window is None:
        return unscanned
    return {"In the first stage": scan.evidence(verdict.window, 0)} | unscanned


def _checked(scan: Scan, box: Sequence[float] | np.ndarray) -> np.ndarray:
    try:
        x0, y0, x1, y1 = target = np.array(box, float).reshape(4)
    except (TypeError, ValueError):
        raise OptionError(f"the box must be four numbers, X0,Y0,X1,Y1, not {box!r:.60}") from None
    height, width, _ = scan.pixels.shape
    name = f"the box {x0:g},{y0:g},{x1:g},{y1:g}"
    if not (x0 < x1 and y0 < y1):
        raise OptionError(f"{name} must give two corners, X0,Y0,X1,Y1, with X0 < X1 and Y0 < Y1")
    if x0 >= width or y0 >= height or min(x1, y1) <= 0 or abs(target).max() > 2 * (width + height):
        raise OptionError(f"{name} lies outside the image, which is {width}×{height}")
    if y1 - y0 < 1:
        raise OptionError(f"{name} is less than a pixel tall: give it in pixels, not in fractions")
    return target
