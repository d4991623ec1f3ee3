"""How the inner loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

cache_faults: set[str] = set()
"""Why the functions so far are compiled in every run, and what to do. Empty if they are cached."""


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning."""
    return jit(function, nogil=True, fastmath={"reassoc", "contract"})


def jit(function: Callable[..., Any], cache: bool = True, **options: Any) -> Any:
    """Numba's `njit`: compile on first use. The result is kept on disk, where that is possible."""
    options.update(error_model="numpy", no_cfunc_wrapper=True)
    dispatcher: Any = numba.njit(**options)(function)
    if cache:
        try:
            from svmcore.cache import Cache

            dispatcher._cache = Cache(function, dispatcher.targetoptions)
        except (OSError, RuntimeError):
            cache_faults.add("To do so only once, set NUMBA_CACHE_DIR to a writable folder.")
        except Exception:  # its internals have changed
            cache_faults.add(f"Numba {numba.__version__} needs a newer pedhog to keep the result.")
    return dispatcher
