"""Read results back: JSON lines, COCO results, and our own or other programs' tables of tracks."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.base.files import documents
from detector.base.files.documents import TextLine, parse_json, stream_lines
from detector.base.wording import counted
from detector.io.labels.mot import BoxRow, mot_rows, starts_table
from detector.io.records.formats import BOX_COLUMNS, Csv, as_text
from detector.io.records.record import (
    Failure,
    Record,
    checked_row,
    clock_from,
    from_json,
    from_rows,
    word_from,
)

_log = logging.getLogger(__name__)

_LONGEST_TITLE = 1000  # how many lines may stand above the first record

Id = int | str

_TOTALS = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\b\W*")
# Numbers that count from 0 are COCO's, in which 0 is a person. MOT's count from 1.
_PEOPLE = ("person", "pedestrian", "people", "0", "1")
_DETAILS = ("time", "width", "height")
_Details = tuple[float | None, int, int, str, str | None]
_NO_CLOCK = datetime.fromisoformat("0001-01-02T00:00Z")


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


class TrackRow(NamedTuple):
    picture: tuple[str, int | None, datetime | None]
    """Its source, which may be empty, its frame as the file counts, and its clock."""
    track: int | None
    kind: str
    numbers: list[float]
    """The box and its score. Empty in a row that only tells of doubt."""
    details: _Details
    """The time, the frame's width and height, the anchor and the doubt."""
    is_ours: bool


def table_records(path: Path, lines: Callable[[], Iterable[TextLine]]) -> Iterator[Record]:
    """The lines are read twice, so that only a table which is out of order is held in memory."""
    facts, left_out = _TableFacts(track_rows(lines(), is_quiet=True), path), Counter[str]()

    def wanted() -> Iterator[TrackRow]:
        for row in track_rows(lines()):
            if reason := facts.reason_against(row):
                left_out[reason] += 1
            else:
                yield row

    rows = wanted() if facts.is_ordered else _in_order(wanted())
    for (source, frame, clock), same in groupby(rows, lambda row: row.picture):
        first, *others = same
        listed = [row for row in (first, *others) if row.numbers]
        ids = [row.track for row in listed] if facts.has_ids else None
        found = from_rows([row.numbers for row in listed], ids)
        if frame is not None and not (first.is_ours or facts.has_frame_0):
            frame -= 1
        time, width, height, anchor, doubt = first.details
        place = source or str(path), frame, time, width, height
        yield Record(*place, found, clock, anchor=anchor, doubt=doubt, is_sparse=True)
    for reason, count in left_out.items():
        _log.warning(f"{path}: left out {counted(count, 'row')} {reason}")


def track_rows(lines: Iterable[TextLine], is_quiet: bool = False) -> Iterator[TrackRow]:
    """Each row in the file's order, but for totals and a last one that was cut short."""
    highest: dict[str, int] = {}
    parsed = None
    for row in mot_rows(lines, is_quiet):
        name = next(filter(None, row.row.values), "")
        is_totals = highest and name not in highest and _TOTALS.fullmatch(name)
        if (is_totals and "clock" not in row.cells) or _is_cut(row, parsed, highest):
            if not is_quiet:
                why = "it holds totals" if is_totals else "it seems to be cut short"
                _log.warning(f"{row.where}: left out, as {why}")
            continue
        parsed = _parsed(row)
        source = row.cells.get("source", "")
        highest[source] = max(highest.get(source, 0), parsed.track or 0)
        yield parsed


def _is_cut(row: BoxRow, above: TrackRow | None, highest: dict[str, int]) -> bool:
    """Editors also save a last line without its end, so one that is plainly whole is kept."""
    _, values, text = row.row
    if text.endswith("\n"):
        return False
    try:
        parsed = _parsed(row)
    except PedhogError:
        return True
    if row.is_short or text.count('"') % 2 or text.endswith(("-", '",')):
        return True
    if not parsed.is_ours:  # the first row of our MOT text has no row above to be measured by
        return not above and len(values) < 10 and bool(re.match(r"(-?\d+,){2}\S*\.\d\d,", text))
    if not values[-1]:
        return text.startswith('"')
    if values[-1] != row.cells.get("id"):
        return False
    # An id of 1 may be what is left of 12. Ours rise within a frame, and new ones by steps of 1.
    track = parsed.track or 0
    falls = not above or (above.picture == parsed.picture and track <= (above.track or 0))
    return (falls and text[0] == '"') or 10 * track <= highest.get(row.cells["source"], 0) + 1


