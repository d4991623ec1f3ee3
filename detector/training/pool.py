"""The windows that a stage's SVM is fitted on: how many to take, and a bounded pool of them."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.base.errors import OptionError
from detector.base.runtime.compiling import brief_kernel
from detector.detection.scanning.candidates import box_areas
from detector.training.dataset import Dataset, TrainingImage
from detector.training.options import TrainingOptions
from detector.training.plan import Plan

_POSITIVES, _RANDOM_NEGATIVES, _HARD_NEGATIVES = 4800, 6000, 18000  # windows to aim at, in all
_FEWEST_ROWS = 200  # windows that a pool must have room for
_FROM_ONE_IMAGE = 8 * 2**20  # bytes of windows: several images are in flight, outside the pool
_SPACING = 0.6  # the IoU above which two negatives teach the same
_ABOUT = np.dtype(
    [("y", np.int8), ("alpha", float), ("image", int), ("group", int), ("box", float, 4)]
)
ANCHOR = -1
"""In place of an image's number, for the row that is from none."""


@dataclass(frozen=True)
class Quotas:
    """More from each image where there are few, and all within memory."""

    rows: int
    """What each stage's pool holds."""
    copies: int
    """Of each positive: the centred one, and jittered ones."""
    positive_share: float
    """Below 1 only where the positives would fill over half of the pool."""
    varied: int
    """Further copies of each positive, which are reshaped, cut or without colour."""
    soft: int
    """And one that looks small and far away. More of them cost accuracy on near objects."""
    random: int
    hard: int
    """Negatives from one image; hard ones are per round."""

    @property
    def soft_share(self) -> float:
        """Negatives are soft as often as positives, or softness alone would tell them apart."""
        return self.soft / (self.copies + self.varied + self.soft)


def set_quotas(data: Dataset, plan: Plan, options: TrainingOptions) -> Quotas:
    row_bytes = 4 * sum(stage.window.length for stage in plan.stages)
    rows = options.memory // row_bytes
    if rows < _FEWEST_ROWS:
        least = math.ceil(_FEWEST_ROWS * row_bytes / 2**20)
        raise OptionError(f"--memory is too small for this window: give at least {least}M")
    objects = max(data.examples(options.mirror), 1)
    images = max(sum(not image.is_crop for image in data.images), 1)
    copies = _between(plan.effort * _POSITIVES / objects, 2, 12) if plan.stages[-1].jitter else 1
    copies = _between(rows // 2 // objects, 1, copies)
    most = max(_FROM_ONE_IMAGE // row_bytes, 10)
    spare = rows // 2 // objects - copies
    varied = _between(spare, 0, copies - 1) if plan.is_varied else 0
    return Quotas(
        rows,
        copies,
        positive_share=min(rows / 2 / objects, 1),
        varied=varied,
        soft=_between(spare - varied, 0, 1) if plan.is_softened else 0,
        random=_between(plan.effort * _RANDOM_NEGATIVES / images, 2, min(most, 100)),
        hard=_between(plan.effort * _HARD_NEGATIVES / images, 10, min(most, 200)),
    )


def _between(value: float, low: int, high: int) -> int:
    return min(max(round(value), low), high)


@dataclass(frozen=True, eq=False)
class Samples:
    """Feature vectors, with the boxes that they were taken from."""

    vectors: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    """Under the model that mined them; 0 if they were not mined."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: np.ndarray) -> "Samples":
        return Samples(self.vectors[index], self.boxes[index], self.scores[index])

    @staticmethod
    def none(length: int) -> "Samples":
        return Samples(np.empty((0, length), np.float32), np.empty((0, 4)), np.empty(0))

    @staticmethod
    def join(parts: Sequence["Samples"]) -> "Samples":
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Samples(*map(np.concatenate, columns))

    def hardest(self, count: int) -> "Samples":
        return self[hardest(self.boxes, self.scores, count)]


def hardest(boxes: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Indices of the highest scores, without a box that repeats a better one."""
    order = np.argsort(-scores, kind="stable")[: 10 * count]
    return order[: _gather_distinct(np.ascontiguousarray(boxes, float), order, count)]


@brief_kernel
def _gather_distinct(boxes: np.ndarray, order: np.ndarray, count: int) -> int:
    """Move up to `count` of them to the front of `order`, and say how many."""
    kept = 0
    for index in order:
        if kept == count:
            break
        for better in order[:kept]:
            shared, area, other = box_areas(boxes[index], boxes[better])
            if shared > _SPACING * (area + other - shared) * (1 + 1e-9):
                break
        else:
            order[kept] = index
            kept += 1
    return kept


class Pool:
    """Once it is full, a new window replaces the easiest negative, if it is harder."""

    def __init__(self, rows: int, length: int) -> None:
        self._capacity, self._length = rows, length
        self.clear()

    def clear(self) -> None:
        self._vectors = np.empty((0, self._length), np.float32)
        self._about = np.empty(0, _ABOUT)
        self._size = 0
        self._easiest: list[tuple[float, int]] = []  # a heap of the negatives' worth and row

    @property
    def X(self) -> np.ndarray:
        return self._vectors[: self._size]

    @property
    def about(self) -> np.ndarray:
        """For each row: its label y, its α in the last fit, and its image, group and box."""
        return self._about[: self._size]

    def add(self, samples: Samples, y: int, image: TrainingImage) -> None:
        sources = {}  # for each row that is written, its sample
        for index, score in enumerate(samples.scores.tolist()):
            if self._size < self._capacity:
                row = self._new_row()
            elif self._easiest and self._easiest[0][0] < (np.inf if y > 0 else score):
                row = heapq.heappop(self._easiest)[1]
            else:
                continue
            sources[row] = index
            if y < 0:
                heapq.heappush(self._easiest, (float(score), row))
        if sources:
            # In one copy: each copy lets go of the GIL, and then waits for it behind the workers.
            rows, taken = list(sources), list(sources.values())
            is_whole = taken == list(range(len(samples)))
            self._vectors[rows] = samples.vectors if is_whole else samples.vectors[taken]
            self._about[rows] = (y, 0, image.number, image.group, 0)
            self._about["box"][rows] = samples.boxes[taken]

    def add_anchor(self, vector: np.ndarray) -> None:
        self._capacity += 1
        row = self._new_row()
        self._vectors[row], self._about[row] = vector, (+1, 0, ANCHOR, ANCHOR, np.zeros(4))

    def remember(self, alpha: np.ndarray, scores: np.ndarray) -> None:
        """Take a fit's α as the next warm start, and its scores as the negatives' worth."""
        self.about["alpha"] = alpha
        negatives = np.flatnonzero(self.about["y"] < 0)
        ranked = negatives[np.argsort(-scores[negatives], kind="stable")]
        # Support vectors hold the boundary in place, so they stay: in up to half of the room.
        room = self._capacity - (self._size - len(negatives))
        worth = scores.copy()
        worth[ranked[alpha[ranked] > 0][: room // 2]] = np.finfo(float).max
        self._easiest = sorted(zip(worth[negatives].tolist(), negatives.tolist(), strict=True))

    def _new_row(self) -> int:
        if self._size == len(self._about):
            rows = min(self._size + self._size // 4 + 256, self._capacity)
            # Grown in place: a generous budget costs nothing until used, and no copy doubles it.
            self._vectors.flags.writeable = False  # or NumPy would clear it, holding the GIL
            self._vectors.resize((rows, self._length), refcheck=False)
            self._vectors.flags.writeable = True
            self._about = np.resize(self._about, rows)
        self._size += 1
        return self._size - 1
