"""What an earlier run has written to its JSON lines, and with which settings."""

import hashlib
import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from detector.base.errors import OptionError, PedhogError
from detector.base.files.atomic import atomic_path
from detector.base.files.documents import stream_lines
from detector.io.media.inputs import Source
from detector.io.records.file import companion
from detector.io.records.reading import json_records
from detector.io.records.record import Failure, Record


@dataclass
class Checkpoint:
    """How far a file of records has got."""

    directory: str = ""
    """Where its relative names start. Default: the working directory."""
    settings: dict[str, Any] | None = None
    """Of the run that began the file, if they are known."""
    finished: Counter[str] = field(default_factory=Counter)
    """How often each source is there. A file may be given twice."""
    unfinished: str | None = None
    """The video of the last line, which may have further frames."""
    last_name: str = ""
    last_frame: int = -1
    records: int = 0
    failures: int = 0
    videos: int = 0

    def continued(self, sources: Iterable[Source]) -> list[Source]:
        """The unfinished video, if it is one of these."""
        return [source for source in sources if identity(source.name) == self.unfinished][:1]

    def untouched(self, sources: Iterable[Source]) -> Iterator[Source]:
        left = self.finished.copy()
        for source in sources:
            if left and left[key := identity(source.name)]:
                left[key] -= 1
            else:
                yield source

    def name_of(self, source: str) -> str:
        """What the file calls a source, whichever directory this run is in."""
        if not self.directory:
            return source
        if identity(source) == self.unfinished:
            return self.last_name
        with suppress(ValueError):  # on another drive
            if not Path(source).is_absolute():
                return os.path.relpath(source, self.directory)
        return identity(source)

    def add(self, record: Record | Failure) -> None:
        key = identity(os.path.join(self.directory, record.source))  # noqa: PTH118 ("" is no ".")
        frame, failed = record.frame, isinstance(record, Failure)
        continues = key == self.unfinished and (failed or (frame or 0) > self.last_frame)
        if not continues:
            self.finished[key] += 1
            self.videos += frame is not None
        self.unfinished, self.last_frame = (None, -1) if frame is None else (key, frame)
        self.last_name = record.source
        self.records += 1
        self.failures += failed

    def check(self, path: Path, settings: dict[str, Any]) -> None:
        """Refuse settings that would give other records than the earlier run's."""
        for name, earlier in (self.settings or {}).items():
            now = settings.get(name, earlier)
            # A lone video may go on further than it was first asked to.
            is_longer = name == "end" and earlier and (now is None or now > earlier)
            if now == earlier or (is_longer and self.videos <= (self.unfinished is not None)):
                continue
            flag = f"--{name.replace('_', '-')}"
            given = f"no {flag}" if earlier is None else f"{flag} {earlier}".removesuffix(".0")
            raise OptionError(
                f"{path}: it was begun with {'another model' if name == 'model' else given}; "
                "resume with the same, or choose another --out"
            )


def identity(name: str) -> str:
    """The same for `photos/a.jpg`, `./photos/a.jpg` and its absolute path."""
    return os.path.abspath(name)  # noqa: PTH100 (two links to a file are two inputs)


def note_settings(path: Path, settings: dict[str, Any], first_line: str) -> None:
    """Beside the records, so that their readers meet nothing new."""
    note, here = companion(path, "run"), Path.cwd()
    directories = [str(here)]
    with suppress(ValueError):  # the second holds when inputs and results move together
        directories.append(os.path.relpath(here, note.parent))
    content = {"first_line": _digest(first_line), "directories": directories, "settings": settings}
    # Without the note, the file can still be resumed.
    with suppress(PedhogError), atomic_path(note) as scratch:
        scratch.write_text(json.dumps(content))


def recover(path: Path) -> Checkpoint:
    """Read the records. A last line that a kill or a full disk left unfinished does not count."""
    try:
        lines = stream_lines(path, math.inf) if path.exists() else iter(())
        first = list(islice(lines, 1))
        checkpoint = _noted(path, first[0][1].strip()) if first else Checkpoint()
        for record in json_records(chain(first, lines)):
            checkpoint.add(record)
    except (PedhogError, OSError) as error:
        raise PedhogError(f"{error}, so the run cannot resume") from error
    return checkpoint


def _noted(path: Path, first_line: str) -> Checkpoint:
    """A note counts only for the file that it was written for, which its first line tells."""
    note = companion(path, "run")
    with suppress(OSError, ValueError, TypeError, RecursionError):
        match json.loads(note.read_bytes()):
            case {"first_line": digest, "directories": list(names), "settings": dict(settings)}:
                if digest == _digest(first_line):
                    places = [identity(str(note.parent / name)) for name in names]
                    elsewhere = [] if identity(".") in places else places
                    settings = {"rotate": None, "frame_aspect": None} | settings  # newer options
                    return Checkpoint(next(filter(os.path.isdir, elsewhere), ""), settings)
    return Checkpoint()


def _digest(line: str) -> str:
    return hashlib.sha256(line.encode(errors="replace")).hexdigest()
