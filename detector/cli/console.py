"""The terminal: messages and progress bars on stderr, results on stdout, and Ctrl-C."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from detector.base.errors import PedhogError, ReaderGone, cause
from detector.base.hiding import without_secrets
from detector.base.runtime.progress import Progress


def write_stdout(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would report that failure as well.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise ReaderGone from error
        raise PedhogError(f"cannot write the results: {cause(error)}") from error


def print_lines(*lines: str) -> None:
    write_stdout("".join(f"{line}\n" for line in lines))


def say(message: str) -> None:
    line = f"{without_secrets(message)}\n"
    with suppress(OSError):  # the work goes on, also if its messages go to a disk that is full
        print(line, end="", file=sys.stderr, flush=True)  # whole, from whichever thread


def complain(message: str) -> None:
    say(f"pedhog: {message}")


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        (complain if record.levelno >= logging.WARNING else say)(record.getMessage())


_PRINTER = _Printer(logging.INFO)


def print_logs() -> None:
    logging.getLogger("detector").setLevel(logging.INFO)
    logging.getLogger("detector").addHandler(_PRINTER)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar with the time left, for one task after another. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda task, done, total: None
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bars:
        bars.add_task("", total=None)

        def show(task: str, done: int, total: int | None) -> None:
            bar = bars.tasks[0]
            if task == bar.description:
                bars.update(bar.id, completed=done, total=total)
            else:  # a new bar, since a reset one would keep its total where the next has none
                bars.remove_task(bar.id)
                bars.add_task(task, completed=done, total=total)

        yield show


class Interrupts:
    """Ctrl-C, or SIGTERM. The first may wait until a record is whole, but a second does not."""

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
