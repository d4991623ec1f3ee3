"""Decide which detections are right, by the Caltech protocol (Dollár et al., 2012)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.base.boxes import Detections, areas, sizes, with_aspect
from detector.base.runtime.compiling import kernel
from detector.io.labels.labelled import LabelledImage
from detector.training.evaluation.curve import Curve, best_from_here_on

MIN_OVERLAP = 0.5  # the IoU with a label, or the share inside an ignored region, that a box needs
_HEIGHT_SLACK = 1.25
"""The protocol's expanded filtering: a box a little too short may still find a label."""
_COCO_DETECTIONS_PER_IMAGE = 100
_COCO_RECALLS = np.linspace(0, 1, 101)

_LEAST_AREA, _LAST = 4, 5  # a node's columns after its outline
_EMPTY = np.array([np.inf, np.inf, -np.inf, -np.inf, np.inf, -1])
_FEW = 64  # up to so many leaves, their order does not matter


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


def claim(boxes: np.ndarray, labels: np.ndarray, least_iou: float) -> np.ndarray:
    """In turn, each box takes the free label with the largest IoU, the last of equals, or -1."""
    return _search(boxes, labels, least_iou, by_iou=True)


def are_covered(boxes: np.ndarray, regions: np.ndarray, least_share: float) -> np.ndarray:
    """Whether one of the regions holds this share of each box."""
    return _search(boxes, regions, least_share, by_iou=False) >= 0


def _search(boxes: np.ndarray, others: np.ndarray, least: float, by_iou: bool) -> np.ndarray:
    """For each box, the other that overlaps it most, without trying every pair.

    The others are the leaves of a binary tree, with like boxes side by side. Each node knows the
    outline and the smallest area of the free boxes below it. That bounds their overlap with any
    box, so most branches are passed over, also where thousands of boxes lie on one spot.
    """
    found, order = np.full(len(boxes), -1), np.arange(len(others))
    if len(others) > _FEW:
        from scipy.spatial import KDTree

        order = KDTree(others).indices
    leaves = 1 << max(len(others) - 1, 0).bit_length()
    tree = np.tile(_EMPTY, (2 * leaves, 1))
    tree[leaves : leaves + len(others)] = np.column_stack(
        [others, areas(others.astype(float)), np.arange(len(others))]
    )[order]
    _find(np.ascontiguousarray(boxes, float), tree, least, by_iou, found)
    return found


@kernel
def _find(
    boxes: np.ndarray, tree: np.ndarray, least: float, by_iou: bool, found: np.ndarray
) -> None:
    """Node n has the children 2n and 2n + 1. The more promising child is searched first."""
    leaves, waiting = len(tree) // 2, np.empty(128, np.int64)
    for node in range(leaves - 1, 0, -1):
        _sum_up(tree, node)
    for index, box in enumerate(boxes):
        best, leaf, waiting[0], depth = (least, -1.0), 0, 1, 1
        while depth and (by_iou or not leaf):
            depth -= 1
            node = waiting[depth]
            bound = _bound(box, tree[node], by_iou)
            if bound <= best:
                continue
            if node >= leaves:
                best, leaf = bound, node
                continue
            is_left = _bound(box, tree[2 * node], by_iou) > _bound(box, tree[2 * node + 1], by_iou)
            waiting[depth], waiting[depth + 1] = 2 * node + is_left, 2 * node + 1 - is_left
            depth += 2
        found[index] = best[1]
        if by_iou and leaf:
            for column in range(len(_EMPTY)):
                tree[leaf, column] = _EMPTY[column]
            while leaf > 1:
                leaf //= 2
                _sum_up(tree, leaf)


@kernel
def _bound(box: np.ndarray, node: np.ndarray, by_iou: bool) -> tuple[float, float]:
    """No box below the node has a larger overlap, or a later number. For a leaf it is exact."""
    width = min(box[2], node[2]) - max(box[0], node[0])
    height = min(box[3], node[3]) - max(box[1], node[1])
    if width <= 0 or height <= 0:
        return 0.0, -1.0
    shared, area = width * height, (box[2] - box[0]) * (box[3] - box[1])
    whole = area + max(node[_LEAST_AREA], shared) - shared if by_iou else area
    return shared / whole, node[_LAST]


@kernel
def _sum_up(tree: np.ndarray, node: int) -> None:
    for column in range(len(_EMPTY)):
        left, right = tree[2 * node, column], tree[2 * node + 1, column]
        tree[node, column] = min(left, right) if _EMPTY[column] > 0 else max(left, right)
