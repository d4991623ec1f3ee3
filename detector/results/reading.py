"""Read a detector's saved results: JSON lines or COCO results."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from detector.detections import Detections
from detector.errors import PedhogError
from detector.files.documents import (
    four_numbers,
    identifier,
    number,
    objects,
    parse_json,
    read_json,
    read_lines,
    read_start,
    whole_number,
    wrong_value,
)

Id = int | str


@dataclass(frozen=True)
class Record:
    """One of the JSON lines."""

    where: str
    source: str
    found: Detections | None
    """None if the detector failed on this input."""
    frame: int | None = None
    size: tuple[float, float] | None = None


def holds_coco_results(path: Path) -> bool:
    return read_start(path).startswith("[")


def read_records(path: Path) -> list[Record]:
    return [_record(parse_json(line, where), where) for where, line in read_lines(path)]


def read_coco_results(path: Path) -> dict[Id, dict[Id, Detections]]:
    """Detections by category id, then by image id."""
    rows: dict[Id, dict[Id, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for where, result in objects(read_json(path), "results", str(path)):
        category = identifier(result.get("category_id", 1), "category_id", where)
        image = identifier(result.get("image_id"), "image_id", where)
        x, y, width, height = four_numbers(result.get("bbox"), "bbox", where)
        rows[category][image].append(_row([x, y, x + width, y + height], result, where))
    return {
        category: {image: _detections(found) for image, found in images.items()}
        for category, images in rows.items()
    }


def _record(record: Any, where: str) -> Record:
    if not isinstance(record, dict):
        raise wrong_value(record, "the record", "an object", where)
    source = record.get("source")
    if not isinstance(source, str):
        raise wrong_value(source, "source", "a string", where)
    if record.get("error"):
        return Record(where, source, None)
    rows = [
        _row(four_numbers(detection.get("box"), "box", place), detection, place)
        for place, detection in objects(record.get("detections"), "detections", where)
    ]
    frame, width, height = (record.get(key) for key in ("frame", "width", "height"))
    return Record(
        where,
        source,
        _detections(rows),
        None if frame is None else whole_number(frame, "frame", where),
        (number(width, "width", where), number(height, "height", where)) if width else None,
    )


def _row(box: list[float], detection: dict[str, Any], where: str) -> list[float]:
    row = [*box, number(detection.get("score"), "score", where)]
    if not all(abs(value) < 1e30 for value in row):  # beyond that, areas overflow
        raise PedhogError(f"{where}: the box or score is not finite")
    if box[2] < box[0] or box[3] < box[1]:
        raise PedhogError(f"{where}: the box has a negative width or height")
    return row


def _detections(rows: list[list[float]]) -> Detections:
    table = np.array(rows, float).reshape(-1, 5)
    return Detections(table[:, :4], table[:, 4])
