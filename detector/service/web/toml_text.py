"""Change single values in the text of a valid site file, and not a character besides.

TOML libraries tie comments to values, and drop them with those.
"""

import json
import re
import tomllib
from collections import deque
from dataclasses import dataclass
from itertools import takewhile

Keys = tuple[str | int, ...]
"""The way to a value: our own keys in lower case, the user's names, and places in lists."""
_Token = re.Match[str]
_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"'
    r"|'''.*?'{3,5}|'[^']*'|#[^\n]*|[\[\]{}=,.\n]|[\w:+-]+",
    re.DOTALL,
)


@dataclass
class _Entry:
    """A table's header, a key with its value, or an item of a list."""

    keys: Keys
    scope: Keys
    """The table or list in which it stands. A header stands in its own."""
    names: list[_Token]
    """The parts of its key, as typed."""
    first: _Token
    last: _Token
    """Of its value, like `first`."""
    is_inline: bool = False
    comma: _Token | None = None
    """The one that goes with it."""

    @property
    def start(self) -> int:
        return [*self.names, self.first][0].start()


class TomlText:
    def __init__(self, text: str) -> None:
        self.text = text
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def replace(self, keys: Keys, value: str) -> None:
        entry = self._find(keys)
        self._put(entry.first.start(), entry.last.end(), _quoted(value))

    def rename(self, keys: Keys, name: str) -> None:
        self._put(*self._find(keys).names[-1].span(), _as_key(name))

    def remove(self, keys: Keys) -> None:
        """The comment on its line stays. A list that holds nothing more goes too."""
        entry = self._find(keys)
        spans = [(entry.start, entry.last.end()), *([entry.comma.span()] if entry.comma else [])]
        for start, end in sorted(spans, reverse=True):
            line_start, line_end = self._line_at(start)[0], self._line_at(end)[1]
            if not (self.text[line_start:start] + self.text[end:line_end]).strip():
                self._put(line_start, self.text.find("\n", end) + 1 or line_end, "")
            else:
                self._put(start, len(self.text) - len(self.text[end:].lstrip(" \t")), "")
        if isinstance(entry.keys[-1], int):
            rest = self._find(entry.scope)
            if not self.text[rest.first.end() : rest.last.start()].strip():
                self.remove(entry.scope)

    def add(self, keys: Keys, value: str | list[str]) -> None:
        """After the entry that is most like it, in the innermost table that may hold it."""
        entries = _entries(self.text)
        empty = [e for e in entries if e.first[0] == "{" and e.keys == keys[: len(e.keys)]]
        places = [_Entry(e.keys, e.keys, [], e.first, e.first, True) for e in empty]
        places += [each for each in entries if each.scope == keys[: len(each.scope)]]
        near = max(reversed(places), key=lambda each: (len(each.scope), _shared(each.keys, keys)))
        typed = [name[0] for name in near.names][: _shared(near.keys, keys) - len(near.scope)]
        rest = [_as_key(str(key)) for key in keys[len(near.scope) + len(typed) :]]
        self._insert(near, f"{'.'.join([*typed, *rest])} = {_quoted(value)}")

    def append(self, keys: Keys, value: str) -> None:
        """To a list, which may be missing, or typed as its only item."""
        entries = _entries(self.text)
        whole = next((each for each in entries if each.keys == keys), None)
        if whole is None:
            self.add(keys, [value])
        elif whole.first[0] != "[":
            self._put(*whole.first.span(), f"[{whole.first[0]}, {_quoted(value)}]")
        elif items := [each for each in entries if each.scope == keys]:
            self._insert(items[-1], _quoted(value))
        else:
            self._put(whole.first.end(), whole.first.end(), _quoted(value))

    def _insert(self, after: _Entry, new: str) -> None:
        end = after.last.end()
        start, line_end = self._line_at(after.start)[0], self._line_at(end)[1]
        before, behind = self.text[start : after.start], self.text[end:line_end].partition("#")[0]
        if after.last[0] == "{":
            self._put(end, end, new)
        elif after.is_inline and (before.strip() or behind.strip() not in ("", ",")):
            self._put(end, end, f", {new}")
        else:
            indent, comma = before[: len(before) - len(before.lstrip(" \t"))], behind.strip()
            self._put(line_end, line_end, self._newline + indent + new + comma * after.is_inline)
            self._put(end, end, "," * (after.is_inline and not comma))

    def _find(self, keys: Keys) -> _Entry:
        found = {entry.keys: entry for entry in _entries(self.text)}
        return found.get(keys) or found[keys[:-1]]  # a list may be typed as its only item

    def _line_at(self, place: int) -> tuple[int, int]:
        """Its start, and its end before the line break."""
        rest = self.text[place:].partition("\n")[0].removesuffix("\r")
        return self.text.rfind("\n", 0, place) + 1, place + len(rest)

    def _put(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]


def _entries(text: str) -> list[_Entry]:
    tokens = deque(token for token in _TOKEN.finditer(text + "\n") if token[0][0] != "#")
    entries: list[_Entry] = []

    def read_key(scope: Keys, until: str) -> tuple[Keys, list[_Token]]:
        names = [each for each in takewhile(lambda t: t[0] != until, taken) if each[0] != "."]
        keys = (*scope, *(next(iter(tomllib.loads(f"{name[0]} = 0"))) for name in names))
        return tuple(k if depth % 2 else str(k).lower() for depth, k in enumerate(keys)), names

    def read_value(scope: Keys, keys: Keys, names: list[_Token], is_inline: bool) -> _Entry:
        entry = _Entry(keys, scope, names, first := tokens.popleft(), first, is_inline)
        entries.append(entry)
        if first[0] in "[{":
            read_items(entry)
        while tokens[0][0] not in ",]}\n":  # the rest of a number or a time
            entry.last = tokens.popleft()
        return entry

    def read_items(whole: _Entry) -> None:
        items: list[_Entry] = []
        while tokens[0][0] not in "]}":
            if tokens[0][0] == "\n":
                tokens.popleft()
            elif tokens[0][0] == ",":
                items[-1].comma = tokens.popleft()
            else:
                is_list = whole.first[0] == "["
                key = ((*whole.keys, len(items)), []) if is_list else read_key(whole.keys, "=")
                items.append(read_value(whole.keys, *key, True))
        if items[1:] and not items[-1].comma:
            items[-1].comma = items[-2].comma
        whole.last = tokens.popleft()

    taken = iter(tokens.popleft, None)
    table: Keys = ()
    while tokens:
        if tokens[0][0] == "\n":
            tokens.popleft()
        elif tokens[0][0] == "[":
            bracket = tokens.popleft()
            table, _ = read_key((), "]")
            entries.append(_Entry(table, table, [], bracket, bracket))
        else:
            read_value(table, *read_key(table, "="), False)
    return entries


def _shared(first: Keys, second: Keys) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)
