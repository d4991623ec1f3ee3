"""What the numbers in a row of YOLO text mean.

After the class comes a box (centre and size) or a polygon. Key points may follow a box, and a
score or a track id either. No row says which it is, so all the rows of a set are judged together.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from detector.base.errors import PedhogError
from detector.base.files.documents import number, read_lines, whole_number
from detector.io.labels.outlines import Box, bounds

_MARGIN = 0.05  # of the image: how far a key point may lie outside its box, or a box outside


class YoloRow(NamedTuple):
    where: str
    class_index: int
    values: list[float]


def read_rows(path: Path) -> list[YoloRow]:
    rows = []
    for where, line in read_lines(path):
        if not (text := line.replace('"', "").strip(",; \t")):  # a spreadsheet's empty row
            continue
        kind, *rest = _values(text)
        index = whole_number(kind, "the class", where)
        if len(rest) < 4:
            raise PedhogError(f"{where}: expected a class, then centre x and y, width and height")
        rows.append(YoloRow(where, index, [number(x, "a coordinate", where) for x in rest]))
    return rows


def _values(line: str) -> list[str]:
    """Commas part the values, unless spaces or semicolons do: then they are decimal commas."""
    values = re.split(r",?[\s;][\s;,]*", line)
    if len(values) < 5:
        return [part for value in values for part in value.split(",")]
    return [value.replace(",", ".") for value in values]


class RowMeanings:
    """Which lengths of row are polygons, in a set that does not declare key points."""

    def __init__(self, rows: list[YoloRow], notes: list[str]) -> None:
        by_length = defaultdict(list)
        for row in rows:
            if len(row.values) >= 6:
                by_length[len(row.values)].append(row)
        # Only polygons differ in length by more than a track id.
        vary = bool(by_length) and max(by_length) - min(by_length) > 1
        self._polygons = {n for n, same in by_length.items() if _are_polygons(same, vary, notes)}
        self._have_ids = any(_is_id(r.values[-1]) for n in self._polygons for r in by_length[n])

    def box(self, row: YoloRow) -> Box:
        values = row.values
        if len(values) in self._polygons:
            extras = len(values) % 2 or 2 * self._have_ids
            outline = values[: len(values) - extras]
            box = bounds(zip(outline[::2], outline[1::2], strict=True))
        else:
            box = _centred(values)
        if min(box[2:]) > 2:
            raise PedhogError(f"{row.where}: values should be shares of the image, from 0 to 1")
        return box


def _are_polygons(rows: list[YoloRow], lengths_vary: bool, notes: list[str]) -> bool:
    """For rows of one length."""
    table, length = [row.values for row in rows], len(rows[0].values)
    # Each key point is x, y and a visibility of 0, 1 or 2, or in predictions a confidence.
    visibilities = [value for values in table for value in values[6::3]]
    if set(visibilities) <= {0, 1, 2} and (2 in visibilities or length >= 13):
        return False
    if length == 6 and any(_is_id(value) for values in table for value in values[4:]):
        return False
    if lengths_vary:
        return True
    if length >= 19 and all(_fits_key_points(values, 3) for values in table):
        return False

    if length == 6 and all(1 in values[4:] for values in table):
        polygon, reading, other = False, "a box with a score and a track id", "a triangle"
    elif length % 2 and any(all(_fits_key_points(v, step) for v in table) for step in (2, 3)):
        polygon, reading, other = False, "a box with key points", "a polygon with a score"
    elif all(_fits_key_points(values, 2) for values in table):
        polygon, reading = True, "a polygon"
        other = "a box with key points, which kpt_shape in the set's YAML file would declare"
    else:
        return True
    notes.append(
        f"{rows[0].where}: each row of {length + 1} values is read as {reading}, "
        f"but could be {other}"
    )
    return polygon


def _fits_key_points(values: list[float], step: int) -> bool:
    """Whether this can be a box in the image, with points in it. Absent points are at 0, 0."""
    x0, y0, x1, y1 = _centred(values)
    last = len(values) - step + 1
    return (min(x0, y0) >= -_MARGIN and max(x1, y1) <= 1 + _MARGIN) and all(
        x == y == 0 or (x0 - _MARGIN <= x <= x1 + _MARGIN and y0 - _MARGIN <= y <= y1 + _MARGIN)
        for x, y in zip(values[4:last:step], values[5::step], strict=False)
    )


def _is_id(value: float) -> bool:
    """Whether it cannot be a coordinate or a score."""
    return value > 1 and value.is_integer()


def _centred(values: list[float]) -> Box:
    x, y, width, height = values[:4]
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
