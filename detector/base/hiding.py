"""Keep secrets out of messages. A secret is known by where it came from, not by its look."""

import logging
import os
import re
from contextlib import suppress
from urllib.parse import quote, unquote

HIDDEN = "***"
SHORTEST = 4
"""A shorter value is hidden only with the text around it, or every "1" would be."""
_WORD = 8  # characters; up to here, a secret may happen to be a word of our own, or a part of one
_LOGIN = re.compile(r"(\w\w:/+[^\s:/]*:)\S*@")

known: dict[str, str] = {}
"""The pattern of each secret, and what is shown for it. A worker process is handed a copy."""


def remember(secret: str, shown: str = HIDDEN, *, is_path: bool = False) -> None:
    """Also in the forms that it takes in a URL, a path or a quotation.

    Unless it `is_path`, a plain word is spared in prose, where hiding it would give it away.
    """
    forms = {secret.strip(), unquote(secret), os.path.normpath(secret), repr(secret)[1:-1]}
    with suppress(UnicodeError):
        forms |= {quote(secret), quote(secret, safe="")}
    for form in (each for each in forms if len(each.strip()) >= SHORTEST):
        pattern = re.escape(form)
        if len(form) <= _WORD and form.isalnum():
            pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
            if form.isalpha() and not is_path:
                pattern = rf"(?<=[/\\:=@']){pattern}|{pattern}(?=[/\\@]|[:.]\w)"
        known.setdefault(pattern, shown)


def without_secrets(text: str) -> str:
    """Any text, with `${NAME}` for what came from there, and `***` for the password of a login."""
    secrets = known | {r"\$\{\w+\}": ""}  # what is hidden already stays as it is
    found = sorted(
        (match.start(), -match.end(), shown or match[0])
        for pattern, shown in secrets.items()
        for match in re.finditer(pattern, text, re.IGNORECASE)
    )
    parts, done = [], 0
    for start, negative_end, shown in found:  # of those that start together, the longest first
        if -negative_end > done:
            parts += [text[done:start], shown]
            done = -negative_end
    return _LOGIN.sub(rf"\1{HIDDEN}@", "".join([*parts, text[done:]]))


class HidingHandler(logging.Handler):
    """It changes each record, so that no handler after it, such as a caller's, gets a secret."""

    def emit(self, record: logging.LogRecord) -> None:
        record.msg, record.args = without_secrets(record.getMessage()), ()
