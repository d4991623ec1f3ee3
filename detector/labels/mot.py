"""MOTChallenge sequences: gt/gt.txt beside a folder of frames and seqinfo.ini."""

import re
from pathlib import Path

from detector.errors import PedhogError
from detector.files.documents import fields, flag, number, read_lines, whole_number
from detector.files.folders import find_images
from detector.labels.entries import Entry, Mark, corners, stated_size
from detector.labels.locating import Locator

MAX_FRAMES = 1_000_000

# From MOT16 on: a person on a vehicle, a static person, a distractor, a reflection, a crowd.
_LIKE_A_PERSON = {2, 7, 8, 12, 13}
_COLUMNS = ("frame", "id", "left", "top", "width", "height")


def read_mot(path: Path, locator: Locator) -> list[Entry]:
    sequence = path.parent.parent if path.parent.name.lower() == "gt" else path.parent
    info_file = locator.below(sequence, ["seqinfo.ini"])
    info = _settings(info_file) if info_file else {}
    info_place = str(info_file or path)
    folder = locator.find(info.get("imdir", "img1"), [sequence]) or sequence
    frames = _frames(folder)
    length = whole_number(info.get("seqlength", 0), "seqLength", info_place)
    if length > MAX_FRAMES:
        raise PedhogError(f"{info_place}: seqLength is over the limit of {MAX_FRAMES:,} frames")
    size = stated_size(info.get("imwidth"), info.get("imheight"), info_place)

    names_file = locator.below(path.parent, ["labels.txt"])
    names = [name for _, name in read_lines(names_file)] if names_file else []
    marks: dict[int, list[Mark]] = {frame: [] for frame in (*range(1, length + 1), *frames)}
    for index, (where, line) in enumerate(read_lines(path)):
        values = fields(line)
        if values == [""] or (index == 0 and values[0].lower().startswith("frame")):
            continue
        frame = whole_number(values[0], "the frame", where)
        if frame < 1:
            raise PedhogError(f"{where}: MOT counts frames from 1, but this is frame {frame}")
        if mark := _mark(values, names, where):
            marks.setdefault(frame, []).append(mark)
    return [
        Entry(str(path), f"frame {frame} in {folder}", frames.get(frame), size, marks[frame])
        for frame in sorted(marks)
    ]


def _settings(path: Path) -> dict[str, str]:
    pairs = (line.partition("=") for _, line in read_lines(path))
    return {key.strip().lower(): value.strip(' \t"') for key, _, value in pairs}


def _frames(folder: Path) -> dict[int, Path]:
    """Images by the frame number in their names. Names that count from 0 are one behind."""
    frames: dict[int, Path] = {}
    for image in find_images(folder):
        if digits := re.findall(r"\d+", image.stem):
            if (frame := int(digits[-1])) in frames:
                raise PedhogError(f"{image}: its frame number is also that of {frames[frame]}")
            frames[frame] = image
    return {frame + (0 in frames): image for frame, image in frames.items()}


def _mark(values: list[str], names: list[str], where: str) -> Mark | None:
    if not len(_COLUMNS) <= len(values) <= 10:
        raise PedhogError(f"{where}: expected 6 to 10 values, starting {', '.join(_COLUMNS)}")
    left, top, width, height = (number(values[i], _COLUMNS[i], where) for i in range(2, 6))
    box = corners(left - 1, top - 1, width, height)
    ignored = len(values) > 6 and not flag(values[6], "the flag", where)
    # MOT15's ten columns end in a position in the world, where later sets have a class.
    kind = whole_number(values[7], "the class", where) if len(values) in (8, 9) else -1
    if 1 <= kind <= len(names):
        return Mark(where, names[kind - 1], box, ignored)
    if kind in (-1, 1) or kind in _LIKE_A_PERSON:
        return Mark(where, "person", box, ignored or kind in _LIKE_A_PERSON)
    return None if ignored else Mark(where, str(kind), box)
