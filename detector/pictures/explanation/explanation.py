"""What there is to say about one photo: its detections, or one box in it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.base.boxes import with_aspect
from detector.base.errors import OptionError
from detector.base.wording import counted
from detector.pictures.explanation.misses import Reason, Verdict, find_remedy, judge
from detector.pictures.explanation.scan import Evidence, Scan

_log = logging.getLogger(__name__)

MOST_DETECTIONS = 12  # that get a card in one figure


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
        remedy = find_remedy(scan, target, verdict)
        summary.append(remedy.advice if remedy else "No option was found that changes this.")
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
