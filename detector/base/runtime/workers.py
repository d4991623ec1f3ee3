"""Run one function over many items, in order, with a bounded number in flight."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

from detector.base.errors import OptionError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(Protocol):
    """Local threads or a cluster. A cluster needs functions and items that can be sent to it."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `function(item)` for each item, in the items' order."""


@dataclass(frozen=True)
class Threads:
    count: int

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        if self.count == 1:
            yield from map(function, items)
            return
        # A pool per call holds no state between calls, so it survives a fork.
        pool = ThreadPoolExecutor(self.count)
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 3 * self.count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def share(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """For jobs of a millisecond: the caller works too, beside threads that already run."""
        results: dict[int, Result] = {}
        waiting = enumerate(items)

        def work() -> None:
            try:
                for index, item in waiting:
                    results[index] = function(item)
            finally:
                deque(waiting, maxlen=0)  # after a failure, the others stop too

        helpers = [
            _helpers(self.count - 1, os.getpid()).submit(work)
            for _ in range(min(self.count, len(items)) - 1)
        ]
        work()
        for helper in helpers:
            if not helper.cancel():  # it may still be waiting behind another caller's job
                helper.result()
        return [results[index] for index in range(len(items))]


def thread_count(threads: int | None) -> int:
    """The number asked for, or else every core that this process may use within its CPU quota."""
    if threads is None:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return min([len(usable) or os.cpu_count() or 1, *_quotas(Path("/"))])
    if threads < 1:
        raise OptionError(f"threads must be at least 1, not {threads}")
    return threads


def _quotas(root: Path) -> Iterator[int]:
    """The cores' worth of time that Linux grants our control group and each one above it."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            # Version 2 names no controllers, and has the quota and its period in one file.
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            group = Path(name.lstrip("/"))
            for inner in (group, *group.parents):
                folder = root / "sys/fs/cgroup" / controllers / inner
                with suppress(OSError, ValueError):  # no such file, or a quota of "max"
                    text = " ".join((folder / file).read_text() for file in files)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield math.ceil(quota / period)


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """Kept between images, but not across a fork, which leaves the threads behind."""
    return ThreadPoolExecutor(count, "pedhog")
