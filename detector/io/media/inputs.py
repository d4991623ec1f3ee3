"""What each INPUT of a command stands for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import takewhile
from pathlib import Path
from typing import Any

from detector.base.errors import OptionError, PedhogError, check_type
from detector.base.files.folders import IMAGE_ENDINGS, find_images
from detector.io.media.pictures import NO_CORRECTION, Correction
from detector.io.media.urls import mistyped_name, split_url, without_password

VIDEO_ENDINGS = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".ogv", ".flv", ".wmv", ".asf"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".dav", ".mjpeg", ".264", ".h264", ".h265", ".hevc"}
    | {".mjpg", ".265", ".vob", ".mxf"}
)
STDIN = "-"
WEBCAM = re.compile(r"camera:(\d+)")
URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?[]")


class Kind(Enum):
    IMAGE = auto()
    FOLDER = auto()
    VIDEO = auto()
    SEQUENCE = auto()
    """A folder of frames that is read as one video."""
    LIVE = auto()
    """A camera, a URL or stdin: whatever can be read only once."""
    FAILED = auto()


@dataclass(frozen=True)
class Source:
    kind: Kind
    address: str
    """A path as the user gave it, `camera:N`, or a URL that may hold a password."""
    base: str = ""
    """The folder that the user named, or in which they named the file or the pattern."""
    error: str = ""
    fps: float = 0.0
    """The rate of a sequence or of a raw stream."""
    given_name: str = ""
    parts: tuple[str, ...] = ()
    """The video files of a joined recording. `address` is the first."""
    correction: Correction = NO_CORRECTION
    is_polled: bool = True
    """Whether a picture on the web is a camera's snapshot, which is fetched again and again."""

    @property
    def files(self) -> tuple[str, ...]:
        return self.parts or (self.address,)

    @property
    def is_stdin(self) -> bool:
        return self.kind is Kind.LIVE and self.address == STDIN

    @property
    def is_unattended(self) -> bool:
        """A camera or a URL, which may go on for ever."""
        return self.kind is Kind.LIVE and not self.is_stdin

    @property
    def name(self) -> str:
        """What records and messages call it."""
        if self.kind is Kind.LIVE and not self.given_name:
            return without_password(self.address)
        return self.given_name or self.address


def resolve(inputs: Any, correction: Correction = NO_CORRECTION) -> list[Source]:
    """Expand patterns, and tell the kind of one input or of each in a list. No folder is read."""
    listed = inputs if isinstance(inputs, list | tuple) else [inputs]
    for each in listed:
        check_type("source", each, str | os.PathLike, "a path, a pattern, a URL or 'camera:N'")
    sources = _told_apart(source for each in listed for source in _resolve(os.fsdecode(each)))
    return [replace(source, correction=correction) for source in sources]


def image_files(inputs: Iterable[Path]) -> list[Path]:
    """The images in these folders, files and patterns, each once."""
    found: list[Path] = []
    for source in resolve(list(inputs)):
        if source.kind not in (Kind.FOLDER, Kind.IMAGE):
            raise PedhogError(source.error or f"{source.name}: this must be an image, not a video")
        path = Path(source.address)
        found += find_images(path) if source.kind is Kind.FOLDER else [path]
    return list(dict.fromkeys(found))


def unfolded(sources: Iterable[Source], skip: Path | None = None) -> Iterator[Source]:
    """The sources with each folder replaced by its images, except for those below `skip`."""
    skipped = skip and os.path.realpath(skip)
    for source in sources:
        if source.kind is not Kind.FOLDER:
            yield source
            continue
        try:
            for path in find_images(source.address):
                if not (skipped and Path(os.path.realpath(path.parent)).is_relative_to(skipped)):
                    yield replace(source, kind=Kind.IMAGE, address=str(path))
        except PedhogError as error:
            yield Source(Kind.FAILED, source.address, error=str(error))


def is_video(path: Path) -> bool:
    """By its ending. Where that says nothing, FFmpeg is asked for a second frame."""
    if _is_media(path) or not path.is_file():
        return path.suffix.lower() in VIDEO_ENDINGS
    from detector.io.media.video import holds_video  # here, so that photos do not load FFmpeg

    return holds_video(path)


def _told_apart(sources: Iterable[Source]) -> Iterator[Source]:
    """URLs that differ only in what is hidden are numbered."""
    addresses: dict[str, list[str]] = {}
    for source in sources:
        if source.kind is Kind.LIVE:
            alike = addresses.setdefault(source.name, [])
            if source.address not in alike:
                alike.append(source.address)
            if place := alike.index(source.address):
                source = replace(source, given_name=f"{source.name}#{place + 1}")
        yield source


def _resolve(text: str) -> list[Source]:
    if URL.match(text):
        try:
            split_url(text)
        except OptionError as error:
            return [_failed(text, str(error))]
    if URL.match(text) or WEBCAM.fullmatch(text):
        return [Source(Kind.LIVE, text)]
    if os.path.exists(text):  # noqa: PTH110 (Path("") exists, and Path raises on a long name)
        return [_existing(text, text if Path(text).is_dir() else str(Path(text).parent))]
    if text == STDIN:
        return [Source(Kind.LIVE, text)]
    if _WILDCARD.search(text):
        return _matches(text) or [_failed(text, "no image or video has or matches this name")]
    return [_failed(text, "no such file or folder")]


def _failed(text: str, why: str) -> Source:
    name = mistyped_name(text)
    return Source(Kind.FAILED, text, error=f"{name}: {why}", given_name=name)


def _matches(pattern: str) -> list[Source]:
    # Leading folders that exist are taken as they are, brackets and all.
    folders = reversed(Path(pattern).parents)
    *_, base = Path(), *takewhile(os.path.isdir, folders)
    rest = str(Path(pattern).relative_to(base)) if base.parts else pattern
    matches = (base / match for match in glob.iglob(rest, root_dir=base, recursive=True))  # noqa: PTH207
    # With **, a folder's contents match by themselves.
    return [
        _existing(str(path), str(base))
        for path in sorted(matches)
        if ("**" not in rest if path.is_dir() else _is_media(path))
    ]


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_ENDINGS | VIDEO_ENDINGS


def _existing(address: str, base: str) -> Source:
    path = Path(address)
    if path.is_dir():
        return Source(Kind.FOLDER, address, base)
    return Source(Kind.VIDEO if is_video(path) else Kind.IMAGE, address, base)
