"""Labels in plain text: PASCAL 1.00, KITTI, OpenCV and TensorFlow's CSV."""

import re
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from detector.base.errors import PedhogError
from detector.base.files import documents
from detector.base.files.documents import THOUSANDS, number, text_value, whole_number
from detector.io.labels.labelled import Entry, Mark, ReadContext, stated_size
from detector.io.labels.locating import Locator, folded, image_names
from detector.io.labels.outlines import EDGES, corners, from_inclusive

ADDED_OBJECTS = "added-object-list.txt"
"""Penn-Fudan's list of the small and hidden people, which are ignored."""

_PASCAL_BOX = re.compile(
    r'bounding box for object (\d{1,9}) "([^"]*)"[^:]*: ?'
    r"\(([^,]*),([^)]*)\) ?- ?\(([^,]*),([^)]*)\)",
    re.I,
)

# KITTI's own scoring neither asks for these nor counts them as false positives.
_IGNORED_FOR = {"person_sitting": "Pedestrian", "van": "Car"}

_SIDES = ("width", "height")
_IMAGE = ("filename", "imagename", "imagepath", "image", "file", "path", "imageid", "frame")
_CLASS = ("class", "label", "classname", "labelname", "category", "name", "classid")


def read_pascal(path: Path, context: ReadContext) -> list[Entry]:
    """PASCAL 1.00, as in INRIA and Penn-Fudan: a file for each image."""
    added = _added_objects(path.parent, context.locator)
    name, size, count, marks = "", None, None, []
    for where, written in documents.read_lines(path):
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
            if not (box := _PASCAL_BOX.fullmatch(line)):
                raise PedhogError(f"{where}: the box should be (Xmin, Ymin) - (Xmax, Ymax)")
            edges = [number(edge, "a coordinate", where) for edge in box.groups()[2:]]
            ignored = (folded(path.stem), int(box[1])) in added
            label = re.sub(r"^PAS([a-z]+).*", r"\1", box[2])  # PASpersonWalking is a person
            marks.append(Mark(where, label, from_inclusive(*edges), ignored))
    if not name:
        raise PedhogError(f"{path}: not a PASCAL 1.00 label file: it has no 'Image filename'")
    if count is not None and count > len(marks):
        raise PedhogError(f"{path}: it announces {count} objects but has {len(marks)} boxes")
    spellings = name, f"{path.stem}.*"
    return [Entry(str(path), name, size, marks, label_file=path, spellings=spellings)]


@lru_cache(maxsize=1)  # the files of a folder are read one after another
def _added_objects(home: Path, locator: Locator) -> set[tuple[str, int]]:
    path = locator.find(ADDED_OBJECTS, [home, home.parent])
    added = set()
    for where, line in documents.read_lines(path) if path else ():
        *name, index = documents.fields(line)
        stem = PureWindowsPath(" ".join(name)).stem
        added.add((folded(stem), whole_number(index, "the object's index", where)))
    return added


def read_kitti(path: Path, context: ReadContext) -> list[Entry]:
    """A file for each image, with a row for each object."""
    marks = []
    for where, line in documents.read_lines(path):
        label, *rest = re.split(r"\s+(?=[-.\d])", line, maxsplit=1)
        values = "".join(rest).split()
        # A size, a place and an angle in space follow the box, and perhaps a score.
        if len(values) not in (7, 14, 15):
            raise PedhogError(
                f"{where}: expected a class and 14 numbers: truncation, occlusion, angle, "
                "left, top, right, bottom, and seven more"
            )
        edges = enumerate(("left", "top", "right", "bottom"), 3)
        x0, y0, x1, y1 = (number(values[place], edge, where) for place, edge in edges)
        box = x0, y0, x1, y1
        if label.lower() == "dontcare":
            marks.append(Mark(where, None, box, ignored=True))
        else:
            marks.append(Mark(where, label, box))
        if similar := _IGNORED_FOR.get(label.lower()):
            marks.append(Mark(where, similar, box, ignored=True))
    return [Entry(str(path), path.stem, None, marks, label_file=path, spellings=image_names(path))]


def read_opencv_info(path: Path, context: ReadContext) -> list[Entry]:
    """The info.dat of its annotation tool: a line for each image, with a count and the boxes."""
    entries: dict[str, Entry] = {}
    for where, line in documents.read_lines(path):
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


def read_tensorflow_csv(path: Path, context: ReadContext) -> list[Entry]:
    """The table of its object detection tutorials: a header, then a row for each box."""
    rows = documents.table_rows(documents.stream_lines(path), re.compile("(?i)x[_ -]?min").search)
    header = next((row.values for row in rows), [])
    columns = [documents.column_name(name) for name in header]
    image_column = next((name for name in _IMAGE if name in columns), None)
    class_column = next((name for name in _CLASS if name in columns), None)
    if image_column is None or not set(EDGES) <= set(columns):
        raise PedhogError(f"{path}: its header should name filename, class, {', '.join(EDGES)}")

    entries: dict[str, Entry] = {}
    body = list(rows)
    telling = (cell for row in body for cell in row.values if not THOUSANDS.fullmatch(cell))
    has_commas = any(re.fullmatch(r"-?\d+,\d+", cell) for cell in telling)
    for where, values, _ in body:
        if values == header:  # joined files repeat it
            continue
        if any(values[len(columns) :]):
            raise PedhogError(f"{where}: it has more values than the header's {len(columns)}")
        row = {column: cell for column, cell in zip(columns, values, strict=False) if cell}
        name = text_value(row.get(image_column), "the image's name", where)
        if name not in entries:
            width, height = (number(row.get(s, 0), s, where, has_commas) for s in _SIDES)
            size, subset = stated_size(width, height, where), row.get("split", "")
            entries[name] = Entry(where, name, size, label_file=path, subset=subset)
        if any(row.get(edge) for edge in EDGES):  # otherwise the image has no objects
            x0, y0, x1, y1 = (number(row.get(edge), edge, where, has_commas) for edge in EDGES)
            label = text_value(row.get(class_column), "class", where) if class_column else "object"
            entries[name].marks.append(Mark(where, label, (x0, y0, x1, y1)))
    return list(entries.values())
