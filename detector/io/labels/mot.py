"""MOTChallenge's sequences, and any table with a row for each box in each frame."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from detector.base.errors import PedhogError
from detector.base.files import documents
from detector.base.files.documents import Row, TextLine, flag, number, whole_number
from detector.io.labels.labelled import Entry, Mark, ReadContext, stated_size
from detector.io.labels.locating import MAX_FRAMES, frame_images
from detector.io.labels.outlines import Box, corners

# The classes on which TrackEval counts a detection as neither right nor wrong.
_DISTRACTORS = {2: "person on vehicle", 7: "static person", 8: "distractor", 12: "reflection"}
_MOT20_DISTRACTORS = {6: "non motorized vehicle"}
_CROWD = {13: "crowd"}

_log = logging.getLogger(__name__)

_MOT = ("frame", "id", "left", "top", "width", "height", "score")
_SPELLINGS = {
    "frame": "frame(id|no|nr|num|number|idx|index)|fn",
    "id": "(track|tracker|tracking|object|obj|person|target)id|track|identity",
    "score": "conf|confidence|flag|active|consider|notignored",
    "class": "class(id|name)|cls|category(id)?|label",
    "left": "bb(ox)?(left|x)|xmin|xtl",
    "top": "bb(ox)?(top|y)|ymin|ytl",
    "right": "xmax|xbr",
    "bottom": "ymax|ybr",
    "width": "(bb|bbox|box)?w(idth)?",
    "height": "(bb|bbox|box)?h(eight)?",
    "cx": "xc|xcent(er|re)|cent(er|re)x",
    "cy": "yc|ycent(er|re)|cent(er|re)y",
}
# The first that a header has decides, since a width may also be the frame's.
_BOXES = (
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
    *((x, y, "width", "height") for x, y in (("left", "top"), ("x1", "y1"), "xy", ("cx", "cy"))),
)
_MAX_COLUMNS = 1000  # of a header; further ones are not looked at
_NUMBER = re.compile(r"-?\d[\d.,e+]*")


@dataclass
class BoxRow:
    where: str
    cells: dict[str, str]
    """By the name of their column. Empty ones are left out."""
    box_columns: tuple[str, ...]
    row: Row
    is_short: bool
    """Whether it has fewer values than the header or the row above."""

    def number(self, name: str) -> float:
        """Where commas part no cells, a spreadsheet may write them for decimal points."""
        cell = self.cells.get(name, "")
        has_commas = (
            "," in cell and name not in _MOT[:2] and documents.separator_of(self.row.text) != ","
        )
        return number(cell or None, name, self.where, has_commas)

    def whole_number(self, name: str) -> int:
        value = self.number(name)
        return int(value) if value.is_integer() else whole_number(value, name, self.where)

    def box(self) -> Box:
        x, y, third, fourth = map(self.number, self.box_columns)
        if self.box_columns[2] != "width":
            return x, y, third, fourth
        if self.box_columns[0] == "cx":
            return corners(x - third / 2, y - fourth / 2, third, fourth)
        return corners(x - 1, y - 1, third, fourth)  # MOTChallenge counts pixels from 1


def read_mot(path: Path, context: ReadContext) -> list[Entry]:
    """gt/gt.txt beside a folder of frames and seqinfo.ini."""
    locator = context.locator
    sequence = path.parent.parent if path.parent.name.lower() == "gt" else path.parent
    info_file = locator.below(sequence, ["seqinfo.ini"])
    info = documents.read_settings(info_file) if info_file else {}
    info_place = str(info_file or path)
    length = whole_number(info.get("seqlength", 0), "seqLength", info_place)
    if length > MAX_FRAMES:
        raise PedhogError(f"{info_place}: seqLength is over the limit of {MAX_FRAMES:,} frames")
    size = stated_size(info.get("imwidth"), info.get("imheight"), info_place)

    names_file = locator.below(path.parent, ["labels.txt"])
    names = (
        [name for _, name in documents.read_lines(names_file, comments=False)] if names_file else []
    )
    distractors = dict(_DISTRACTORS)
    if info.get("name", sequence.name).upper().startswith("MOT20"):
        distractors |= _MOT20_DISTRACTORS
    if context.splits.purpose == "train":  # TrackEval scores a crowd, but it is no background
        distractors |= _CROWD
    marks: dict[int, list[Mark]] = {frame: [] for frame in range(1, length + 1)}
    for row in mot_rows(documents.stream_lines(path)):
        if (frame := row.whole_number("frame")) < 1:
            raise PedhogError(f"{row.where}: MOT counts frames from 1, but this is frame {frame}")
        marks.setdefault(frame, []).extend(_marks(row, names, distractors))

    folder = context.images or locator.find(info.get("imdir", "img1"), [sequence]) or sequence
    images = frame_images(folder, max(marks, default=0), may_be_photos=bool(names))
    images = {frame + (0 in images): image for frame, image in images.items()}  # MOT counts from 1
    entries = []
    for frame in sorted({*marks, *images}):
        name, image = f"frame {frame} in {folder}", images.get(frame)
        entries.append(Entry(str(path), name, size, marks.get(frame, []), image, frame=frame - 1))
    return entries


def _marks(row: BoxRow, names: list[str], distractors: dict[int, str]) -> Iterator[Mark]:
    where, box = row.where, row.box()
    ignored = not flag(row.cells.get("score", 1), "the flag", where)
    kind = row.whole_number("class") if "class" in row.cells else -1
    if 1 <= kind <= len(names):
        yield Mark(where, names[kind - 1], box, ignored)
        plain = names[kind - 1].lower().replace("_", " ").replace(" mot ", " motorized ")
        if plain in distractors.values():
            yield from (Mark(where, name, box, ignored=True) for name in ("pedestrian", "person"))
    elif kind in (-1, 1) or kind in distractors:
        yield Mark(where, "person", box, ignored or kind in distractors)
    elif not ignored:
        yield Mark(where, str(kind), box)


def mot_rows(lines: Iterable[TextLine], is_quiet: bool = False) -> Iterator[BoxRow]:
    header: list[str] = []
    names: list[str] = []
    box, above = None, None
    for row in documents.table_rows(lines, starts_table):
        where, values, _ = row
        if above is None and not _are_numbers(values):
            header = values[1:] if values[0] == "#" else values
            box = _box_columns(names := _names(header))
            if not box and not row.text.endswith("\n"):  # it was cut short
                return
            if not box and names[0] != "frame":
                raise PedhogError(f"{where}: the header names no box, such as x0, y0, x1, y1")
            if not box and not is_quiet:
                _log.warning(f"{where}: its columns are read as MOT's: {', '.join(_MOT)}")
        elif values != header and not row.text.startswith("#"):  # joined files repeat the header
            if box and any(values[len(names) :]):
                raise PedhogError(f"{where}: it has more values than the header's {len(names)}")
            if not box:
                names = _mot_names(row, above or row)
            cells = {name: cell for name, cell in zip(names, values, strict=False) if cell}
            is_short = len(values) < (len(names) if box else len((above or row).values))
            yield BoxRow(where, cells, box or _MOT[2:6], row, is_short)
        above = row


def _mot_names(row: Row, above: Row) -> list[str]:
    shorter, longer = sorted([row, above], key=lambda each: len(each.values))
    has_one_more = len(longer.values) == len(shorter.values) + 1 and "\n" in shorter.text
    if has_one_more and re.search(r",\d,\d{3}\b", ",".join(longer.values[1:7])):
        raise PedhogError(f"{longer.where}: it has a value too many; write 1088, not 1,088")
    # MOT15's ten columns end in a position in the world, where later sets have a class.
    count = len(row.values) - (not row.values[-1])
    return [*_MOT, "class"] if count in (8, 9) else [*_MOT]


def starts_table(line: str) -> bool:
    """Whether a line is a header or a row, rather than a title or a comment."""
    values = documents.fields(line.lstrip("# "))
    if _are_numbers(values):
        return not line.startswith("#")
    names = _names(values)
    is_wide = sum(map(bool, values)) >= 6 and not line.startswith("#")
    is_header = is_wide and (names[0] == "frame" or documents.separator_of(line) != " ")
    return is_header or bool(_box_columns(names))


def _are_numbers(values: list[str]) -> bool:
    numbers = [bool(_NUMBER.fullmatch(value)) for value in values]
    return numbers[:2] == [True, True] or sum(numbers) >= 5


def _names(header: list[str]) -> list[str]:
    """A column's usual name, unless another column has that already."""
    names = [documents.column_name(name) for name in header[:_MAX_COLUMNS]]
    for usual, spelling in _SPELLINGS.items():
        places = [place for place, name in enumerate(names) if re.fullmatch(spelling, name)]
        # Beside a track_id, an id numbers the rows.
        if places and (usual not in names or usual == "id"):
            names = ["" if name == usual else name for name in names]
            names[places[0]] = usual
    # Of two columns with one name, the first counts: MOT's own x and y come last.
    return ["" if name in names[:place] else name for place, name in enumerate(names)]


def _box_columns(names: list[str]) -> tuple[str, ...] | None:
    return next((box for box in _BOXES if set(box) <= set(names)), None)
