"""How kernels are compiled, and how the user hears of it."""

import signal
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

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

    class Shield(event.Listener, _HeldSignals):
        def on_start(self, _: object) -> None:
            self.hold()

        def on_end(self, _: object) -> None:
            self.release()

    event.register("numba:compile", Announcer())
    event.register("numba:compiler_lock", Shield())


class _HeldSignals:
    """Puts Ctrl-C off until Numba is done. Inside LLVM's callbacks it would be lost, or crash."""

    def __init__(self) -> None:
        self._depth = 0
        self._handlers: dict[int, Any] = {}
        self._received: list[int] = []

    def hold(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return  # Python runs its handlers in the main thread alone
        if not self._depth:
            self._handlers = {
                number: signal.signal(number, lambda number, _: self._received.append(number))
                for number in (signal.SIGINT, signal.SIGTERM)
                if callable(signal.getsignal(number))
            }
        self._depth += 1

    def release(self) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        self._depth -= 1
        if not self._depth:
            for number, handler in self._handlers.items():
                signal.signal(number, handler)
            received, self._received = self._received, []
            for number in received:
                signal.raise_signal(number)
