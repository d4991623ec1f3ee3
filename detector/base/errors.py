"""The errors whose message is meant for the user."""

from typing import Any

from detector.base.hiding import without_secrets


class PedhogError(Exception):
    """An input or output failed. The message names the file and the cause."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))


class OptionError(PedhogError, ValueError):
    """The call itself is wrong: an argument is missing, out of range or contradicts another."""


class OptionTypeError(OptionError, TypeError):
    """An argument is of the wrong type."""


class ReaderGone(Exception):
    """The program reading our output has had enough, as `head` does."""


def cause(error: BaseException) -> str:
    """Say why an operation failed, without the error number and path that `OSError` adds."""
    return without_secrets(getattr(error, "strerror", None) or str(error) or type(error).__name__)


def check_type(name: str, value: object, kind: Any, expected: str) -> None:
    if not isinstance(value, kind):
        raise OptionTypeError(f"{name} must be {expected}, not {value!r:.60}")
