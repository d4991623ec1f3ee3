"""Text, JSON, XML and YAML files, read within limits, and the values in them."""

import csv
import io
import json
import re
import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import yaml
from lxml import etree

from detector.errors import PedhogError, cause

MAX_TEXT_BYTES = 512 * 2**20
"""Enough for COCO's own training labels."""
MAX_XML_BYTES = 64 * 2**20
MAX_YAML_BYTES = 2**20
MAX_NESTING = 32


def read_text(path: Path) -> str:
    return _decoded(_read_bytes(path, MAX_TEXT_BYTES))


def read_start(path: Path) -> str:
    """Enough of a file to tell its format."""
    try:
        with path.open("rb") as file:
            return _decoded(file.read(4096)).lstrip()
    except OSError as error:
        raise PedhogError(f"{path}: cannot read: {cause(error)}") from error


def read_lines(path: Path, comments: bool = True) -> Iterator[tuple[str, str]]:
    """Each line that is neither blank nor a comment, after the name of its place for messages."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (text := line.strip()) and not (comments and text.startswith("#")):
            yield f"{path}, line {number}", text


def separator_of(line: str) -> str:
    """Semicolons or tabs part a row's values if it has any, else commas or spaces."""
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((mark for mark in ";\t," if mark in unquoted), " ")


def fields(line: str) -> list[str]:
    """The values of a row, without empty ones at its ends. Quotes keep a value whole."""
    separator = separator_of(line)
    rows = csv.reader([line.strip(f"{separator} ")], delimiter=separator, skipinitialspace=True)
    try:
        return [value.strip() for value in next(rows)] or [""]
    except csv.Error:  # longer than any value that we read, as the caller will say
        return [line]


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def parse_json(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise PedhogError(f"{where}: the JSON is nested too deeply") from None
    except ValueError as error:
        raise PedhogError(f"{where}: not valid JSON: {error}") from error


def read_xml(path: Path) -> Element:
    source = io.BytesIO(_read_bytes(path, MAX_XML_BYTES).lstrip())
    depth = 0
    events = etree.iterparse(
        source, ("start", "end"), resolve_entities=False, remove_comments=True, remove_pis=True
    )
    try:
        for event, element in events:
            if not depth:
                _refuse_entities(element.getroottree().docinfo.internalDTD, path)
            depth += 1 if event == "start" else -1
            _check_nesting(depth, path)
            if event == "end":
                element.tag = element.tag.rpartition("}")[2].lower()
    except (etree.XMLSyntaxError, ValueError) as error:
        problem = str(getattr(error, "msg", error))
        if "Excessive depth" in problem:  # the parser reads ahead, and has a limit of its own
            _check_nesting(MAX_NESTING + 1, path)
        raise PedhogError(f"{path}: not valid XML: {problem}") from error
    return element  # the root ends last


def read_yaml(path: Path) -> Any:
    """Lists, mappings and strings only, so that a class called `no` stays a name."""
    text = _decoded(_read_bytes(path, MAX_YAML_BYTES), "backslashreplace")  # YAML has no surrogates
    depth = 0
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            if isinstance(event, yaml.AliasEvent):
                raise PedhogError(f"{path}: YAML aliases (*{event.anchor}) are not allowed")
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            _check_nesting(depth, path)
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise PedhogError(f"{where}: not valid YAML: {problem}") from error


def number(value: Any, what: str, where: str) -> float:
    """A number, also one written as a string."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise wrong_value(value, what, "a number", where) from None


def whole_number(value: Any, what: str, where: str) -> int:
    if not (parsed := number(value, what, where)).is_integer():
        raise wrong_value(value, what, "a whole number", where)
    return int(parsed)


def four_numbers(value: Any, what: str, where: str) -> list[float]:
    if not isinstance(value, list) or len(value) != 4:
        raise wrong_value(value, what, "a list of four numbers", where)
    return [number(item, f"a value of {what}", where) for item in value]


def flag(value: Any, what: str, where: str) -> bool:
    """Whether a flag is set. One that is absent is not."""
    text = str(value).strip().lower()
    if text in ("true", "yes"):
        return True
    if text in ("false", "no", "none", "unspecified", ""):
        return False
    return number(value, what, where) != 0


def identifier(value: Any, what: str, where: str) -> int | str:
    """An id, such that 7, 7.0 and "7" are the same one."""
    if isinstance(value, str):
        return int(value) if value.strip().isdecimal() and len(value) < 100 else value
    return value if isinstance(value, int) else whole_number(value, what, where)


def objects(value: Any, what: str, where: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of a JSON list, after the name of its place for messages."""
    if not isinstance(value, list):
        raise wrong_value(value, what, "a list", where)
    for index, item in enumerate(value):
        if not isinstance(item, dict):
            raise wrong_value(item, f"{what}[{index}]", "an object", where)
        yield f"{where}, {what}[{index}]", item


def text_value(value: Any, what: str, where: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise wrong_value(value or None, what, "a string", where)
    return value.strip()


def wrong_value(value: Any, what: str, expected: str, where: str) -> PedhogError:
    if value is None:
        return PedhogError(f"{where}: {what} is missing")
    return PedhogError(f"{where}: {what} should be {expected}, not {reprlib.repr(value)}")


def _read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise PedhogError(f"{path}: the file is larger than the limit of {limit >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise PedhogError(f"{path}: cannot read: {cause(error)}") from error


def _decoded(data: bytes, errors: str = "surrogateescape") -> str:
    """Bytes that are not UTF-8 stay distinct, so that no two names become one."""
    encoding = json.detect_encoding(data)
    errors = errors if encoding.startswith("utf-8") else "replace"
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors).read()


def _refuse_entities(declarations: Any, path: Path) -> None:
    if declarations is not None and declarations.entities():
        raise PedhogError(f"{path}: XML entities are not allowed")


def _check_nesting(depth: int, path: Path) -> None:
    if depth > MAX_NESTING:
        raise PedhogError(f"{path}: nested more than {MAX_NESTING} levels deep")
