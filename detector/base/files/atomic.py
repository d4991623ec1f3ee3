"""Write a file whole or not at all, and never over an input."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from detector.base.errors import OptionError, PedhogError, cause

_CANNOT_REPLACE = errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY
"""The file is another's, its folder is read-only, or it is mounted by itself into a container."""


@contextmanager
def writing(path: str | Path, other: type[Exception] = OSError) -> Iterator[None]:
    """Report an `OSError`, or an `other` kind, as a failure to write `path`."""
    try:
        yield
    except (OSError, other) as error:
        raise PedhogError(f"{path}: cannot write: {cause(error)}") from error


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending; it replaces `path` if the block succeeds."""
    with _scratch_beside(path) as scratch:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(os.path.realpath(path))


def rewrite(path: Path, content: bytes) -> None:
    """Change a file of the user's, and keep its owner, group and mode. In place, if need be."""
    try:
        with atomic_path(path) as scratch:
            if sys.platform != "win32":
                os.chown(scratch, path.stat().st_uid, path.stat().st_gid)
            shutil.copystat(path, scratch)
            scratch.write_bytes(content)
    except PedhogError as error:
        if getattr(error.__cause__, "errno", None) not in _CANNOT_REPLACE:
            raise
        with writing(path), path.open("rb+") as file:
            file.write(content)
            file.truncate()
            os.fsync(file.fileno())


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose contents move into `path` if the block succeeds.

    `path` must be new or empty, so that nothing in it is lost.
    """
    scratch = path.absolute() / f".pedhog-{secrets.token_hex(6)}"
    with writing(path):
        is_new = not path.exists()
        if not is_new and (path.is_file() or any(p.name[0] != "." for p in path.iterdir())):
            raise OptionError(f"{path}: it is already in use; name a new or empty folder")
        try:
            scratch.mkdir(parents=True)
            yield scratch
            for written in list(scratch.iterdir()):
                written.rename(path / written.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if is_new:
                with suppress(OSError):  # it holds the results
                    path.rmdir()


def check_writable(path: str | Path) -> None:
    """Fail now, rather than after long work, if `path` cannot be written."""
    with _scratch_beside(path):
        pass


def protect_inputs(outputs: Iterable[object], *inputs: Iterable[object]) -> None:
    """Fail if an output is one of the inputs, under whatever name or link.

    Whatever is not the path of a file, such as None, an array or a model, is passed over. The
    inputs are gone through only if an output exists, so they may be listed lazily.
    """
    existing = {key: output for output in outputs if (key := _identity(output))}
    for group in inputs if existing else ():
        for given in group:
            if (key := _identity(given)) and key in existing:
                output = existing[key]
                which = "an input" if str(output) == str(given) else f"the input {given}"
                raise OptionError(f"{output}: this would overwrite {which}; choose another name")


def _identity(path: object) -> tuple[int, int] | None:
    if isinstance(path, str | os.PathLike):
        with suppress(OSError, ValueError):
            status = Path(os.path.realpath(path)).stat()
            return status.st_dev, status.st_ino
    return None


@contextmanager
def _scratch_beside(path: str | Path) -> Iterator[Path]:
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".pedhog-{secrets.token_hex(6)}{Path(path).suffix}"
    with writing(path):
        if target.exists() and not target.is_file():
            raise OSError("it is a folder" if target.is_dir() else "it is not a regular file")
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(exist_ok=False)
        try:
            yield scratch
        finally:
            with suppress(OSError):
                scratch.unlink()
