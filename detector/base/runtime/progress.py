"""How the library reports on long work. It never prints.

Each module logs to its own logger: an account of the work as INFO, and troubles as WARNING.
"""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from detector.base.runtime.workers import Item

Progress = Callable[[str, int, int | None], None]
"""Called with the task's name, the items done, and their total if it is known."""


def tracked(
    items: Iterable[Item], task: str, total: int | None, progress: Progress | None
) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        if progress:
            progress(task, done, total)
        yield item


@contextmanager
def logging_to(log: Callable[[str], None] | None) -> Iterator[None]:
    """Give `log` each line that this thread logs during the block: the public `log=` argument."""
    if log is None:
        yield
        return
    package, thread = logging.getLogger("detector"), threading.get_ident()
    handler = CallingHandler(log)
    handler.addFilter(lambda record: record.thread == thread)
    if not package.isEnabledFor(logging.INFO):
        package.setLevel(logging.INFO)
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)


class CallingHandler(logging.Handler):
    def __init__(self, call: Callable[[str], None]) -> None:
        super().__init__(logging.INFO)
        self._call = call

    def emit(self, record: logging.LogRecord) -> None:
        self._call(self.format(record))
