"""The CSV of TensorFlow's object detection tutorials: a header, then a row for each box."""

import re
from pathlib import Path

from detector.base.errors import PedhogError
from detector.base.files.documents import MAX_TEXT_BYTES, stream_lines, text_value
from detector.base.files.tables import Numbers, column_name, table_rows
from detector.io.labels.entries import Entry, Mark, ReadContext, stated_size

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_IMAGE = ("filename", "imagename", "imagepath", "image", "file", "path", "imageid", "frame")
_CLASS = ("class", "label", "classname", "labelname", "category", "name", "classid")


def read_tensorflow_csv(path: Path, context: ReadContext) -> list[Entry]:
    rows = table_rows(stream_lines(path, MAX_TEXT_BYTES), re.compile("(?i)x[_ -]?min").search)
    header = next((row.values for row in rows), [])
    columns = [column_name(name) for name in header]
    image_column = next((name for name in _IMAGE if name in columns), None)
    class_column = next((name for name in _CLASS if name in columns), None)
    if image_column is None or not set(_EDGES) <= set(columns):
        raise PedhogError(f"{path}: its header should name filename, class, {', '.join(_EDGES)}")

    entries: dict[str, Entry] = {}
    body = list(rows)
    number = Numbers(value for row in body for value in row.values)
    for where, values, _ in body:
        if values == header:  # joined files repeat it
            continue
        if any(values[len(columns) :]):
            raise PedhogError(f"{where}: it has more values than the header's {len(columns)}")
        row = dict(zip(columns, values, strict=False))
        name = text_value(row.get(image_column), "the image's name", where)
        if name not in entries:
            width, height = (number(row.get(s) or "0", s, where) for s in ("width", "height"))
            size = stated_size(width, height, where)
            subset = row.get("split", "")
            entries[name] = Entry(where, name, size, label_file=path, subset=subset)
        if any(row.get(edge) for edge in _EDGES):  # otherwise the image has no objects
            x0, y0, x1, y1 = (number(row.get(edge), edge, where) for edge in _EDGES)
            label = text_value(row.get(class_column), "class", where) if class_column else "object"
            entries[name].marks.append(Mark(where, label, (x0, y0, x1, y1)))
    return list(entries.values())
