"""How kernels are compiled, and how the user hears of it."""

import signal
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_waiting: list[Callable[[], None]] = []


def announce_compiling(callback: Callable[[], None]) -> None:
    """Call `callback` once, when a kernel is not in the cache and must first be compiled."""
    _waiting[:] = [callback]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, free of the GIL and cached on disk where possible."""
    return _compiled(function, nogil=True)


def brief_kernel(function: Callable[..., Any]) -> Any:
    """A kernel of microseconds. It keeps the GIL, since waiting to get that back takes longer."""
    return _compiled(function, nogil=False)


def inner_kernel(function: Callable[..., Any]) -> Any:
    """Only kernels can call it. It compiles sooner for that, and is cached as a part of them."""
    return _compiled(function, cache=False, no_cpython_wrapper=True)


def inlined(function: Callable[..., Any]) -> Any:
    """An inner kernel that is copied into its callers, and so sees their constants."""
    return _compiled(function, cache=False, no_cpython_wrapper=True, forceinline=True)


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    from svmcore.jit import jit

    _listen_for_compiling()
    # No reassociation: a sum then gives the same bits wherever in an array it is computed.
    return jit(function, **options)


@cache
def _listen_for_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            while _waiting:
                _waiting.pop()()

        def on_end(self, _: object) -> None:
            pass

    class Shield(event.Listener):
        """Puts Ctrl-C off until Numba is done. In LLVM's callbacks it would be lost, or crash."""

        def on_start(self, _: object) -> None:
            if threading.current_thread() is threading.main_thread():  # handlers run there alone
                handled = [number for number in _SIGNALS if callable(signal.getsignal(number))]
                held.append({n: signal.signal(n, lambda n, _: received.append(n)) for n in handled})

        def on_end(self, _: object) -> None:
            if threading.current_thread() is threading.main_thread():
                for number, handler in held.pop().items():
                    signal.signal(number, handler)
                due, received[:] = received[:], []  # an outer level receives them again
                for number in due:
                    signal.raise_signal(number)

    held: list[dict[int, Any]] = []  # the earlier handlers, for each level of Numba's lock
    received: list[int] = []
    event.register("numba:compile", Announcer())
    event.register("numba:compiler_lock", Shield())
