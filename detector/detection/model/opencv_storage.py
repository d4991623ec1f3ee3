"""One object of named numbers, in the YAML, XML or JSON of OpenCV's `FileStorage`.

OpenCV's YAML is not standard, so YAML libraries refuse it. Its own parser has no limits.
"""

import gzip
import re
import textwrap
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from detector.base.errors import OptionError, PedhogError, cause
from detector.base.files import documents
from detector.base.files.atomic import atomic_path

OPENCV_ENDINGS = (".yml", ".yaml", ".xml")
MAX_BYTES = 16 * 2**20
"""Of a file, and of what a packed one unpacks to."""
_GZIP_SIGNATURE = b"\x1f\x8b"
_NAME = r"[A-Za-z_][\w-]*"
_KEY = re.compile(rf"^([ \t]*)({_NAME})[ \t]*:", re.MULTILINE)
_WORD = re.compile(r"""[^\s,"'\[\]]+""")

_Entries = list[tuple[str, str]]


def is_opencv_file(path: Path) -> bool:
    """A model of our own, which is a zip archive, may have any name but one of `OPENCV_ENDINGS`."""
    ending = path.suffix.lower()
    return ending in OPENCV_ENDINGS or (ending in (".json", ".gz") and not zipfile.is_zipfile(path))


def read_object(path: Path, name: str = "") -> dict[str, list[str]]:
    """The words of each entry, by lower-case key, of the named object or else of the first."""
    objects = [found for key, found in _objects(path) if name.lower() in ("", key.lower())]
    if name and not objects:
        raise PedhogError(f"{path}: it holds no object called {name!r}")
    words: dict[str, list[str]] = {}
    for key, text in objects[0] if objects else ():
        if key.lower() in words:
            raise PedhogError(f"{path}: {key:.40} is given twice")
        if text.count("[") != text.count("]"):
            raise PedhogError(f"{path}: the list {key:.40} is not closed; is the file cut short?")
        words[key.lower()] = _WORD.findall(text)
    return words


def write_object(path: Path, name: str, kind: str, entries: Mapping[str, Sequence[float]]) -> None:
    writers = {".yml": _yaml_lines, ".yaml": _yaml_lines, ".xml": _xml_lines, ".json": _json_lines}
    packed = path.suffix.lower() == ".gz"
    ending = Path(path.stem if packed else path).suffix.lower()
    if ending not in writers:
        raise OptionError(
            f"{path}: an OpenCV file's name must end in .yml, .yaml, .xml or .json, "
            "or in one of those and .gz"
        )
    if not re.fullmatch(_NAME, name, re.ASCII):
        raise OptionError(f"an object's name must be a word of letters and digits, not {name!r}")
    words = {key: [f"{value:.9g}" for value in values] for key, values in entries.items()}
    data = ("\n".join(writers[ending](name, kind, words)) + "\n").encode()
    with atomic_path(path) as scratch:
        scratch.write_bytes(gzip.compress(data, mtime=0) if packed else data)


def _objects(path: Path) -> list[tuple[str, _Entries]]:
    """As in OpenCV, the content tells the format: a name such as `people.gz` does not."""
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(_GZIP_SIGNATURE)
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise PedhogError(f"{path}: cannot read: {cause(error)}") from error
    if len(data) > MAX_BYTES:
        what = "the unpacked file" if packed else "the file"
        raise PedhogError(f"{path}: {what} is larger than the limit of {MAX_BYTES >> 20} MiB")
    if not packed:
        return _parse(path)
    with TemporaryDirectory() as folder:
        unpacked = Path(folder, "unpacked")
        unpacked.write_bytes(data)
        try:
            return _parse(unpacked)
        except PedhogError as error:
            raise PedhogError(str(error).replace(str(unpacked), str(path))) from None


def _parse(path: Path) -> list[tuple[str, _Entries]]:
    first = documents.read_start(path)[:1]
    if first == "<":
        root = documents.read_xml(path)
        return [(each.tag, [(node.tag, node.text or "") for node in each]) for each in root]
    if first == "{":
        return [
            (name, [(key, str(value)) for key, value in each.items()])
            for name, each in documents.read_json(path).items()
            if isinstance(each, dict)
        ]
    _, *parts = _KEY.split(re.sub("#.*", "", documents.read_text(path)))
    objects: list[tuple[str, _Entries]] = []
    for indent, key, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if len(indent) <= len(parts[0]):
            objects.append((key, []))
        else:
            objects[-1][1].append((key, text))
    return objects


def _xml_lines(name: str, kind: str, entries: dict[str, list[str]]) -> list[str]:
    body = [_wrapped(f"<{key}>{' '.join(words)}</{key}>") for key, words in entries.items()]
    start = ['<?xml version="1.0"?>', "<opencv_storage>", f'<{name} type_id="{kind}">']
    return [*start, *body, f"</{name}>", "</opencv_storage>"]


def _yaml_lines(name: str, kind: str, entries: dict[str, list[str]]) -> list[str]:
    body = [_wrapped(f"{key}: {_value(words)}") for key, words in entries.items()]
    return ["%YAML:1.0", "---", f"{name}: !!{kind}", *body]


def _json_lines(name: str, kind: str, entries: dict[str, list[str]]) -> list[str]:
    body = [_wrapped(f'"{key}": {_value(words)}') for key, words in entries.items()]
    return ["{", f'"{name}": {{', ",\n".join([f'   "type_id": "{kind}"', *body]), "}", "}"]


def _value(words: list[str]) -> str:
    return f"[ {', '.join(words)} ]" if len(words) > 1 else words[0]


def _wrapped(line: str) -> str:
    return textwrap.fill(
        line, 80, initial_indent="   ", subsequent_indent=" " * 7, break_on_hyphens=False
    )
