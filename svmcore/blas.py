"""Matrix products that round the same way on every run."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

Map = Callable[..., Iterator]

_MOST_THREADS = 8  # that share the blocks of one product
_turn = threading.RLock()  # the limit holds for the whole process, so one thread sets it at a time


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def fixed_sums() -> Iterator[Map]:
    """Hold BLAS to one thread, and give a `map` that has the threads which BLAS had.

    BLAS splits its sums among its threads, so their number would change the last digits. Blocks
    that the caller cuts, and adds up in order, give the same digits on any number.
    """
    with _turn:
        had = min((each["num_threads"] for each in _blas().info()), default=1)
        threads = min(had, _MOST_THREADS)
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            yield pool.map if threads > 1 else map
