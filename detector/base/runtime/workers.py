"""Run one function over many items, in order, on threads or on a Dask cluster."""

import atexit
import gc
import logging
import math
import os
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from detector.base.errors import OptionError, PedhogError, cause

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS, SILENCE_SECONDS = 5, 30  # how long a scheduler may take to connect, and to answer
WORKER_SECONDS = 30  # how long to wait for a cluster that has no worker, or has lost its last
MANAGED_WORKER_SECONDS = 600  # the same where a manager such as Kubernetes or SLURM starts them
TASKS_PER_THREAD = 4  # how many are in flight for each thread of a worker


@dataclass(frozen=True)
class Threads:
    count: int

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `function(item)` for each item, in order, with a bounded number in flight."""
        if self.count == 1:
            yield from map(function, items)
            return
        # A pool per call holds no state between calls, so it survives a fork.
        pool = ThreadPoolExecutor(self.count)
        try:
            futures = (pool.submit(function, item) for item in items)
            yield from (future.result() for future in _ahead(futures, 3 * self.count + 1))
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


def _ahead(futures: Iterable[Item], count: int) -> Iterator[Item]:
    """Each in its turn, while so many have been started."""
    pending: deque[Item] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= count:
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def thread_count(threads: int | None) -> int:
    """The number asked for, or else every core that this process may use within its CPU quota."""
    usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return threads or min([len(usable) or os.cpu_count() or 1, *_quotas(Path("/"))])


def tune_process() -> None:
    """For a process that is ours alone, before it imports the library."""
    # Once it has freed so large a block, glibc keeps a frame's memory for the next frame.
    bytes(24 * 2**20)
    gc.set_threshold(250_000)  # importing makes nearly so many objects, and no garbage
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    atexit.register(gc.freeze)  # collecting Numba's and SciPy's objects takes half a second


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


class Cluster:
    """It has the `map` of `Threads`, for functions and items that can be sent to it."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._submit = partial(client.submit, pure=False)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        workers = self.wait_for_workers()
        # It is sent once. As a task's result, unlike scattered data, it outlives a kill.
        shared = self._submit(pickle.loads, pickle.dumps(function))
        # Dask favours workers that hold a task's inputs, so have each of them fetch it.
        fetch = partial(self._submit, callable, shared, allow_other_workers=True)
        try:
            for future in [fetch(workers=[worker]) for worker in workers]:
                self._result(future)
        except (ImportError, AttributeError) as error:
            why = f"the workers need the same version of pedhog: {error}"
            raise PedhogError(f"{self._address}: {why}") from error
        # Inside a partial, Dask does not search the item for task syntax.
        futures = (self._submit(partial(_apply, item), shared) for item in items)
        yield from map(self._result, _ahead(futures, TASKS_PER_THREAD * sum(workers.values())))

    def wait_for_workers(self) -> dict[str, int]:
        """Each worker's address and number of threads."""
        if workers := self._ask("ncores"):
            return workers
        demand = self._submit(abs, 0)  # a cluster that adapts starts workers only for a task
        about = self._ask("get_metadata", keys=["cluster-manager-info"], default={})
        is_managed = about and not str(about.get("type")).endswith("LocalCluster")
        deadline = time.monotonic() + (MANAGED_WORKER_SECONDS if is_managed else WORKER_SECONDS)
        while not (workers := self._ask("ncores")):
            if time.monotonic() > deadline:
                why = f"the scheduler has no workers; start one with: dask worker {self._address}"
                raise PedhogError(f"{self._address}: {why}")
            time.sleep(0.1)
        demand.release()
        return workers

    def _ask(self, question: str, **arguments: Any) -> Any:
        try:
            call = getattr(self._client.scheduler, question)
            return self._client.sync(call, callback_timeout=SILENCE_SECONDS, **arguments)
        except (OSError, AttributeError) as error:  # a closed client has no scheduler
            why = f"the scheduler is lost, or has not answered for {SILENCE_SECONDS:g} s"
            raise PedhogError(f"{self._address}: {why}") from error

    def _result(self, future: Any) -> Any:
        patience = 1
        while True:
            try:
                return future.result(timeout=patience)
            except TimeoutError:
                if future.status == "error":  # the task's own
                    raise
                self.wait_for_workers()
                # A timeout starts the transfer anew, so a large result needs more time.
                patience *= 2 if future.done() else 1


def _apply(item: Item, function: Callable[[Item], Result]) -> Result:
    return function(item)


Workers = Threads | Cluster


@contextmanager
def open_workers(threads: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Local threads, or the cluster with this scheduler.

    A cluster's workers have their own working directory, so give them absolute paths.
    """
    if scheduler is None:
        yield Threads(thread_count(threads))
        return
    client = _connect(scheduler)
    from distributed import KilledWorker, comm

    try:
        cluster = Cluster(client, scheduler)
        cluster.wait_for_workers()
        yield cluster
    except KilledWorker:
        why = "one task ended every worker that tried it; they may need more memory"
        raise PedhogError(f"{scheduler}: {why}") from None
    except Exception as error:
        is_lost = isinstance(error, CancelledError | comm.CommClosedError)
        if isinstance(error, PedhogError) or (client.status == "running" and not is_lost):
            raise
        raise PedhogError(f"{scheduler}: lost the connection to the scheduler") from error
    finally:
        with suppress(OSError):  # a silent scheduler does not answer this either
            client.close(timeout=CONNECT_SECONDS)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise PedhogError(
            'a scheduler needs Dask: install pedhog with its extra, as in pip install ".[cluster]"'
        ) from None
    # Dask logs tracebacks of the failures that we report in a line.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("asyncio").addFilter(lambda entry: "AllExit" not in entry.getMessage())
    warnings.filterwarnings("ignore", "Sending large graph")  # a 4K video frame is one
    try:
        # Checked first, because a client that fails on its address takes long to close.
        distributed.comm.get_address_host_port(address)
    except ValueError as error:
        raise OptionError(f"{address}: a scheduler's address is like tcp://HOST:8786") from error
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, RuntimeError) as error:
        raise PedhogError(f"{address}: cannot reach the scheduler: {cause(error)}") from error
