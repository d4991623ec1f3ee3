"""The `info.dat` of OpenCV's annotation tool: a line for each image, with a count and the boxes."""

import re
from pathlib import Path

from detector.base.errors import PedhogError
from detector.base.files.documents import number, read_lines, whole_number
from detector.io.labels.entries import Entry, Mark, ReadContext, corners


def read_opencv_info(path: Path, context: ReadContext) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for where, line in read_lines(path):
        # The name may hold spaces, so it runs to its ending.
        if not (match := re.match(r'"?(.+?\.[A-Za-z]\w{1,3})"?\s+(\d\S*)(.*)', line)):
            raise PedhogError(f"{where}: expected an image, a count, then x, y, width, height")
        name, count = match[1], whole_number(match[2], "the count", where)
        values = [number(value, "a coordinate", where) for value in match[3].split()]
        if len(values) != 4 * count:
            raise PedhogError(f"{where}: it announces {count} boxes but has {len(values)} numbers")
        entry = entries.setdefault(name, Entry(where, name, label_file=path))
        boxes = (corners(*values[start : start + 4]) for start in range(0, len(values), 4))
        entry.marks += [Mark(where, "object", box) for box in boxes]
    return list(entries.values())
