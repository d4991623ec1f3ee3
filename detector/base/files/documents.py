"""Text, JSON, XML and YAML files, read within limits; their values, and the rows of tables."""

import csv
import io
import json
import math
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from detector.base.errors import PedhogError, cause

MAX_TEXT_BYTES = 512 * 2**20
"""Enough for COCO's own training labels."""
MAX_XML_BYTES = 64 * 2**20
MAX_YAML_BYTES = 2**20
MAX_NESTING = 32  # levels of XML or YAML
_TOO_DEEP = f"nested more than {MAX_NESTING} levels deep"

THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")
"""A number whose mark is a decimal one in some countries, and parts thousands in the others."""

TextLine = tuple[str, str]
"""The name of a line's place for messages, and its text."""


def read_text(path: Path) -> str:
    with _opened(path, MAX_TEXT_BYTES) as text:
        return text.read()


def read_start(path: Path) -> str:
    """Enough of a file to tell its format."""
    with _opened(path) as text:
        return text.read(4096).lstrip()


def stream_lines(path: Path, limit: float = MAX_TEXT_BYTES) -> Iterator[TextLine]:
    """Each line with its end, which the last one may lack."""
    with _opened(path, limit) as text:
        yield from ((f"{path}, line {count}", line) for count, line in enumerate(text, 1))


def read_lines(path: Path, comments: bool = True) -> Iterator[TextLine]:
    """Each line that is neither blank nor a comment."""
    for where, line in stream_lines(path):
        if (text := line.strip()) and not (comments and text.startswith("#")):
            yield where, text


def read_settings(path: Path) -> dict[str, str]:
    """The `key = value` lines of a file such as seqinfo.ini, by their keys in lower case."""
    pairs = (re.split("[=:]", line, maxsplit=1) for _, line in read_lines(path))
    return {key.strip().lower(): "".join(value).strip(' \t"') for key, *value in pairs}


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
    from lxml import etree  # here, like YAML, so that detection starts without it

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        with _opened(path, MAX_XML_BYTES) as file:  # as bytes, since XML declares its encoding
            root = etree.fromstring(bytes(file.buffer.read()).lstrip(), parser)
    except (etree.XMLSyntaxError, ValueError) as error:
        problem = f"not valid XML: {getattr(error, 'msg', error)}"
        problem = _TOO_DEEP if "Excessive depth" in problem else problem  # lxml's own limit
        raise PedhogError(f"{path}: {problem}") from error
    if (declared := root.getroottree().docinfo.internalDTD) is not None and declared.entities():
        raise PedhogError(f"{path}: XML entities are not allowed")
    if root.xpath("/*" * (MAX_NESTING + 1)):
        raise PedhogError(f"{path}: {_TOO_DEEP}")
    for element in root.iter("*"):
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def read_yaml(path: Path) -> Any:
    """Lists, mappings and strings only, so that a class called `no` stays a name."""
    import yaml

    with _opened(path, MAX_YAML_BYTES, "backslashreplace") as file:
        text = file.read()  # YAML has no surrogates
    depth = 0
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            if isinstance(event, yaml.AliasEvent):
                raise PedhogError(f"{path}: YAML aliases (*{event.anchor}) are not allowed")
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise PedhogError(f"{path}: {_TOO_DEEP}")
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise PedhogError(f"{where}: not valid YAML: {problem}") from error


def number(value: Any, what: str, where: str, has_decimal_commas: bool = False) -> float:
    """A number, also one written as a string, with a decimal point or a decimal comma.

    1,088 is refused, unless its file is known to have decimal commas. Then 1.088 is.
    """
    is_text = isinstance(value, str)
    is_ambiguous = is_text and ("." if has_decimal_commas else ",") in value
    if is_ambiguous and THOUSANDS.fullmatch(text := value.strip()):
        remedy = f"write {text[:-4]}{text[-3:]}, or {text}0 if it is a fraction"
        raise PedhogError(f"{where}: {what} is {text}; {remedy}")
    try:
        return float(value.replace(",", ".") if is_text else value)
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


@contextmanager
def _opened(
    path: Path, limit: float = math.inf, errors: str = "surrogateescape"
) -> Iterator[io.TextIOWrapper]:
    """Bytes that are not UTF-8 stay distinct, so that no two names become one."""
    try:
        if path.stat().st_size > limit:
            raise PedhogError(f"{path}: the file is larger than the limit of {limit / 2**20:g} MiB")
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.peek(4)[:4])  # UTF-8 or UTF-16, by its mark
            with io.TextIOWrapper(file, encoding, errors if "8" in encoding else "replace") as text:
                yield text
    except OSError as error:
        raise PedhogError(f"{path}: cannot read: {cause(error)}") from error


class Row(NamedTuple):
    where: str
    values: list[str]
    text: str
    """Its last line as it stands in the file."""


def table_rows(lines: Iterable[TextLine], is_first: Callable[[str], object]) -> Iterator[Row]:
    """The rows from the line that `is_first` on, which may follow a title or a `sep=` line.

    Blank rows and empty columns on the left are passed over.
    """
    lines = dropwhile(lambda line: not is_first(line[1]), lines)
    if (first := next(lines, None)) is None:
        return
    where, text = first

    def texts() -> Iterator[str]:
        nonlocal where, text
        for where, text in chain([first], lines):  # noqa: B007 (the rows use both)
            yield text

    margin = None
    try:
        for row in csv.reader(texts(), delimiter=separator_of(text), skipinitialspace=True):
            if any(values := [value.strip() for value in row]):
                margin = list(map(bool, values)).index(True) if margin is None else margin
                yield Row(where, values[margin:], text)
    except csv.Error as error:
        raise PedhogError(f"{where}: not valid CSV: {error}") from error


def column_name(text: str) -> str:
    """The same for `x_min` and `X Min`."""
    return re.sub(r"[\W_]", "", text.lower())


def separator_of(line: str) -> str:
    """Semicolons, tabs or bars part a row's values if it has any, else commas or spaces."""
    unquoted = re.sub(r'"[^"]*"', "", line).strip()
    return next((mark for mark in ";\t|," if mark in unquoted), " ")


def fields(line: str) -> list[str]:
    """The values of a row, without empty ones at its ends. Quotes keep a value whole."""
    separator = separator_of(line)
    rows = csv.reader([line.strip(f"{separator} \n")], delimiter=separator, skipinitialspace=True)
    try:
        return [value.strip() for value in next(rows)] or [""]
    except csv.Error:  # longer than any value that we read, as the caller will say
        return [line]
