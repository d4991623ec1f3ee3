"""Where the results' text goes: one writer at a time, and never at the cost of earlier results."""

import csv
import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from detector.base.errors import PedhogError, cause
from detector.base.files.atomic import atomic_path
from detector.io.records.formats import Format
from detector.io.records.record import Failure, Record

_log = logging.getLogger(__name__)

Write = Callable[[str], None]
_LONGEST_LINE = 2**22


class ResultFile:
    """Records in a format, to a path or a function. A path is locked during the `with` block.

    A file that is not `growing` appears whole when the block succeeds. Unless it is appended to,
    an earlier file stays as it was until there is a record to replace it.
    """

    def __init__(
        self, form: Format, target: Path | Write, *, growing: bool = False, append: bool = False
    ) -> None:
        self._format, self._target = form, target
        self._growing, self._append = growing or append, append
        self._stack = ExitStack()
        self._write: Write | None = None
        self._held = ""
        self.path = target if isinstance(target, Path) else None
        self.kept_earlier = False
        self.on_first_line: Callable[[str], None] | None = None
        """Told what the first record of a new file is."""

    def __enter__(self) -> Self:
        if self.path:
            self._stack.enter_context(locked(self.path))
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def begin(self) -> None:
        if self._append or not (self.path and self.path.is_file()):
            self._open()

    def text(self, record: Record | Failure) -> str:
        if isinstance(record, Failure):
            return self._format.failure(record)
        return self._format.record(record)

    def write(self, record: Record | Failure, text: str | None = None) -> None:
        """`text` is for a caller that has already asked for it."""
        self._held += self.text(record) if text is None else text
        if self._write is None and isinstance(record, Failure):
            return
        self._flush()

    def finish(self, has_read_all: bool = True) -> None:
        if self._write is None and not has_read_all:
            self.kept_earlier = True
            return
        write = self._flush()
        for text in self._format.ending():
            write(text)

    def _flush(self) -> Write:
        write = self._write or self._open()
        text, self._held = self._held, ""
        if text and self.on_first_line:
            self.on_first_line(text.partition("\n")[0])
            self.on_first_line = None
        write(text)
        return write

    def _open(self) -> Write:
        header = self._format.header
        if not isinstance(self._target, Path):
            self._write = self._target
        else:
            if self._append and (last := mend_log(self._target, header, self._format.start)):
                try:
                    self._format.go_on(last)
                except ValueError:
                    raise PedhogError(f"{self.path}: cannot append: its end is damaged") from None
                header = ""
            opened = open_text(self._target, growing=self._growing, append=self._append)
            self._write = self._stack.enter_context(opened)
        self._write(header)
        return self._write


class Draft:
    """Lines at the end of a log that stand there until final ones take their place."""

    def __init__(self, path: Path) -> None:
        self._path, self._lines = path, b""
        with _reporting(path):
            self._file = path.open("rb+", buffering=0)

    def close(self) -> None:
        self._file.close()

    def replace(self, final: str, draft: str) -> None:
        """It writes over the earlier draft, so that a kill finds the one or the other."""
        file, lines = self._file, draft.encode("utf-8", "backslashreplace")
        data = final.encode("utf-8", "backslashreplace") + lines
        with _reporting(self._path):
            start = file.seek(max(file.seek(0, os.SEEK_END) - len(self._lines), 0))
            if file.read() == self._lines:  # or else the log has been cut or added to
                file.seek(start)
                if len(data) < len(self._lines):
                    file.truncate()
            while data:
                data = data[file.write(data) :]
        self._lines = lines


@contextmanager
def open_text(path: Path, *, growing: bool, append: bool) -> Iterator[Write]:
    """Yield a function that writes text. Unless `growing`, the file appears whole at the end."""

    def write(text: str) -> None:
        with _reporting(path):
            data = text.encode("utf-8", "backslashreplace")
            while data:
                data = data[file.write(data) :]

    with _reporting(path):
        is_direct = growing or _is_device_or_pipe(path)
        if not path.parent.exists():
            path.parent.mkdir(parents=True)
    with nullcontext(path) if is_direct else atomic_path(path) as target:
        with _reporting(path):
            file = target.open("ab" if append else "wb", buffering=0)
        with file:
            yield write


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Refuse a second writer. The system drops the lock of a process that is killed."""
    lock = FileLock(companion(path, "lock"), timeout=0)
    with _reporting(path):
        # A device has many writers, and a folder that takes no new file has no room for a lock.
        folder = Path(lock.lock_file).parent
        if not _is_device_or_pipe(path) and (os.access(folder, os.W_OK) or not path.exists()):
            if not folder.exists():
                folder.mkdir(parents=True)
            try:
                lock.acquire()
            except Timeout:
                raise PedhogError(f"{path}: another run is writing this file") from None
    try:
        yield
    finally:
        if lock.is_locked:
            with suppress(OSError):  # Windows removes it on release
                Path(lock.lock_file).unlink()
            lock.release()


def companion(path: Path, ending: str) -> Path:
    """A hidden file that belongs to a result file, by whichever link that is named."""
    real = Path(os.path.realpath(path))
    name = os.fsdecode(os.fsencode(real.name)[-240:])
    return real.with_name(f".{name}.{ending}")


def mend_log(path: Path, header: str = "", start: str = "") -> str:
    """Make a file fit to be appended to, and give its last line, if it has any.

    It must begin with `header`, or match the pattern `start`. A last line that was cut is dropped.
    """
    with _reporting(path):
        if not path.is_file():
            return ""
        with path.open("rb+") as file:
            line = file.readline(_LONGEST_LINE).decode("utf-8-sig", "replace").replace("\r", "\n")
            first, feed, _ = line.lstrip().partition("\n")
            names, columns = first.replace('"', "").strip(), header.strip()
            fits = names == columns if feed else columns.startswith(names)
            if not (fits if header else not first or re.match(start, first + feed)):
                why = f"its first line is not {columns}" if header else "it is of another format"
                raise PedhogError(f"{path}: cannot append: {why}")
            offset = file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_LINE))
            lines, end, rest = file.read().replace(b"\r", b"\n").rpartition(b"\n")
            if rest and _is_whole(last := rest.decode("utf-8-sig", "replace"), columns):
                file.write(b"\n")
                return last
            if rest:
                _log.warning(f"{path}: dropped its last line, which has no end: {last!r:.200}")
                file.truncate(offset + len(lines + end))
            return lines.rstrip().rpartition(b"\n")[2].decode("utf-8-sig", "replace")


def _is_whole(line: str, header: str) -> bool:
    """Whether nothing but its end is missing. A last number may have lost digits."""
    with suppress(ValueError, RecursionError, csv.Error):
        if line.startswith("{"):
            return isinstance(json.loads(line), dict)
        (cells,) = csv.reader([line], strict=True)
        if header:
            return line == header or (line.endswith('"') and len(cells) > header.count(","))
        return len(cells) == 10 and cells[-1] == "-1"  # as MOT's rows end
    return False


def _is_device_or_pipe(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PedhogError(f"{path}: cannot write: {cause(error)}") from error
