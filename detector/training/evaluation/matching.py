"""Decide which detections are right, by the Caltech protocol (Dollár et al., 2012)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.base.boxes import Detections, sizes, with_aspect
from detector.io.labels.labelled import LabelledImage
from detector.training.evaluation.curve import Curve, best_from_here_on
from detector.training.evaluation.overlaps import are_covered, claim

MIN_OVERLAP = 0.5  # the IoU with a label, or the share inside an ignored region, that a box needs
_HEIGHT_SLACK = 1.25
"""The protocol's expanded filtering: a box a little too short may still find a label."""
_COCO_DETECTIONS_PER_IMAGE = 100
_COCO_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class ImageMatch:
    judged: Detections
    """Those that are right or wrong, best first."""
    hits: np.ndarray
    """Whether each is right."""
    missed: np.ndarray
    """(n, 4): the labels that count, and that no detection took."""
    ignored: np.ndarray

    @property
    def false_positives(self) -> Detections:
        return self.judged[~self.hits]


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
        objects += len(result.missed) + int(result.hits.sum())
        ignored += len(result.ignored)
    all_scores, all_hits = np.concatenate(scores), np.concatenate(hits)
    order = np.argsort(-all_scores, kind="stable")
    return Curve(all_scores[order], all_hits[order], len(images), objects, ignored)


def match_image(
    detections: Detections, image: LabelledImage, aspect: float | None, ignore_below: float = 0
) -> ImageMatch:
    """What `match` does for one image. The boxes in the result keep their own widths."""
    short = sizes(image.boxes)[:, 1] < ignore_below
    labels, regions = image.boxes[~short], np.vstack([image.ignored, image.boxes[short]])
    ranked = _best_first(detections)
    ranked = ranked[sizes(ranked.boxes)[:, 1] >= ignore_below / _HEIGHT_SLACK]
    boxes, targets = ranked.boxes.astype(np.float64), labels
    if aspect is not None:
        boxes, targets = with_aspect(boxes, aspect), with_aspect(labels, aspect)
    claimed = claim(boxes, targets, MIN_OVERLAP)
    right, taken = claimed >= 0, np.isin(np.arange(len(labels)), claimed)
    judged = right | ~are_covered(boxes, regions, MIN_OVERLAP)
    return ImageMatch(ranked[judged], right[judged], labels[~taken], regions)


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
