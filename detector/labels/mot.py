"""MOTChallenge sequences: gt/gt.txt beside a folder of frames and seqinfo.ini."""

import re
from collections.abc import Iterator
from pathlib import Path

from detector.errors import PedhogError
from detector.files.documents import fields, flag, number, read_lines, whole_number
from detector.labels.entries import Entry, Mark, ReadContext, corners, stated_size
from detector.labels.locating import MAX_FRAMES, are_numbered, by_number, frame_files

# The classes on which TrackEval counts a detection as neither right nor wrong.
_DISTRACTORS = {2: "person on vehicle", 7: "static person", 8: "distractor", 12: "reflection"}
_MOT20_DISTRACTORS = {6: "non motorized vehicle"}
_CROWD = {13: "crowd"}
_COLUMNS = ("frame", "id", "left", "top", "width", "height")


def read_mot(path: Path, context: ReadContext) -> list[Entry]:
    locator = context.locator
    sequence = path.parent.parent if path.parent.name.lower() == "gt" else path.parent
    info_file = locator.below(sequence, ["seqinfo.ini"])
    info = _settings(info_file) if info_file else {}
    info_place = str(info_file or path)
    length = whole_number(info.get("seqlength", 0), "seqLength", info_place)
    if length > MAX_FRAMES:
        raise PedhogError(f"{info_place}: seqLength is over the limit of {MAX_FRAMES:,} frames")
    size = stated_size(info.get("imwidth"), info.get("imheight"), info_place)

    names_file = locator.below(path.parent, ["labels.txt"])
    names = [name for _, name in read_lines(names_file, comments=False)] if names_file else []
    distractors = dict(_DISTRACTORS)
    if info.get("name", sequence.name).upper().startswith("MOT20"):
        distractors |= _MOT20_DISTRACTORS
    if context.splits.purpose == "train":  # TrackEval scores a crowd, but it is no background
        distractors |= _CROWD
    marks: dict[int, list[Mark]] = {frame: [] for frame in range(1, length + 1)}
    for where, values in _rows(path):
        frame = whole_number(values[0], "the frame", where)
        if frame < 1:
            raise PedhogError(f"{where}: MOT counts frames from 1, but this is frame {frame}")
        marks.setdefault(frame, []).extend(_marks(values, names, distractors, where))

    folder = locator.find(info.get("imdir", "img1"), [sequence]) or sequence
    images = _by_frame(frame_files(folder), max(marks, default=0), from_cvat=bool(names))
    return [
        Entry(
            str(path),
            f"frame {frame} in {folder}",
            size,
            marks.get(frame, []),
            images.get(frame),
            frame=frame - 1,
        )
        for frame in sorted({*marks, *images})
    ]


def _settings(path: Path) -> dict[str, str]:
    pairs = (line.partition("=") for _, line in read_lines(path))
    return {key.strip().lower(): value.strip(' \t"') for key, _, value in pairs}


def _by_frame(images: list[Path], last: int, from_cvat: bool) -> dict[int, Path]:
    """Images by the frame number in their names. Names that count from 0 are one behind."""
    if from_cvat and not are_numbered(images, last):  # a task of photos keeps their names
        return dict(enumerate(images, 1)) if len(images) >= last else {}
    numbered = by_number(images)
    return {frame + (0 in numbered): image for frame, image in numbered.items()}


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    rows = [(where, values) for where, line in read_lines(path) if any(values := fields(line))]
    if rows and rows[0][1][0].lower().startswith("frame"):
        del rows[0]
    fewest = min((len(values) for _, values in rows), default=0)
    for where, values in rows:
        if not len(_COLUMNS) <= len(values) <= 10:
            raise PedhogError(f"{where}: expected 6 to 10 values, starting {', '.join(_COLUMNS)}")
        if len(values) == fewest + 1 and re.search(r",\d,\d{3}\b", ",".join(values[1:7])):
            raise PedhogError(
                f"{where}: it has one value more than other rows; write 1088, not 1,088"
            )
        yield where, values


def _marks(
    values: list[str], names: list[str], distractors: dict[int, str], where: str
) -> Iterator[Mark]:
    left, top, width, height = (number(values[i], _COLUMNS[i], where) for i in range(2, 6))
    box = corners(left - 1, top - 1, width, height)
    ignored = len(values) > 6 and not flag(values[6], "the flag", where)
    # MOT15's ten columns end in a position in the world, where later sets have a class.
    kind = whole_number(values[7], "the class", where) if len(values) in (8, 9) else -1
    if 1 <= kind <= len(names):
        yield Mark(where, names[kind - 1], box, ignored)
        plain = names[kind - 1].lower().replace("_", " ").replace(" mot ", " motorized ")
        if plain in distractors.values():
            yield from (Mark(where, name, box, ignored=True) for name in ("pedestrian", "person"))
    elif kind in (-1, 1) or kind in distractors:
        yield Mark(where, "person", box, ignored or kind in distractors)
    elif not ignored:
        yield Mark(where, str(kind), box)
