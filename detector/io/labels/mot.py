"""MOTChallenge sequences: gt/gt.txt beside a folder of frames and seqinfo.ini."""

from collections.abc import Iterator
from pathlib import Path

from detector.base.errors import PedhogError
from detector.base.files.documents import (
    MAX_TEXT_BYTES,
    flag,
    read_lines,
    stream_lines,
    whole_number,
)
from detector.io.labels.entries import Entry, Mark, ReadContext, stated_size
from detector.io.labels.locating import MAX_FRAMES, are_numbered, by_number, frame_files
from detector.io.labels.mot_rows import BoxRow, mot_rows

# The classes on which TrackEval counts a detection as neither right nor wrong.
_DISTRACTORS = {2: "person on vehicle", 7: "static person", 8: "distractor", 12: "reflection"}
_MOT20_DISTRACTORS = {6: "non motorized vehicle"}
_CROWD = {13: "crowd"}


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
    for row in mot_rows(stream_lines(path, MAX_TEXT_BYTES)):
        if (frame := row.whole_number("frame")) < 1:
            raise PedhogError(f"{row.where}: MOT counts frames from 1, but this is frame {frame}")
        marks.setdefault(frame, []).extend(_marks(row, names, distractors))

    folder = context.images or locator.find(info.get("imdir", "img1"), [sequence]) or sequence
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
