"""Read results back: JSON lines, CSV and MOT text one record at a time, and COCO results."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.base.files import documents
from detector.base.files.documents import TextLine, parse_json, stream_lines
from detector.io.labels.mot import starts_table
from detector.io.records.formats import Csv
from detector.io.records.record import Failure, Record, checked_row, from_json, from_rows
from detector.io.records.track_tables import table_records, track_rows

_log = logging.getLogger(__name__)

_LONGEST_TITLE = 1000  # how many lines may stand above the first record

Id = int | str


def stream_records(path: Path, fps: float | None = None) -> Iterator[Record | Failure]:
    """The format is told by the content. A last line that was cut short is passed over.

    MOT states no source, size or time, so its records are named after the file. `fps` times the
    frames that have no time.
    """
    is_json, lines = _opened(path)
    if is_json:
        records = json_records(lines)
    else:
        piped = None if path.is_file() else list(lines)
        records = table_records(path, lambda: piped or stream_lines(path, math.inf))
    has_noted = False
    for record in records:
        if fps and isinstance(record, Record) and record.frame is not None:
            if record.time is None:
                record = replace(record, time=round(record.frame / fps, 6))
            elif not has_noted:
                _log.warning(f"{path}: it states its own times, so --fps is not used")
                has_noted = True
        yield record


def json_records(lines: Iterable[TextLine]) -> Iterator[Record | Failure]:
    """Each line's record. Only a line without an end can have been cut."""
    for where, line in lines:
        if (text := line.strip()) and not text.startswith("#"):
            try:
                fields = parse_json(text, where)
            except PedhogError:
                if line.endswith("\n") or text[0] not in "{\0":  # a power cut leaves zeros
                    raise
                _log.warning(f"{where}: left out, as it is cut short")
            else:
                yield from_json(fields, where)


def last_ids(path: Path) -> dict[str, int]:
    """The highest id of each source in a log of records or events, so that ids can go on.

    A MOT file names no source, so its id stands under "".
    """
    highest: dict[str, int] = {}
    if path.is_file():
        is_json, lines = _opened(path)
        rows = ((row.picture[0], [row.track or 0]) for row in track_rows(lines, is_quiet=True))
        for source, ids in _json_ids(lines) if is_json else rows:
            highest[source] = max([highest.get(source, 0), *ids])
    return highest


def _json_ids(lines: Iterable[TextLine]) -> Iterator[tuple[str, Iterable[int]]]:
    """By patterns, because parsing a month of records would hold up a restart."""
    find_ids = re.compile(r'"id": ?(\d{1,18})').findall
    find_source = re.compile(r'"source": ?("(?:[^"\\]|\\.)*")').search
    for where, line in lines:
        if (ids := find_ids(line)) and (source := find_source(line)):
            yield parse_json(source[1], where), map(int, ids)


def _opened(path: Path) -> tuple[bool, Iterator[TextLine]]:
    """Whether a file holds JSON lines, or else a table, and its lines."""
    lines, start = stream_lines(path, math.inf), []
    for where, line in islice(lines, _LONGEST_TITLE):
        start.append((where, line))
        if line.lstrip().startswith("{") or starts_table(line):
            return line.lstrip().startswith("{"), chain(start[-1:], lines)
        if re.match(r"\s*\[\s*(\{|\]|$)", line):
            raise PedhogError(f"{path}: COCO results have no frames; use JSON lines, CSV or MOT")
    for where, line in start:
        is_cut = Csv().header.startswith(line) or re.fullmatch(r"\d+,?-?", line)
        if line.strip()[:1] not in "#" and not is_cut:
            raise PedhogError(f"{where}: this is no JSON record, CSV header or MOT row")
    return True, iter([])


def read_coco_results(path: Path) -> dict[Id, dict[Id, Detections]]:
    """Detections by category id, then by image id."""
    rows: dict[Id, dict[Id, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for where, result in documents.objects(documents.read_json(path), "results", str(path)):
        category = documents.identifier(result.get("category_id", 1), "category_id", where)
        image = documents.identifier(result.get("image_id"), "image_id", where)
        x, y, width, height = documents.four_numbers(result.get("bbox"), "bbox", where)
        box = [x, y, x + width, y + height]
        rows[category][image].append(checked_row(box, result.get("score"), where))
    return {
        category: {image: from_rows(found) for image, found in images.items()}
        for category, images in rows.items()
    }
