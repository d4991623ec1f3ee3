"""KITTI's object labels: a text file for each image, with a row for each object."""

import re
from pathlib import Path

from detector.base.errors import PedhogError
from detector.base.files.documents import number, read_lines
from detector.io.labels.entries import Entry, Mark, ReadContext, image_names

_EDGES = ("left", "top", "right", "bottom")
# KITTI's own scoring neither asks for these nor counts them as false positives.
_IGNORED_FOR = {"person_sitting": "Pedestrian", "van": "Car"}


def read_kitti(path: Path, context: ReadContext) -> list[Entry]:
    marks = []
    for where, line in read_lines(path):
        label, *rest = re.split(r"\s+(?=[-.\d])", line, maxsplit=1)
        values = "".join(rest).split()
        # A size, a place and an angle in space follow the box, and perhaps a score.
        if len(values) not in (7, 14, 15):
            raise PedhogError(
                f"{where}: expected a class and 14 numbers: truncation, occlusion, angle, "
                "left, top, right, bottom, and seven more"
            )
        x0, y0, x1, y1 = (number(values[i], edge, where) for i, edge in enumerate(_EDGES, 3))
        box = x0, y0, x1, y1
        if label.lower() == "dontcare":
            marks.append(Mark(where, None, box, ignored=True))
        else:
            marks.append(Mark(where, label, box))
        if similar := _IGNORED_FOR.get(label.lower()):
            marks.append(Mark(where, similar, box, ignored=True))
    return [Entry(str(path), path.stem, None, marks, label_file=path, spellings=image_names(path))]
