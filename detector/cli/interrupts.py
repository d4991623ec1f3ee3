"""Ctrl-C that ends a loop between two records, so that the outputs can be finished."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType


class Interrupts:
    """A service manager's SIGTERM counts as Ctrl-C. A second signal does not wait."""

    def __init__(self) -> None:
        self.status = 0
        """The exit status that the signal calls for, once one has come."""
        self._holding = False

    @contextmanager
    def ending_block(self) -> Iterator[None]:
        signals = (signal.SIGINT, signal.SIGTERM)
        previous = {number: signal.signal(number, self._handle) for number in signals}
        try:
            with suppress(KeyboardInterrupt):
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
