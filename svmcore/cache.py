"""Keeps machine code in NUMBA_CACHE_DIR or the user's cache folder.

Numba's `cache=True` misses an edit to a callee or a constant in another file, raises when its files
are damaged, and leaves them inside the package. Mending that takes Numba's internal classes, so
whatever fails in this module, even importing it, only means that a function is compiled again.
"""

import hashlib
import inspect
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from numbers import Number
from pathlib import Path
from types import CodeType
from typing import Any

import numba
import numpy as np
from numba.core import caching
from numba.core.runtime import rtsys

_LIBRARIES = {"numba", "numpy", "llvmlite", "math", "operator"}


@cache
def _file_digest(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def _ingredients(value: Any, names: tuple[str, ...], seen: set[int]) -> Iterator[str]:
    """What Numba builds into code that uses `value`: its callees' files, and its constants."""
    function = inspect.unwrap(value) if callable(value) else None
    if inspect.ismodule(value):
        if value.__name__.partition(".")[0] not in _LIBRARIES:
            for member in (vars(value)[name] for name in names if name in vars(value)):
                yield from _ingredients(member, (), seen)
    elif inspect.isfunction(function):
        if id(function) not in seen and function.__module__.partition(".")[0] not in _LIBRARIES:
            seen.add(id(function))
            yield _file_digest(inspect.getfile(function))
            names = _names(function.__code__)
            used = [function.__globals__[name] for name in names if name in function.__globals__]
            for each in used + [cell.cell_contents for cell in function.__closure__ or ()]:
                yield from _ingredients(each, names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, Number | str | tuple | np.dtype):
        yield repr(value)


def _names(code: CodeType) -> tuple[str, ...]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return sum(inner, code.co_names)


class _ByContent:
    """A file's code is kept under its content, so that every copy of it shares one cache."""

    _py_file: str

    @classmethod
    def get_suitable_cache_subpath(cls, file: str) -> str:
        return f"pedhog-{numba.__version__}-{Path(file).stem}-{_file_digest(file)[:16]}"

    def get_source_stamp(self) -> str:
        return _file_digest(self._py_file)


class _ChosenFolder(_ByContent, caching.UserProvidedCacheLocator):
    pass


class _UserFolder(_ByContent, caching.UserWideCacheLocator):
    pass


class _OutsideThePackage(caching.CompileResultCacheImpl):
    _locator_classes = [_ChosenFolder, _UserFolder]  # noqa: RUF012


class Cache(caching.FunctionCache):
    _impl_class = _OutsideThePackage

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function)
        self._function = function
        self._options = json.dumps(options, default=sorted, sort_keys=True)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import all that it can compile, which takes most of a second.
            rtsys.initialize(context)
            return self._load_overload(self._key(signature), context)
        except Exception:  # damaged bytes raise all kinds
            with suppress(Exception):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(self._key(signature), result)

    def _key(self, signature: Any) -> tuple[Any, bytes]:
        made_of = "".join([self._options, *_ingredients(self._function, (), set())])
        return signature, hashlib.sha256(made_of.encode()).digest()
