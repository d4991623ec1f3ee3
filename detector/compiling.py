"""How kernels are compiled and cached, and how the user hears of it."""

from collections.abc import Callable
from typing import Any

_listeners: list[Callable[[], None]] = []


def announce_compiling(callback: Callable[[], None]) -> None:
    """Call `callback` once, when a kernel is not in the cache and must first be compiled."""
    _listeners[:] = [callback]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, free of the GIL and cached on disk where possible."""
    import numba

    # No reassociation: a sum then gives the same bits wherever in an array it is computed.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        compiled = numba.njit(**options)(function)
    _listen_for_compiling()
    return compiled


def _listen_for_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            while _listeners:
                _listeners.pop()()

        def on_end(self, _: object) -> None:
            pass

    if _listeners and not _registered:
        _registered.append(True)
        event.register("numba:compile", Announcer())


_registered: list[bool] = []