def _parsed(row: BoxRow) -> TrackRow:
    cells, where = row.cells, row.where
    source = cells.get("source", "")
    is_ours = row.box_columns == BOX_COLUMNS and bool(source)
    if source[:1] == "'" and as_text(source[1:]) == source:
        source = source[1:]
    frame = row.whole_number("frame") if "frame" in cells or not is_ours else None
    track = row.whole_number("id") if "id" in cells else -1
    if (frame or 0) < 0 or max(frame or 0, track) >= 2**53:
        raise PedhogError(f"{where}: the frame or the id is out of range")
    score = row.number("score") if "score" in cells else 1
    has_box = not (is_ours and "doubt" in cells and cells.keys().isdisjoint(BOX_COLUMNS))
    has_score = "score" in cells or not is_ours
    numbers = checked_row([*row.box()], score, where, has_score) if has_box else []
    details: _Details = None, 0, 0, "feet", None
    if is_ours:  # another program's time may be in any unit
        if row.is_short and "score" not in cells and "id" not in cells:
            raise PedhogError(f"{where}: it has fewer values than the header")
        time, width, height = [row.number(k) if k in cells else 0 for k in _DETAILS]
        if not math.isfinite(time + width + height):
            raise PedhogError(f"{where}: the time or the frame's size is not finite")
        anchor = word_from(cells["anchor"], "anchor", where) if "anchor" in cells else "feet"
        word = cells.get("doubt", "none")
        doubt = None if word.lower() == "none" else word_from(word, "doubt", where)
        details = time if "time" in cells else None, round(width), round(height), anchor, doubt
    clock = clock_from(cells["clock"], "clock", where) if is_ours and "clock" in cells else None
    kind = cells.get("class", "").lower().removesuffix(".0")
    if is_ours or (kind and re.fullmatch(r"-1|-?\d*[.,]\d*", kind)):  # or a place in the world
        kind = ""
    picture = source, frame, clock
    return TrackRow(picture, track if track >= 0 else None, kind, numbers, details, is_ours)


class _TableFacts:
    """What no single row tells."""

    def __init__(self, rows: Iterable[TrackRow], path: Path) -> None:
        self.is_ordered, self.has_ids, self.has_frame_0 = True, False, False
        kinds: set[str] = set()
        scores: set[float] = set()
        latest: dict[str, tuple[int, datetime]] = {}
        for (source, frame, clock), same in groupby(rows, lambda row: row.picture):
            now, before = (frame or 0, clock or _NO_CLOCK), latest.get(source)
            # A restart sets the frame back, and a time server may set the clock back.
            self.is_ordered &= not before or now[0] > before[0] or now[1] > before[1]
            self.has_frame_0 |= frame == 0
            latest[source] = now
            for row in same:
                self.has_ids |= row.track is not None
                kinds.add(row.kind)
                scores.add(row.numbers[4] if not row.is_ours and row.numbers[4] in (0, 1) else 2)
        # Labels have a flag where trackers have a score, and some trackers always write 0.
        self._has_flags = scores == {0, 1}
        kinds.discard("")
        self._kind = next((kind for kind in _PEOPLE if kind in kinds), min(kinds, default=""))
        if len(kinds) > 1 and self._kind not in _PEOPLE:
            names = ", ".join(sorted(kinds)[:10])
            raise PedhogError(f"{path}: none of its classes is people; keep one of them: {names}")

    def reason_against(self, row: TrackRow) -> str | None:
        if row.kind not in ("", self._kind):
            return f"of another class than {self._kind}"
        if self._has_flags and row.numbers[4] == 0:
            return "flagged with a 0 as not to be counted"
        return "without an id" if self.has_ids and row.numbers and row.track is None else None


def _in_order(rows: Iterable[TrackRow]) -> list[TrackRow]:
    """A source whose first box comes again was tracked twice, and the two runs stay apart."""
    starts: dict[str, tuple[object, ...]] = {}
    runs: Counter[str] = Counter()

    def place(row: TrackRow) -> tuple[object, ...]:
        source, frame, clock = row.picture
        box = frame, clock, row.track
        runs[source] += starts.setdefault(source, box) == box and row.track is not None
        return clock or _NO_CLOCK, source, runs[source], frame or 0, row.track or 0

    return sorted(rows, key=place)
