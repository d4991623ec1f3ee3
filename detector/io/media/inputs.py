"""What each INPUT of a command stands for, and its name without passwords or tokens."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

from detector.base.errors import OptionError, PedhogError, check_type
from detector.base.files.folders import IMAGE_ENDINGS, find_images
from detector.base.hiding import HIDDEN, without_secrets
from detector.io.media.frames import NO_CORRECTION, Correction

VIDEO_ENDINGS = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".ogv", ".flv", ".wmv", ".asf"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".dav", ".mjpeg", ".264", ".h264", ".h265", ".hevc"}
    | {".mjpg", ".265", ".vob", ".mxf"}
)
STDIN = "-"
WEBCAM = re.compile(r"camera:(\d+)")
URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?[]")

_PARTS = re.compile(r"([^/]*//)(?:([^/?#]*)@)?([^/?#]*)(.*)", re.DOTALL)
_NO_USER_NAME = re.compile(r"(\d+(\.\d+){3}|\[[\da-f:.]+\]|localhost)(:\d+)?", re.IGNORECASE)
_ESCAPE = "in a password, write # as %23, / as %2F and ? as %3F; after the host, write @ as %40"

_SECRET_KEY = (
    r"(?:pas|pw|psw|token|key|secret|auth|jwt|signature|credential|session|hmac|ticket|cookie)\w*"
    r"|(?<![a-z])(?:sig|sign|sid|psk|pin|otp|code|hash|md5|policy|bearer|hdnts|hdnea|hdntl)"
)
# People do not escape a secret, so it runs to the next &. Some recorders put their fields in the
# path instead, as in /user=ann_password=sesame_channel=1_stream=0.sdp.
_VALUE = r".*?(?=&|\Z|[_;,/?](?:channel|chn?|cam|camera|stream|subtype|profile)(?:=|s?/?\d+\Z))"
_FIELD = re.compile(rf"((?:{_SECRET_KEY})(?:=|%3D)){_VALUE}", re.IGNORECASE | re.DOTALL)
_FIELD_WITH_HASH = re.compile(r"(?:pas|pw|psw)\w*=[^&]*#", re.IGNORECASE)  # the web cuts it there
_SRT_STREAM = re.compile(r"^(srt://.*?streamid=)[^&]*", re.IGNORECASE)
# Up to the last @, because people do not escape the @, / or # in a password.
_LOGIN = re.compile(r"(://+)([^:/]*):.*@", re.DOTALL)
_MISTYPED_LOGIN = re.compile(
    r"^((?:\w:[\\/])?+.*?(?::/*|\b(?:rt[sm]ps?|https?|srt)/+)).*@", re.IGNORECASE | re.DOTALL
)
_NO_PORT = re.compile(r"^(\w+:/+[^:/@\[]*:)(?!\d*(?:[/?#]|\Z))[^@]*\Z")  # the @ was forgotten
_LONE_TOKEN = re.compile(r"(?<=://)[^:/?]*@(?!.*:\*\*\*@)")
_ESCAPED_LOGIN = re.compile(r"(%3A%2F%2F)[^&]*(?=%40)", re.IGNORECASE)
_WEB_TOKEN = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]*")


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


def split_url(url: str) -> SplitResult:
    """Refuses one whose password could be taken for a host, or be sent to the wrong one."""
    parts = _PARTS.fullmatch(url.strip())
    if not parts:
        raise OptionError("a URL must be like SCHEME://USER:PASSWORD@HOST:PORT")
    scheme, login, host, rest = parts.groups("")
    own = re.split(r"=\w+://", rest)[0]  # a field may hold another URL
    is_cut = "@" in own and ":" in login + host + own.rpartition("@")[0]
    is_field_cut = scheme.lower().startswith("http") and _FIELD_WITH_HASH.search(rest)
    if is_field_cut or (is_cut and not _NO_USER_NAME.fullmatch(host)):
        raise OptionError(f"it is unclear where its password ends: {_ESCAPE}")
    login = quote(login, safe="%:", errors="surrogateescape") + "@" * bool(login)
    try:
        split = urlsplit(scheme + login + host + rest)
        _ = split.port
    except ValueError:
        raise OptionError("its host or port is wrong; write USER:PASSWORD@HOST:PORT") from None
    return split


def host_of(url: str) -> str:
    """As it is typed in a URL, so an IPv6 address keeps its brackets."""
    parts = _PARTS.fullmatch(url)
    return re.sub(r":\d*\Z", "", parts[3]).lower() if parts else ""


def without_password(url: str) -> str:
    url = without_secrets(url)
    url = _LOGIN.sub(lambda login: f"{login[1]}{_unless_random(login[2], 16)}:{HIDDEN}@", url)
    url = _LONE_TOKEN.sub(f"{HIDDEN}@", url)
    for secret in (_NO_PORT, _ESCAPED_LOGIN, _SRT_STREAM, _FIELD):
        url = secret.sub(rf"\1{HIDDEN}", url)
    url = _WEB_TOKEN.sub(HIDDEN, url)
    # No list of keys is complete, so a field and a part of the path are also judged by their look.
    url = re.sub(r"(?<==)[^&]+", lambda value: _unless_random(value[0], 20), url)
    if parts := _PARTS.fullmatch(url):
        path = re.sub(r"(?a)(?<![\w%=-])[\w-]{16,}", lambda word: _unless_key(word[0]), parts[4])
        return url[: parts.start(4)] + path
    return url


def mistyped_name(text: str) -> str:
    """What to call an input that is neither a file nor a sound URL, and may be meant as either."""
    name = _MISTYPED_LOGIN.sub(rf"\1{HIDDEN}@", without_secrets(text))
    return without_password(name) if re.search(r"\w\w:|\?.*=", name) else name


def _unless_random(text: str, length: int) -> str:
    """Words and dates do not have so many letters and digits in a row."""
    runs = re.findall(rf"[A-Za-z0-9+%]{{{length},}}", text)
    return HIDDEN if any(not (run.isalpha() or run.isdigit()) for run in runs) else text


def _unless_key(word: str) -> str:
    """A key may also hold - and _, or no digit. It then shows by how often its characters turn."""
    undated = re.sub(r"\d{8}T\d{6}Z?", "-", word)
    turns = re.findall(r"[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])", undated)
    is_key = 4 * len(turns) >= len(word) or _unless_random(undated, 16) == HIDDEN
    return HIDDEN if is_key else word
