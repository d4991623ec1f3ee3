"""PASCAL Annotation 1.00 text, as in INRIA and Penn-Fudan: one file for each image."""

import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from detector.base.errors import PedhogError
from detector.base.files.documents import number, read_lines, whole_number
from detector.base.files.tables import fields
from detector.io.labels.entries import Entry, Mark, ReadContext, from_inclusive, stated_size
from detector.io.labels.locating import Locator, folded

ADDED_OBJECTS = "added-object-list.txt"
"""Penn-Fudan's list of the small and hidden people, which are ignored."""

_BOX = re.compile(
    r'bounding box for object (\d{1,9}) "([^"]*)"[^:]*: ?'
    r"\(([^,]*),([^)]*)\) ?- ?\(([^,]*),([^)]*)\)",
    re.I,
)


def read_pascal(path: Path, context: ReadContext) -> list[Entry]:
    added = _added_objects(path.parent, context.locator)
    name, size, count, marks = "", None, None, []
    for where, written in read_lines(path):
        line = " ".join(written.split())
        key, value = line.lower(), written.partition(":")[2].strip()
        if key.startswith("image filename"):
            name = value.strip('"')
        elif key.startswith("image size"):
            width, height, *_ = (*value.lower().split("x"), None)
            size = stated_size(width, height, where)
        elif key.startswith("objects with ground truth"):
            count = whole_number(value.partition("{")[0], "the number of objects", where)
        elif key.startswith("bounding box"):
            if not (box := _BOX.fullmatch(line)):
                raise PedhogError(f"{where}: the box should be (Xmin, Ymin) - (Xmax, Ymax)")
            edges = [number(edge, "a coordinate", where) for edge in box.groups()[2:]]
            ignored = (folded(path.stem), int(box[1])) in added
            marks.append(Mark(where, _class_name(box[2]), from_inclusive(*edges), ignored))
    if not name:
        raise PedhogError(f"{path}: not a PASCAL 1.00 label file: it has no 'Image filename'")
    if count is not None and count > len(marks):
        raise PedhogError(f"{path}: it announces {count} objects but has {len(marks)} boxes")
    spellings = name, f"{path.stem}.*"
    return [Entry(str(path), name, size, marks, label_file=path, spellings=spellings)]


def _class_name(label: str) -> str:
    """PASpersonWalking and PASpersonStanding are poses of one class, person."""
    match = re.match(r"PAS([a-z]+)", label)
    return match[1] if match else label


@lru_cache(maxsize=1)  # the files of a folder are read one after another
def _added_objects(home: Path, locator: Locator) -> set[tuple[str, int]]:
    path = locator.find(ADDED_OBJECTS, [home, home.parent])
    added = set()
    for where, line in read_lines(path) if path else ():
        *name, index = fields(line)
        stem = PureWindowsPath(" ".join(name)).stem
        added.add((folded(stem), whole_number(index, "the object's index", where)))
    return added
