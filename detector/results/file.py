"""Where the results' text goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from detector.errors import PedhogError, cause
from detector.files.atomic import atomic_path


@contextmanager
def open_results(path: Path, *, growing: bool, append: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that writes text. Unless `growing`, the file appears whole at the end."""

    def write(text: str) -> None:
        with _reporting(path):
            data = text.encode("utf-8", "backslashreplace")
            while data:
                data = data[file.write(data) :]

    with _reporting(path):
        is_device_or_pipe = path.exists() and not path.is_file()
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
    with nullcontext(path) if growing or is_device_or_pipe else atomic_path(path) as target:
        with _reporting(path):
            file = target.open("ab" if append else "wb", buffering=0)
        with file:
            yield write


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PedhogError(f"{path}: cannot write: {cause(error)}") from error
