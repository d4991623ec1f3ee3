"""Where the results' text goes: one writer at a time, and never at the cost of earlier results."""

import csv
import json
import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from detector.base.errors import PedhogError
from detector.base.files.atomic import atomic_path, writing
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.outputs import End, Start
from detector.io.records.formats import Format
from detector.io.records.record import Failure, Record

_log = logging.getLogger(__name__)

Write = Callable[[str], None]
_LONGEST_LINE = 2**22  # bytes: so much is read at each end of a log before appending
_NEW_COLUMNS = ("doubt", "doubtful_seconds")  # the last ones, which an older log lacks


class Log(ExitStack):
    """Text to a path or a function. A path is locked during the `with` block.

    A file that is not `growing` appears whole when the block succeeds. Unless it is appended to,
    an earlier file stays as it was until `open` is called.
    """

    def __init__(self, target: Path | Write, *, growing: bool = True, append: bool = False) -> None:
        super().__init__()
        self.path = target if isinstance(target, Path) else None
        self.append, self.is_open, self.is_appended_file = append, False, False
        self._target, self._growing = target, growing or append
        self._is_locked, self._draft = False, b""

    def __enter__(self) -> Self:
        """A second time changes nothing, so that a caller can lock the file before the run."""
        if self.path and not self._is_locked:
            self.enter_context(locked(self.path))
            self._is_locked = True
        return self

    def open(self, header: str = "", start: str = "") -> str:
        """Gives the last line of the file that is appended to. The arguments are `mend_log`'s."""
        last = ""
        if path := self.path:
            with writing(path):
                last = mend_log(path, header, start) if self.append else ""
                if not (self._growing or _is_device_or_pipe(path)):
                    path = self.enter_context(atomic_path(path))
                self.is_appended_file = self.append and not _is_device_or_pipe(path)
                mode = ("rb+" if path.exists() else "wb+") if self.is_appended_file else "wb"
                self._file = self.enter_context(path.open(mode, buffering=0))
        self.is_open = True
        self.put("" if last else header)
        return last

    def put(self, text: str, draft: str = "") -> None:
        """A `draft` stands at the end of an appended file until the next call writes over it."""
        if not isinstance(self._target, Path):
            return self._target(text)
        earlier, self._draft = self._draft, draft.encode("utf-8", "backslashreplace")
        file, data = self._file, text.encode("utf-8", "backslashreplace") + self._draft
        with writing(self._target):
            if self.is_appended_file:  # in place, so that a kill finds the one draft or the other
                start = file.seek(max(file.seek(0, os.SEEK_END) - len(earlier), 0))
                if file.read() == earlier:  # or else the log has been cut or added to
                    file.seek(start)
                    if len(data) < len(earlier):
                        file.truncate()
            while data:
                data = data[file.write(data) :]


class ResultFile(Log):
    """The output that writes the record of each picture. Failures alone replace no earlier file."""

    def __init__(self, form: Format, target: Path | Write, **how: bool) -> None:
        super().__init__(target, **{"growing": False} | how)
        self._format, self._held, self._has_failed = form, "", False
        self.refused = 0
        """How many records the format could not take."""
        self.name_of: Callable[[str], str] = str
        """What the file calls a source."""
        self.on_first_line: Callable[[str], None] | None = None
        """Told what the first record of a new file is."""

    def write(self, item: object) -> None:
        if isinstance(item, Start) and (self.append or not (self.path and self.path.is_file())):
            self._flush()
        elif isinstance(item, Frame | Record | Failure):
            record = item.record() if isinstance(item, Frame) else item
            self._add(replace(record, source=self.name_of(record.source)))
        elif isinstance(item, End):
            if not self.is_open and (item.was_interrupted or self._has_failed):
                _log.info(f"No input was read, so {self.path} stays as it was.")
                return
            self._flush()
            for text in self._format.ending():
                self.put(text)

    def _add(self, record: Record | Failure) -> None:
        has_failed = isinstance(record, Failure)
        try:
            self._held += self._format.text(record)
        except PedhogError as error:
            _log.warning(str(error))
            self.refused, has_failed = self.refused + 1, True
        self._has_failed |= has_failed
        if self.is_open or not has_failed:
            self._flush()

    def _flush(self) -> None:
        if not self.is_open and (last := self.open(self._format.header, self._format.start)):
            try:
                self._format.go_on(last)
            except ValueError:
                raise PedhogError(f"{self.path}: cannot append: its end is damaged") from None
        text, self._held = self._held, ""
        if text and self.on_first_line:
            self.on_first_line(text.partition("\n")[0])
            self.on_first_line = None
        self.put(text)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Refuse a second writer. The system drops the lock of a process that is killed."""
    lock = FileLock(companion(path, "lock"), timeout=0)
    with writing(path):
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
    if not path.is_file():
        return ""
    older, _, column = header.strip().rpartition(",")
    if column in _NEW_COLUMNS and _first_line(path) == older:
        mend_log(path, older)
        _add_column(path, column)
    with path.open("rb+") as file:
        line = file.readline(_LONGEST_LINE).decode("utf-8-sig", "replace").replace("\r", "\n")
        first, feed, _ = line.lstrip().partition("\n")
        names, columns = first.replace('"', "").strip(), header.strip()
        fits = names == columns if feed else columns.startswith(names)
        if not (fits if header else not first or re.match(start, first + feed)):
            why = f"its first line is not {columns}" if header else "it is of another format"
            raise PedhogError(f"{path}: cannot append: {why}; rename it, or name another file")
        offset = file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_LINE))
        lines, end, rest = file.read().replace(b"\r", b"\n").rpartition(b"\n")
        if rest and _is_whole(last := rest.decode("utf-8-sig", "replace"), columns):
            file.write(b"\n")
            return last
        if rest:
            _log.warning(f"{path}: dropped its last line, which has no end: {last!r:.200}")
            file.truncate(offset + len(lines + end))
        return lines.rstrip().rpartition(b"\n")[2].decode("utf-8-sig", "replace")


def _first_line(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(_LONGEST_LINE).replace('"', "").strip()


def _add_column(path: Path, name: str) -> None:
    """Its cells stay empty, and every other byte stays as it is."""
    with (
        atomic_path(path) as scratch,
        path.open(encoding="latin-1", newline="") as old,
        scratch.open("w", encoding="latin-1", newline="") as new,
    ):
        shutil.copymode(path, scratch)
        quotes = 0
        for line in old:
            row, quotes = line.rstrip("\r\n"), quotes + line.count('"')
            if row and not quotes % 2:  # or a cell goes on in the next line
                line, name = f"{row},{name}{line[len(row) :]}", '""'
            new.write(line)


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
