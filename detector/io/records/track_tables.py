"""Records from our CSV, from MOT text and from other programs' tables of tracks."""

import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from detector.base.errors import PedhogError
from detector.base.files.documents import TextLine
from detector.base.wording import counted
from detector.io.labels.mot import BoxRow, mot_rows
from detector.io.records.formats import BOX_COLUMNS, as_text
from detector.io.records.record import Record, checked_row, clock_from, from_rows, word_from

_log = logging.getLogger(__name__)

_TOTALS = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|average|mean)\b\W*")
# Numbers that count from 0 are COCO's, in which 0 is a person. MOT's count from 1.
_PEOPLE = ("person", "pedestrian", "people", "0", "1")
_DETAILS = ("time", "width", "height")
_Details = tuple[float | None, int, int, str, str | None]
_NO_CLOCK = datetime.fromisoformat("0001-01-02T00:00Z")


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
    survey, left_out = _Survey(track_rows(lines(), is_quiet=True), path), Counter[str]()

    def wanted() -> Iterator[TrackRow]:
        for row in track_rows(lines()):
            if reason := survey.reason_against(row):
                left_out[reason] += 1
            else:
                yield row

    rows = wanted() if survey.is_ordered else _in_order(wanted())
    for (source, frame, clock), same in groupby(rows, lambda row: row.picture):
        first, *others = same
        listed = [row for row in (first, *others) if row.numbers]
        ids = [row.track for row in listed] if survey.has_ids else None
        found = from_rows([row.numbers for row in listed], ids)
        if frame is not None and not (first.is_ours or survey.has_frame_0):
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


class _Survey:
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
