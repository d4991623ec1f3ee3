"""Records as text. Each format turns a record into whole lines, so a run can stop at any one."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile

from detector.base.defaults import is_plain_text
from detector.base.errors import PedhogError
from detector.io.records.record import Failure, Record, clock_text

BOX_COLUMNS = ("x0", "y0", "x1", "y1")
_LIVE_TRACKS = 10_000  # how many tracks a live MOT file remembers: far more than are in view


def as_text(cell: str) -> str:
    """A cell that a spreadsheet does not take for a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Names are quoted, so that a spreadsheet that splits at semicolons keeps each in one cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()


@dataclass
class Format:
    """Records that are `tracked` have ids, `live` ones a clock, and `anchored` ones an anchor."""

    tracked: bool = False
    live: bool = False
    anchored: bool = False

    header = ""
    start = ""
    """The pattern by which a file without a header begins, even if its first line was cut."""
    number = 0
    """Of the latest record, from 1. A failed input has one too, so that the others keep theirs."""

    def text(self, record: Record | Failure) -> str:
        self.number += 1
        return "" if isinstance(record, Failure) else self.record(record)

    def record(self, record: Record) -> str:
        raise NotImplementedError

    def go_on(self, last_line: str) -> None:
        """Prepare to append to a file that ends so. `ValueError` if it is of another kind."""

    def ending(self) -> Iterable[str]:
        return ()


class JsonLines(Format):
    start = r"\{"

    def text(self, record: Record | Failure) -> str:
        return json.dumps(record.to_json()) + "\n"


class Table(Format):
    # The source comes last, so that columns line up without knowing the longest name.
    _ROW = "{:>6} {:>8} {:>6} {:>6} {:>6} {:>6} {:>6}  {}\n"
    header = _ROW.format("frame", "time", "score", "x0", "y0", "x1", "y1", "source")

    def record(self, record: Record) -> str:
        when = ("-", "-") if record.frame is None else (record.frame, f"{record.time:.2f}")
        source = record.source if is_plain_text(record.source) else repr(record.source)
        rows = [
            ("-" if score is None else f"{score:.2f}", *map(round, box))
            for box, score, _ in record.rounded()
        ]
        return "".join(self._ROW.format(*when, *row, source) for row in rows or [("-",) * 5])


class Csv(Format):
    """A frame without boxes has a row only to tell of doubt: at each change, and once a second."""

    def __init__(self, **kinds: bool) -> None:
        super().__init__(**kinds)
        columns = ["source", "frame", "time", "width", "height", *BOX_COLUMNS, "score"]
        columns += ["id"] * self.tracked + ["clock"] * self.live + ["anchor"] * self.anchored
        self.header = ",".join(columns + ["doubt"] * self.tracked) + "\n"
        self._last_doubt: dict[str, tuple[str, int] | None] = {}

    def record(self, record: Record) -> str:
        image = (as_text(record.source), record.frame, record.time, record.width, record.height)
        last = [record.clock and clock_text(record.clock)] * self.live
        last += [record.anchor] * self.anchored + [record.doubt or "none"] * self.tracked
        rows = [(*box, score, *[track] * self.tracked) for box, score, track in record.rounded()]
        doubt = (record.doubt, int(record.time or 0)) if record.doubt else None
        if doubt != self._last_doubt.get(record.source):
            self._last_doubt[record.source], rows = doubt, rows or [(None,) * 6]
        return csv_text((*image, *row, *last) for row in rows)


class Mot(Format):
    """A box that was filled in gets its track's mean score, so a file's rows wait for its end.

    Live rows cannot wait, and get the mean so far.
    """

    start = r"\d+,-?\d+,|\d+(,-?\d*)?\Z"

    def __init__(self, **kinds: bool) -> None:
        super().__init__(**kinds)
        self._earlier_frames = 0
        self._scores: dict[int, tuple[float, int]] = {}
        can_wait = self.tracked and not self.live
        self._waiting = SpooledTemporaryFile(2**20, "w+") if can_wait else None  # noqa: SIM115

    def record(self, record: Record) -> str:
        frame = self.number if record.frame is None else self._earlier_frames + record.frame + 1
        rows = []
        for (x0, y0, x1, y1), score, track in record.rounded():
            if track is not None:  # it moves to the end, so that the oldest comes first
                total, count = self._scores.pop(track, (0.0, 0))
                self._scores[track] = total + (score or 0), count + (score is not None)
            # MOTChallenge counts pixels from 1 as well.
            box = f"{x0 + 1:.2f},{y0 + 1:.2f},{x1 - x0:.2f},{y1 - y0:.2f}"
            rows.append(f"{frame},{-1 if track is None else track},{box},{score},-1,-1,-1\n")
        if self._waiting is None:
            while len(self._scores) > max(_LIVE_TRACKS, len(rows)):
                del self._scores[next(iter(self._scores))]
            return "".join(map(self._scored, rows))
        self._waiting.writelines(rows)
        return ""

    def go_on(self, last_line: str) -> None:
        self._earlier_frames = self.number = int(last_line.partition(",")[0])

    def ending(self) -> Iterator[str]:
        if self._waiting:
            with self._waiting as waiting:
                waiting.seek(0)
                while rows := waiting.readlines(2**16):
                    yield "".join(map(self._scored, rows))

    def _scored(self, row: str) -> str:
        if ",None," not in row:
            return row
        total, count = self._scores.get(int(row.split(",")[1]), (0.0, 0))
        return row.replace("None", str(round(total / max(count, 1), 5)))


class Coco(Format):
    header = "["

    def __init__(self, ids: Mapping[str, int | str] | None = None) -> None:
        self._separator = "\n"
        self._ids_given = ids is not None
        self._listed: dict[str, list[tuple[tuple[str, ...], int | str]]] = defaultdict(list)
        for file_name, image_id in (ids or {}).items():
            path = PurePosixPath(file_name.replace("\\", "/"))
            self._listed[path.name].append((path.parts, image_id))

    def record(self, record: Record) -> str:
        image_id = self._listed_id(record.source) if self._ids_given else self.number
        text = ""
        for (x0, y0, x1, y1), score, _ in record.rounded():
            box = [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)]
            result = {"image_id": image_id, "category_id": 1, "bbox": box, "score": score}
            text += self._separator + json.dumps(result)
            self._separator = ",\n"
        return text

    def ending(self) -> Iterable[str]:
        return ["\n]\n"]

    def _listed_id(self, source: str) -> int | str:
        """The id of the listed file whose path ends most like the source's."""
        path = Path(source).absolute()
        ids_by_likeness = defaultdict(list)
        for parts, image_id in self._listed.get(path.name, []):
            same = [ours == theirs for ours, theirs in zip(path.parts[::-1], parts[::-1])]  # noqa: B905
            ids_by_likeness[[*same, False].index(False), all(same)].append(image_id)
        if not ids_by_likeness:
            raise PedhogError(f"{source}: the --ids file does not list this image")
        best, *ties = ids_by_likeness[max(ids_by_likeness)]
        if ties:
            raise PedhogError(f"{source}: the --ids file lists several images of this name")
        return best


FORMATS = {"table": Table, "jsonl": JsonLines, "csv": Csv, "coco": Coco, "mot": Mot}


def format_by_ending(path: Path) -> str:
    return {".csv": "csv", ".json": "coco", ".txt": "mot"}.get(path.suffix.lower(), "jsonl")
