"""Messages and progress bars, all on stderr."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from detector.runtime.progress import Progress


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def complain(message: str) -> None:
    say(f"pedhog: {message}")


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
