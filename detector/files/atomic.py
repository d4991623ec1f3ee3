"""Write a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from detector.errors import PedhogError, cause


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending; it replaces `path` if the block succeeds."""
    with _scratch_beside(path) as scratch:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(os.path.realpath(path))


def check_writable(path: str | Path) -> None:
    """Fail now, rather than after long work, if `path` cannot be written."""
    with _scratch_beside(path):
        pass


@contextmanager
def _scratch_beside(path: str | Path) -> Iterator[Path]:
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".pedhog-{secrets.token_hex(6)}{Path(path).suffix}"
    try:
        if target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "not a regular file"
            raise PedhogError(f"{path}: cannot write: it is {kind}")
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(exist_ok=False)
        yield scratch
    except OSError as error:
        raise PedhogError(f"{path}: cannot write: {cause(error)}") from error
    finally:
        with suppress(OSError):
            scratch.unlink()
