"""Workers on this machine or on a Dask cluster, behind one `map`."""

import logging
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from detector.base.errors import OptionError, PedhogError, cause
from detector.base.runtime.workers import Item, Result, Threads, Workers, thread_count

CONNECT_SECONDS, SILENCE_SECONDS = 5, 30  # how long a scheduler may take to connect, and to answer
WORKER_SECONDS = 30  # how long to wait for a cluster that has no worker, or has lost its last
MANAGED_WORKER_SECONDS = 600  # the same where a manager such as Kubernetes or SLURM starts them
TASKS_PER_THREAD = 4  # how many are in flight for each thread of a worker


@contextmanager
def open_workers(threads: int | None, scheduler: str | None) -> Iterator[Workers]:
    """Local threads, or the cluster with this scheduler.

    A cluster's workers have their own working directory, so give them absolute paths.
    """
    if scheduler is None:
        yield Threads(thread_count(threads))
        return
    client = _connect(scheduler)
    try:
        cluster = Cluster(client, scheduler)
        cluster.wait_for_workers()
        yield cluster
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


@dataclass(frozen=True)
class Cluster:
    client: Any
    address: str

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        workers = self.wait_for_workers()
        shared = self._share(function, workers)
        in_flight = TASKS_PER_THREAD * sum(workers.values())
        pending: deque[Any] = deque()
        for item in items:
            # Inside a partial, Dask does not search the item for task syntax.
            pending.append(self._submit(partial(_apply, item), shared))
            if len(pending) >= in_flight:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def wait_for_workers(self) -> dict[str, int]:
        """Each worker's address and number of threads."""
        with self._reporting_failure():
            if workers := self._ask(self.client.scheduler.ncores):
                return workers
            # A cluster that adapts starts workers only for tasks that are waiting.
            demand = self._submit(abs, 0)
            deadline = time.monotonic() + self._seconds_to_wait()
            while not (workers := self._ask(self.client.scheduler.ncores)):
                if time.monotonic() > deadline:
                    raise PedhogError(
                        f"{self.address}: the scheduler has no workers; "
                        f"start one with: dask worker {self.address}"
                    )
                time.sleep(0.1)
            demand.release()
        return workers

    def _seconds_to_wait(self) -> float:
        about = self._ask(
            self.client.scheduler.get_metadata, keys=["cluster-manager-info"], default={}
        )
        is_managed = about and not str(about.get("type")).endswith("LocalCluster")
        return MANAGED_WORKER_SECONDS if is_managed else WORKER_SECONDS

    def _ask(self, question: Callable[..., Any], **arguments: Any) -> Any:
        try:
            return self.client.sync(question, callback_timeout=SILENCE_SECONDS, **arguments)
        except TimeoutError:
            raise PedhogError(
                f"{self.address}: the scheduler has not answered for {SILENCE_SECONDS:g} s"
            ) from None

    def _share(self, function: Callable[..., Any], workers: Iterable[str]) -> Any:
        """Send the function once. As a task's result, unlike scattered data, it outlives a kill."""
        shared = self._submit(pickle.loads, pickle.dumps(function))
        # Dask favours workers that hold a task's inputs, so have each of them fetch it.
        fetches = [
            self._submit(callable, shared, workers=[worker], allow_other_workers=True)
            for worker in workers
        ]
        try:
            for fetch in fetches:
                self._result(fetch)
        except (ImportError, AttributeError) as error:
            raise PedhogError(
                f"{self.address}: the workers need the same version of pedhog: {error}"
            ) from error
        return shared

    def _submit(self, function: Callable[..., Any], argument: Any, **placement: Any) -> Any:
        with self._reporting_failure():
            return self.client.submit(function, argument, pure=False, **placement)

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        error, patience = None, 1
        with self._reporting_failure():
            while error is None:
                try:
                    error = future.exception(timeout=1)
                    if error is None:
                        # A timeout starts the transfer anew, so a large result needs more time.
                        patience *= 2
                        return future.result(timeout=patience)
                except TimeoutError:
                    self.wait_for_workers()
        if isinstance(error, KilledWorker):
            raise PedhogError(
                f"{self.address}: one task ended every worker that tried it; "
                "they may need more memory"
            )
        raise error

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except PedhogError:
            raise
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise PedhogError(f"{self.address}: lost the connection to the scheduler") from error


def _apply(item: Item, function: Callable[[Item], Result]) -> Result:
    return function(item)
