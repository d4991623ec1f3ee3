"""What `--fps` and `--join` make of the inputs."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from detector.base.errors import OptionError
from detector.base.files.folders import iter_files
from detector.io.media.inputs import VIDEO_ENDINGS, Kind, Source, natural_order
from detector.io.media.sequences import as_sequence
from detector.io.media.video import GUESSED_RATE, UNUSED_RATE, read_header
from detector.io.media.web import is_on_the_web

_log = logging.getLogger(__name__)


def as_recordings(
    sources: Iterable[Source], fps: float | None = None, join: bool = False
) -> list[Source]:
    """Each folder becomes a sequence of frames, or with `join` all videos become one source."""
    sources = [_timed(source, fps) for source in (_joined(list(sources)) if join else sources)]
    if fps is None:
        return sources
    # Whether these have timestamps shows only once they are open.
    sources = [
        replace(source, fps=fps) if source.is_stdin or is_on_the_web(source.address) else source
        for source in sources
    ]
    for source in sources:
        if source.kind in (Kind.VIDEO, Kind.LIVE) and not source.fps:
            _log.warning(f"{source.name}: {UNUSED_RATE}")
    return sources


def _timed(source: Source, fps: float | None) -> Source:
    if source.kind is Kind.FOLDER:
        return as_sequence(source, fps)
    if source.kind is Kind.IMAGE:
        advice = "it is not a video; tracking needs a video, or a folder of frames with --fps"
        return replace(source, kind=Kind.FAILED, error=f"{source.name}: {advice}")
    if source.kind is not Kind.VIDEO:
        return source
    headers = (read_header(path) for path in source.files)
    if fps:
        return replace(source, fps=fps) if any(header.is_raw for header in headers) else source
    if any(header.lacks_rate for header in headers):
        _log.warning(f"{source.name}: {GUESSED_RATE}")
    return source


def _joined(sources: list[Source]) -> list[Source]:
    """A missing video keeps its place, as a gap. Other inputs that fail stay apart."""
    sources = [replace(each, kind=Kind.VIDEO) if _is_missing(each) else each for each in sources]
    others = [source for source in sources if source.kind in (Kind.FAILED, Kind.IMAGE)]
    # A file that is named twice would be counted twice.
    parts = {Path(part.address).resolve(): part for each in sources for part in _videos(each)}
    ordered = sorted(parts.values(), key=lambda part: natural_order(Path(part.address).absolute()))
    if not ordered:
        return others
    return [replace(ordered[0], parts=tuple(part.address for part in ordered)), *others]


def _is_missing(source: Source) -> bool:
    is_file_name = source.name == source.address and not set("*?[") & set(source.address)
    is_video = Path(source.address).suffix.lower() in VIDEO_ENDINGS
    return source.kind is Kind.FAILED and is_file_name and is_video


def _videos(source: Source) -> Iterator[Source]:
    if source.kind is Kind.VIDEO:
        yield source
    elif source.kind is Kind.LIVE:
        raise OptionError(f"{source.name}: --join takes video files, not streams or cameras")
    elif source.kind is Kind.FOLDER:
        paths = [p for p in iter_files(source.address) if p.suffix.lower() in VIDEO_ENDINGS]
        if not paths:
            raise OptionError(f"{source.name}: --join takes video files, and this folder has none")
        yield from (replace(source, kind=Kind.VIDEO, address=str(path)) for path in paths)
