"""Rows of values, as programs write them and as spreadsheets save them again."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile
from typing import NamedTuple

from detector.base.errors import PedhogError
from detector.base.files.documents import TextLine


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
