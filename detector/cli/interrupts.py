"""Ctrl-C, which may wait until a record is whole, so that the outputs can be finished."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Interrupts:
    """A service manager's SIGTERM counts as Ctrl-C. A second signal does not wait."""

    def __init__(self) -> None:
        self.status = 0
        """The exit status that the signal calls for, once one has come."""
        self.has_come = threading.Event()
        self._holding = False

    @contextmanager
    def caught(self) -> Iterator[None]:
        self.status, self._holding = 0, False
        self.has_come.clear()
        signals = (signal.SIGINT, signal.SIGTERM)
        previous = {number: signal.signal(number, self._handle) for number in signals}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holding = True
        yield
        self._holding = False
        if self.status:
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: FrameType | None) -> None:
        can_wait = self._holding and not self.status
        self.status = 128 + number
        if not can_wait:
            raise KeyboardInterrupt
        self.has_come.set()


interrupts = Interrupts()
"""`main` catches the signals for the whole of a command."""
