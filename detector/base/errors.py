"""The errors whose message is meant for the user, and the checks of options that raise them."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NoReturn

from detector.base.hiding import without_secrets

_Range = tuple[type, Callable[[Any], bool], str]
_POSITIVE: _Range = (Real, lambda value: 0 < value < math.inf, "above 0")
_COUNT: _Range = (Integral, lambda value: value >= 0, "at least 0")
_RANGES: dict[str, _Range] = {
    "aspect": _POSITIVE,
    "every": (Integral, lambda value: value >= 1, "at least 1"),
    "fps": _POSITIVE,
    "frames": (Integral, lambda value: value >= 1, "at least 1"),
    "ignore_below": (Real, lambda value: value >= 0, "at least 0"),
    "interval": (Real, lambda value: 0.1 <= value <= 1e7, "from 0.1 to 10,000,000 seconds"),
    "min_stay": (Real, lambda value: 0 <= value <= 3600, "from 0 to 3,600 seconds"),
    "object_aspect": (Real, lambda value: 0.05 <= value <= 20, "from 0.05 to 20"),
    "object_fill": (Real, lambda value: 0 < value <= 1, "above 0 and at most 1"),
    "reconnect": (Real, lambda value: value >= 0, "0 or more seconds, or forever"),
    "rounds": _COUNT,
    "seed": _COUNT,
    "set_aside": (Real, lambda value: 0 <= value <= 0.9, "a share from 0 to 0.9"),
    "threshold": (Real, math.isfinite, "a finite number"),
}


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


def refuse_with(given: str, **others: object) -> None:
    """Fail if any of the other options has a value."""
    for name, value in others.items():
        if value is not None:
            raise OptionError(f"{_flag(name)} does not go with {given}")


def check_type(name: str, value: object, kind: Any, expected: str) -> None:
    if not isinstance(value, kind):
        raise OptionTypeError(f"{name} must be {expected}, not {value!r:.60}")


def check_ranges(**options: object) -> None:
    """Fail if one of these numeric options is given, and is of the wrong type or out of range."""
    for name, value in options.items():
        kind, allows, allowed = _RANGES[name]
        if value is not None:
            check_type(name, value, kind, "a number" if kind is Real else "a whole number")
            if not allows(value):
                refuse(name, allowed, value)


def refuse(name: str, allowed: str, value: object) -> NoReturn:
    raise OptionError(f"{_flag(name)} must be {allowed}, not {value}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
