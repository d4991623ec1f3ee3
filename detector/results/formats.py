"""Records as text. Each format turns a record into whole lines, so a run can stop at any one."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from detector.errors import PedhogError
from detector.results.record import Failure, Record


class Format:
    header = ""
    footer = ""

    def record(self, record: Record) -> str:
        raise NotImplementedError

    def failure(self, failure: Failure) -> str:
        return ""


class JsonLines(Format):
    def record(self, record: Record) -> str:
        fields = {
            "source": record.source,
            "frame": record.frame,
            "time": record.time,
            "width": record.width,
            "height": record.height,
            "detections": [{"box": box, "score": score} for box, score in record.rounded()],
        }
        return json.dumps(fields) + "\n"

    def failure(self, failure: Failure) -> str:
        return json.dumps({"source": failure.source, "error": failure.error}) + "\n"


class Table(Format):
    # The source comes last, so that columns line up without knowing the longest name.
    _ROW = "{:>6} {:>8} {:>6} {:>6} {:>6} {:>6} {:>6}  {}\n"
    header = _ROW.format("frame", "time", "score", "x0", "y0", "x1", "y1", "source")

    def record(self, record: Record) -> str:
        when = ("-", "-") if record.frame is None else (record.frame, f"{record.time:.2f}")
        source = record.source if record.source.isprintable() else repr(record.source)
        rows = [(f"{score:.2f}", *map(round, box)) for box, score in record.rounded()]
        return "".join(self._ROW.format(*when, *row, source) for row in rows or [("-",) * 5])


class Csv(Format):
    header = "source,frame,time,width,height,x0,y0,x1,y1,score\n"

    def record(self, record: Record) -> str:
        is_formula = record.source.lstrip().startswith(("=", "+", "-", "@"))
        source = "'" + record.source if is_formula else record.source
        image = (source, record.frame, record.time, record.width, record.height)
        text = io.StringIO()
        # Quoted, so that a spreadsheet that splits at semicolons keeps a name in one cell.
        rows = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        rows.writerows((*image, *box, score) for box, score in record.rounded())
        return text.getvalue()


class _Numbered(Format):
    """Counts records from 1. A failed input keeps its number, so that the others keep theirs."""

    number = 0

    def failure(self, failure: Failure) -> str:
        self.number += 1
        return ""


class Mot(_Numbered):
    def record(self, record: Record) -> str:
        self.number += 1
        frame = self.number if record.frame is None else record.frame + 1
        # MOTChallenge counts pixels from 1 as well.
        return "".join(
            f"{frame},-1,{x0 + 1:.2f},{y0 + 1:.2f},{x1 - x0:.2f},{y1 - y0:.2f},{score},-1,-1,-1\n"
            for (x0, y0, x1, y1), score in record.rounded()
        )


class Coco(_Numbered):
    header = "["
    footer = "\n]\n"

    def __init__(self, ids: Mapping[str, int | str] | None = None) -> None:
        self._separator = "\n"
        self._ids_given = ids is not None
        self._listed: dict[str, list[tuple[tuple[str, ...], int | str]]] = defaultdict(list)
        for file_name, image_id in (ids or {}).items():
            path = PurePosixPath(file_name.replace("\\", "/"))
            self._listed[path.name].append((path.parts, image_id))

    def record(self, record: Record) -> str:
        self.number += 1
        image_id = self._listed_id(record.source) if self._ids_given else self.number
        text = ""
        for (x0, y0, x1, y1), score in record.rounded():
            box = [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)]
            result = {"image_id": image_id, "category_id": 1, "bbox": box, "score": score}
            text += self._separator + json.dumps(result)
            self._separator = ",\n"
        return text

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
FORMAT_BY_ENDING = {".csv": "csv", ".json": "coco", ".txt": "mot"}
"""Any other ending gets JSON lines."""
