"""Whatever takes the items of a run: files, the report, the store and MQTT.

An output has one method, `write`, and passes over the items that do not concern it:

    Frame          a picture with its boxes           Failure  an input that could not be read
    CountedFrame   a frame as it was counted          Event    a crossing, a visit or a gap
    SourceCounter  the totals of a source that ends
    Start          the first item of the run          End      its last item

An output that is also a context manager is entered before the first item and left after the last.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, Protocol, Self

from detector.base.errors import ReaderGone


class Output(Protocol):
    def write(self, item: object) -> None: ...


@dataclass(frozen=True)
class Start:
    """The first item of a run."""


@dataclass(frozen=True)
class End:
    was_interrupted: bool = False


class Outputs:
    """Several as one. If the reader of one goes away, the others carry on."""

    def __init__(self, outputs: Iterable[Output]) -> None:
        self._outputs, self._stack = list(outputs), ExitStack()
        self.reader_left = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for output in self._outputs:
                if isinstance(output, AbstractContextManager):
                    stack.enter_context(output)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def write(self, *items: object) -> None:
        for item in items:
            for output in self._outputs:
                try:
                    output.write(item)
                except ReaderGone:
                    self._outputs = [each for each in self._outputs if each is not output]
                    self.reader_left = True
