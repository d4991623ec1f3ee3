"""How kernels are compiled and cached, and how the user hears of it."""

from collections.abc import Callable
from functools import cache
from typing import Any

_waiting: list[Callable[[], None]] = []
_uncached: list[str] = []


def announce_compiling(callback: Callable[[], None]) -> None:
    """Call `callback` once, when a kernel is not in the cache and must first be compiled."""
    _waiting[:] = [callback]


def can_cache() -> bool:
    """Whether the kernels imported so far have found a folder to keep their compiled code in."""
    return not _uncached


def kernel(function: Callable[..., Any], *, nogil: bool = True) -> Any:
    """Compile `function` on first use, free of the GIL and cached on disk where possible."""
    import numba

    _listen_for_compiling()
    # No reassociation: a sum then gives the same bits wherever in an array it is computed.
    options: dict[str, Any] = {"nogil": nogil, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        _uncached.append(function.__name__)
        return numba.njit(**options)(function)


def brief_kernel(function: Callable[..., Any]) -> Any:
    """A kernel of microseconds. It keeps the GIL, since waiting to get that back takes longer."""
    return kernel(function, nogil=False)


@cache
def _listen_for_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            while _waiting:
                _waiting.pop()()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
