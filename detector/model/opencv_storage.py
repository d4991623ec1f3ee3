"""One object of named numbers, in the YAML or XML of OpenCV's `FileStorage`.

OpenCV's YAML is not standard, so YAML libraries refuse it. Its own parser has no limits.
"""

import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from detector.errors import OptionError, PedhogError
from detector.files import documents
from detector.files.atomic import atomic_path

OPENCV_ENDINGS = (".yml", ".yaml", ".xml")
MAX_BYTES = 16 * 2**20
_KEY = re.compile(r"^([ \t]*)([A-Za-z_][\w-]*)[ \t]*:", re.MULTILINE)
_WORD = re.compile(r'[^\s,"\[\]]+')


def read_object(path: Path) -> dict[str, list[str]]:
    """The words of each entry of the first object, which OpenCV loads, by lower-case name."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise PedhogError(f"{path}: the file is larger than the limit of {MAX_BYTES >> 20} MiB")
    entries = _xml_entries(path) if path.suffix.lower() == ".xml" else _yaml_entries(path)
    words: dict[str, list[str]] = {}
    for name, text in entries:
        if name.lower() in words:
            raise PedhogError(f"{path}: {name:.40} is given twice")
        words[name.lower()] = _WORD.findall(text)
    return words


def write_object(path: Path, kind: str, entries: Mapping[str, Sequence[float]]) -> None:
    if path.suffix.lower() not in OPENCV_ENDINGS:
        raise OptionError(f"{path}: an OpenCV file's name must end in .yml, .yaml or .xml")
    words = {name: [f"{value:.9g}" for value in values] for name, values in entries.items()}
    lines = (_xml_lines if path.suffix.lower() == ".xml" else _yaml_lines)(kind, words)
    with atomic_path(path) as scratch:
        scratch.write_text("\n".join(lines) + "\n")


def _xml_entries(path: Path) -> list[tuple[str, str]]:
    first = next(iter(documents.read_xml(path)), ())
    return [(node.tag, node.text or "") for node in first]


def _yaml_entries(path: Path) -> list[tuple[str, str]]:
    _, *parts = _KEY.split(re.sub("#.*", "", documents.read_text(path)))
    entries = []
    for indent, name, text in zip(parts[3::3], parts[4::3], parts[5::3], strict=True):
        if len(indent) <= len(parts[0]):  # the next object
            break
        if text.count("[") != text.count("]"):
            raise PedhogError(f"{path}: the list {name:.40} is not closed; is the file cut short?")
        entries.append((name, text))
    return entries


def _xml_lines(kind: str, entries: dict[str, list[str]]) -> list[str]:
    body = [_wrapped(f"<{name}>{' '.join(words)}</{name}>") for name, words in entries.items()]
    start = ['<?xml version="1.0"?>', "<opencv_storage>", f'<pedhog type_id="{kind}">']
    return [*start, *body, "</pedhog>", "</opencv_storage>"]


def _yaml_lines(kind: str, entries: dict[str, list[str]]) -> list[str]:
    body = [
        _wrapped(f"{name}: [ {', '.join(words)} ]" if len(words) > 1 else f"{name}: {words[0]}")
        for name, words in entries.items()
    ]
    return ["%YAML:1.0", "---", f"pedhog: !!{kind}", *body]


def _wrapped(line: str) -> str:
    return textwrap.fill(
        line, 80, initial_indent="   ", subsequent_indent=" " * 7, break_on_hyphens=False
    )
