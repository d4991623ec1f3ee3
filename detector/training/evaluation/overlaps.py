"""The box that overlaps each of some others most, without trying every pair.

The candidates are the leaves of a binary tree, with like boxes side by side. Each node knows the
outline and the smallest area of the free boxes below it. That bounds their overlap with any box,
so most branches are passed over, also where thousands of boxes lie on one spot.
"""

import numpy as np

from detector.base.boxes import areas
from detector.base.runtime.compiling import kernel

_LEAST_AREA, _LAST = 4, 5  # a node's columns after its outline
_EMPTY = np.array([np.inf, np.inf, -np.inf, -np.inf, np.inf, -1])
_FEW = 64  # candidates, whose order does not matter


def claim(boxes: np.ndarray, labels: np.ndarray, least_iou: float) -> np.ndarray:
    """In turn, each box takes the free label with the largest IoU, the last of equals, or -1."""
    return _search(boxes, labels, least_iou, by_iou=True)


def are_covered(boxes: np.ndarray, regions: np.ndarray, least_share: float) -> np.ndarray:
    """Whether one of the regions holds this share of each box."""
    return _search(boxes, regions, least_share, by_iou=False) >= 0


def _search(boxes: np.ndarray, others: np.ndarray, least: float, by_iou: bool) -> np.ndarray:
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
