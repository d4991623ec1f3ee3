"""Decide which detections are right, by the Caltech protocol (Dollár et al., 2012)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from detector.boxes import areas, centres, intersections, ious, sizes, with_aspect
from detector.detections import Detections
from detector.evaluation.curve import Curve, best_from_here_on
from detector.labels.labelled import LabelledImage

MIN_OVERLAP = 0.5
_HEIGHT_SLACK = 1.25
"""The protocol's expanded filtering: a box a little too short may still find a label."""
_COCO_DETECTIONS_PER_IMAGE = 100
_COCO_RECALLS = np.linspace(0, 1, 101)
_PAIRS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class ImageMatch:
    judged: Detections
    """Those that are right or wrong, best first."""
    hits: np.ndarray
    """Whether each is right."""
    labels: np.ndarray
    """Those that count."""
    taken: np.ndarray
    """Whether each was found."""
    regions: np.ndarray
    """What is ignored."""


def match(
    found: Sequence[Detections],
    images: Sequence[LabelledImage],
    *,
    aspect: float | None = None,
    ignore_below: float = 0,
) -> Curve:
    """Score each image's detections against its labels.

    Labels shorter than `ignore_below` become ignored regions, and detections well below it are
    dropped. With `aspect`, detections and the labels that count take that ratio of width to height.
    """
    scores, hits = [np.empty(0)], [np.empty(0, bool)]
    objects = ignored = 0
    for detections, image in zip(found, images, strict=True):
        result = match_image(detections, image, aspect, ignore_below)
        scores.append(result.judged.scores)
        hits.append(result.hits)
        objects += len(result.labels)
        ignored += len(result.regions)
    all_scores, all_hits = np.concatenate(scores), np.concatenate(hits)
    order = np.argsort(-all_scores, kind="stable")
    return Curve(all_scores[order], all_hits[order], len(images), objects, ignored)


def match_image(
    detections: Detections, image: LabelledImage, aspect: float | None, ignore_below: float
) -> ImageMatch:
    """What `match` does for one image. The boxes in the result keep their own widths."""
    short = sizes(image.boxes)[:, 1] < ignore_below
    labels, regions = image.boxes[~short], np.vstack([image.ignored, image.boxes[short]])
    ranked = _best_first(detections)
    ranked = ranked[sizes(ranked.boxes)[:, 1] >= ignore_below / _HEIGHT_SLACK]
    boxes, targets = ranked.boxes.astype(np.float64), labels
    if aspect is not None:
        boxes, targets = with_aspect(boxes, aspect), with_aspect(labels, aspect)
    right, taken = _claim_labels(boxes, targets)
    shared = _largest(intersections, boxes, regions)
    judged = right | ~((shared > 0) & (shared >= MIN_OVERLAP * areas(boxes)))
    return ImageMatch(ranked[judged], right[judged], labels, taken, regions)


def coco_ap50(found: Sequence[Detections], images: Sequence[LabelledImage]) -> float:
    """COCO's average precision at IoU 0.5, on unaltered boxes, with ignored regions as crowds."""
    # COCO ranks equal scores by image id.
    ids = [(isinstance(image.image_id, str), image.image_id) for image in images]
    order = sorted(range(len(images)), key=ids.__getitem__)
    curve = match(
        [_best_first(found[index])[:_COCO_DETECTIONS_PER_IMAGE] for index in order],
        [images[index] for index in order],
    )
    right = np.cumsum(curve.hits)
    precisions = best_from_here_on(right / np.arange(1, len(right) + 1))
    reached = np.searchsorted(right / max(curve.objects, 1), _COCO_RECALLS)
    return float(np.append(precisions, 0)[reached].mean())


def _best_first(detections: Detections) -> Detections:
    return detections[np.argsort(-detections.scores, kind="stable")]


def _claim_labels(boxes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In turn, each box takes the free label that it overlaps most. Says which of both did."""
    right, taken = np.zeros(len(boxes), bool), np.zeros(len(labels), bool)
    hopeful = np.flatnonzero(_largest(ious, boxes, labels) >= MIN_OVERLAP)
    if not len(hopeful):
        return right, taken
    # At an overlap of a half, the label's centre lies in the box. So a strip of labels will do.
    middles = centres(labels)
    axis = _longer_axis(middles)
    order = np.argsort(middles[:, axis])
    edges = boxes[hopeful][:, [axis, axis + 2]] + [-1e-3, 1e-3]
    strips = np.searchsorted(middles[order, axis], edges).tolist()
    for index, (start, stop) in zip(hopeful, strips, strict=True):
        near = order[start:stop]
        free = near[~taken[near]]
        overlaps = ious(boxes[index, None], labels[free])[0]
        if (best := overlaps.max(initial=0)) >= MIN_OVERLAP:
            right[index] = taken[free[overlaps == best].max()] = True  # the last label wins a tie
    return right, taken


def _largest(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray], boxes: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Each box's largest overlap with the others. Crowded images are halved, as in a k-d tree."""
    if len(boxes) * len(others) <= _PAIRS_AT_ONCE or len(boxes) == 1:
        return measure(boxes, others).max(axis=1, initial=0)
    middles, largest = centres(boxes), np.empty(len(boxes))
    for half in np.array_split(np.argsort(middles[:, _longer_axis(middles)]), 2):
        low, high = boxes[half, :2].min(axis=0), boxes[half, 2:].max(axis=0)
        near = ((others[:, :2] < high) & (others[:, 2:] > low)).all(axis=1)
        largest[half] = _largest(measure, boxes[half], others[near])
    return largest


def _longer_axis(points: np.ndarray) -> int:
    return int(points.std(axis=0).argmax())
