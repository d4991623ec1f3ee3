"""The errors whose message is meant for the user."""


class PedhogError(Exception):
    """An input or output failed. The message names the file and the cause."""


class OptionError(PedhogError, ValueError):
    """The call itself is wrong: an argument is missing, out of range or contradicts another."""


def cause(error: BaseException) -> str:
    """Say why an operation failed, without the error number and path that `OSError` adds."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def refuse_with(given: str, **others: object) -> None:
    """Fail if any of the other options has a value."""
    for name, value in others.items():
        if value is not None:
            raise OptionError(f"--{name.replace('_', '-')} does not go with {given}")
