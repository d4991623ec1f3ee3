"""The CSV of TensorFlow's object detection tutorials: a header, then a row for each box."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from detector.errors import PedhogError
from detector.files.documents import number, read_text, separator_of, text_value
from detector.labels.entries import Entry, Mark, ReadContext, stated_size

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_IMAGE = ("filename", "imagename", "imagepath", "image", "file", "path", "imageid", "frame")
_CLASS = ("class", "label", "classname", "labelname", "category", "name", "classid")


def read_tensorflow_csv(path: Path, context: ReadContext) -> list[Entry]:
    (_, header), *rows = _rows(path)
    columns = [re.sub(r"[\W_]", "", name.lower()) for name in header]
    image_column = next((name for name in _IMAGE if name in columns), None)
    class_column = next((name for name in _CLASS if name in columns), None)
    if image_column is None or not set(_EDGES) <= set(columns):
        raise PedhogError(f"{path}: its header should name filename, class, {', '.join(_EDGES)}")

    entries: dict[str, Entry] = {}
    for where, values in rows:
        if not any(values) or values == header:  # joined files repeat it
            continue
        if any(values[len(columns) :]):
            raise PedhogError(f"{where}: it has more values than the header's {len(columns)}")
        row = dict(zip(columns, values, strict=False))
        name = text_value(row.get(image_column), "the image's name", where)
        if name not in entries:
            size = stated_size(row.get("width"), row.get("height"), where)
            subset = row.get("split", "")
            entries[name] = Entry(where, name, size, label_file=path, subset=subset)
        if any(row.get(edge) for edge in _EDGES):  # otherwise the image has no objects
            x0, y0, x1, y1 = (number(row.get(edge) or None, edge, where) for edge in _EDGES)
            label = text_value(row.get(class_column), "class", where) if class_column else "object"
            entries[name].marks.append(Mark(where, label, (x0, y0, x1, y1)))
    return list(entries.values())


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """The header, which may follow a title, and each row after it."""
    lines = io.StringIO(read_text(path))
    headers = ((n, line) for n, line in enumerate(lines) if re.search("x[_ -]?min", line, re.I))
    above, header = next(headers, (0, ""))
    reader = csv.reader([header, *lines], delimiter=separator_of(header), skipinitialspace=True)
    try:
        for row in reader:
            yield f"{path}, line {above + reader.line_num}", [value.strip() for value in row]
    except csv.Error as error:
        raise PedhogError(f"{path}, line {above + reader.line_num}: {error}") from error
