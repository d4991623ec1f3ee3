"""A folder of frames as one video."""

import configparser
import math
from dataclasses import replace
from itertools import islice
from pathlib import Path

from detector.base.errors import OptionError, PedhogError
from detector.base.files.documents import number, read_text
from detector.base.files.folders import find_images
from detector.io.media.frames import Frames, Moment, Selection
from detector.io.media.inputs import Kind, Source, natural_order
from detector.io.media.pictures import ImageFile


def frame_paths(folder: str) -> list[Path]:
    paths = find_images(folder)
    if len(parents := sorted({path.parent for path in paths})) > 1:
        raise PedhogError(
            f"{folder}: it has images in several folders, such as {parents[0]} and {parents[1]}; "
            "name the one that holds the frames"
        )
    return sorted(paths, key=natural_order)


def read_sequence(source: Source, selection: Selection) -> Frames:
    paths, rate = frame_paths(source.address), source.fps
    frames = (
        (Moment(index, round(index / rate, 6), min(selection.every, len(paths) - index) / rate), at)
        for index, at in enumerate(paths)
    )
    for moment, path in islice(selection.within(frames), 0, None, selection.every):
        yield moment, ImageFile(str(path))


def as_sequence(source: Source, fps: float | None) -> Source:
    """A folder of frames, at `fps` or else at the rate in its seqinfo.ini."""
    rate = fps or _stated_rate(Path(source.address))
    if rate is None:
        raise OptionError(
            f"{source.name}: a folder of frames needs --fps, or a seqinfo.ini with its frameRate"
        )
    return replace(source, kind=Kind.SEQUENCE, fps=rate)


def _stated_rate(folder: Path) -> float | None:
    """MOTChallenge keeps seqinfo.ini beside the folder of frames."""
    places = (place / "seqinfo.ini" for place in (folder, folder.resolve().parent))
    if not (path := next((place for place in places if place.is_file()), None)):
        return None
    settings = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        settings.read_string(read_text(path), path.name)
    except configparser.Error as error:
        raise PedhogError(f"{path}: {error.message.splitlines()[0]}") from error
    stated = (section["framerate"] for section in settings.values() if "framerate" in section)
    if (text := next(stated, None)) is None:
        return None
    if not 0 < (rate := number(text, "frameRate", str(path))) < math.inf:
        raise PedhogError(f"{path}: frameRate must be above 0, not {text}")
    return rate
