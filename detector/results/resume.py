"""What an earlier run has already written to its JSON lines."""

import codecs
import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from detector.errors import PedhogError, cause
from detector.media.inputs import Source

_RECORD_START = b'{"source": '


@dataclass
class Earlier:
    finished: Counter[str] = field(default_factory=Counter)
    """How often each source is there. A file may be given twice."""
    unfinished: str | None = None
    """The video of the last line, which may have further frames."""
    last_frame: int = -1
    records: int = 0
    failures: int = 0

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

    def add(self, source: str, frame: int | None, failed: bool) -> None:
        key = identity(source)
        continues = key == self.unfinished and (failed or (frame or 0) > self.last_frame)
        if not continues:
            self.finished[key] += 1
        self.unfinished, self.last_frame = (None, -1) if frame is None else (key, frame)
        self.records += 1
        self.failures += failed


def identity(name: str) -> str:
    """The same for `photos/a.jpg`, `./photos/a.jpg` and its absolute path."""
    return os.path.abspath(name)  # noqa: PTH100 (two links to a file are two inputs)


def recover(path: Path) -> Earlier:
    """Read the records, and cut off a last line that a kill or a full disk left unfinished."""
    earlier = Earlier()
    try:
        with path.open("rb+") as file:
            for number, line in enumerate(file, 1):
                if not (text := line.removeprefix(codecs.BOM_UTF8).strip()):
                    continue
                if record := _parsed(text):
                    earlier.add(*record)
                    if not line.endswith(b"\n"):
                        file.write(b"\n")
                elif _is_cut_record(line):
                    file.truncate(file.tell() - len(line))
                else:
                    raise PedhogError(
                        f"{path}: line {number} is not one JSON record of pedhog detect, "
                        "ended by a line feed, so the run cannot resume"
                    )
    except FileNotFoundError:
        pass
    except OSError as error:
        raise PedhogError(f"{path}: cannot resume: {cause(error)}") from error
    return earlier


def _is_cut_record(line: bytes) -> bool:
    has_line_end = b"\n" in line or b"\r" in line
    return not has_line_end and _RECORD_START.startswith(line[: len(_RECORD_START)])


def _parsed(line: bytes) -> tuple[str, int | None, bool] | None:
    with suppress(ValueError, RecursionError):
        match json.loads(line.decode()):
            case {"source": str(source), "error": _}:
                return source, None, True
            case {"source": str(source), "frame": int() | None as frame, "detections": list()}:
                return source, frame, False
    return None
