"""How the library reports on long work. It never prints."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

Progress = Callable[[str, int, int | None], None]
"""Called with the task's name, the items done, and their total if it is known."""


def tracked(
    items: Iterable[Item], task: str, total: int | None, progress: Progress | None
) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        if progress:
            progress(task, done, total)
        yield item
