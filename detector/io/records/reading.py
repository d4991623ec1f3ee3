"""Read a detector's saved results: JSON lines or COCO results."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.base.detections import Detections
from detector.base.files.documents import (
    MAX_TEXT_BYTES,
    four_numbers,
    identifier,
    objects,
    read_json,
    read_start,
    stream_lines,
)
from detector.io.records.record import Failure, Record, checked_row
from detector.io.records.streaming import json_records

Id = int | str


@dataclass(frozen=True)
class SavedRecord:
    """One of the JSON lines, as an evaluation needs it."""

    where: str
    source: str
    found: Detections | None
    """None if the detector failed on this input."""
    frame: int | None = None
    size: tuple[float, float] | None = None


def holds_coco_results(path: Path) -> bool:
    return read_start(path).startswith("[")


def read_records(path: Path) -> list[SavedRecord]:
    records = json_records(stream_lines(path, MAX_TEXT_BYTES))
    return [_saved(record, where) for (where, _), record in records]


def read_coco_results(path: Path) -> dict[Id, dict[Id, Detections]]:
    """Detections by category id, then by image id."""
    rows: dict[Id, dict[Id, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for where, result in objects(read_json(path), "results", str(path)):
        category = identifier(result.get("category_id", 1), "category_id", where)
        image = identifier(result.get("image_id"), "image_id", where)
        x, y, width, height = four_numbers(result.get("bbox"), "bbox", where)
        box = [x, y, x + width, y + height]
        rows[category][image].append(checked_row(box, result.get("score"), where))
    return {
        category: {image: _detections(found) for image, found in images.items()}
        for category, images in rows.items()
    }


def _saved(record: Record | Failure, where: str) -> SavedRecord:
    if isinstance(record, Failure):
        return SavedRecord(where, record.source, None)
    size = (record.width, record.height) if record.width else None
    # A box that a tracker filled in has no score to be ranked by.
    scored = record.found[~np.isnan(record.found.scores)]
    return SavedRecord(where, record.source, scored, record.frame, size)


def _detections(rows: list[list[float]]) -> Detections:
    table = np.array(rows, float).reshape(-1, 5)
    return Detections(table[:, :4], table[:, 4])
