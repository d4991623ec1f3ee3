"""The record of each picture, in a file or on stdout."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from detector.base.errors import PedhogError
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.outputs import End, Start
from detector.io.records.file import ResultFile
from detector.io.records.record import Failure, Record

_log = logging.getLogger(__name__)


class Records:
    def __init__(self, file: ResultFile) -> None:
        self._file = file
        self.name_of: Callable[[str], str] = str
        """What the file calls a source."""
        self.refused = 0
        """How many records the format could not take."""
        self._has_failed, self._depth = False, 0

    def __enter__(self) -> Self:
        """A second time changes nothing, so that a caller can lock the file before the run."""
        if not self._depth:
            self._file.__enter__()
        self._depth += 1
        return self

    def __exit__(self, *failure: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._file.__exit__(*failure)

    def write(self, item: object) -> None:
        if isinstance(item, Start):
            self._file.begin()
        elif isinstance(item, Frame | Failure):
            record = item.record() if isinstance(item, Frame) else item
            self._write(replace(record, source=self.name_of(record.source)))
        elif isinstance(item, End):
            self._file.finish(has_read_all=not (item.was_interrupted or self._has_failed))
            if self._file.kept_earlier:
                _log.info(f"No input was read, so {self._file.path} stays as it was.")

    def _write(self, record: Record | Failure) -> None:
        try:
            text = self._file.text(record)
        except PedhogError as error:
            _log.warning(str(error))
            self.refused += 1
            self._write(Failure(record.source, str(error)))
        else:
            self._has_failed |= isinstance(record, Failure)
            self._file.write(record, text)
