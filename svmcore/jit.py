"""How the inner loops are compiled, and where their machine code is kept."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and cache on disk if a cache folder is writable."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    enable_cache(dispatcher)
    return dispatcher


def enable_cache(dispatcher: Any) -> bool:
    """Keep a Numba function's code in NUMBA_CACHE_DIR or the user's cache. Says whether it can.

    Numba's own cache lies inside the package, where pip leaves it behind; it misses an edit to a
    callee in another file; and it raises when it is damaged.
    """
    try:
        dispatcher._cache = _Cache(dispatcher.py_func)
    except (AttributeError, RuntimeError):  # Numba's JIT is switched off, or no folder is writable
        return False
    return True


@cache
def _source_stamp(root: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*.py")) if root.is_dir() else [root]:
        digest.update(path.read_bytes())
    return digest.digest()


class _PackageStamp:
    """An edit anywhere in a function's package renews its code."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)  # type: ignore[call-arg]
        package = sys.modules.get(function.__module__.partition(".")[0])
        self._root = Path(getattr(package, "__path__", [inspect.getfile(function)])[0])

    def get_source_stamp(self) -> bytes:
        return _source_stamp(self._root)


class _ChosenFolder(_PackageStamp, caching.UserProvidedCacheLocator):
    pass


class _UserFolder(_PackageStamp, caching.UserWideCacheLocator):
    pass


class _OutsideThePackage(caching.CompileResultCacheImpl):
    _locator_classes = [_ChosenFolder, _UserFolder]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    """Whatever cannot be read or written is compiled again."""

    _impl_class = _OutsideThePackage

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # damaged bytes raise all kinds
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)
