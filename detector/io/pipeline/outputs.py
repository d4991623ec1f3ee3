"""Whatever takes the items of a run, such as a file of records, a report or the store.

An output has one method, `write`, and passes over the items that do not concern it. `Start` comes
first and `End` last. Between them come each `Frame`, `Gap` and `Failure`, and what the steps add.
An output that is also a context manager is entered before the first item and left after the last.
"""

from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass
from typing import Protocol, Self

from detector.base.errors import ReaderGone

Items = Generator[object, None, None]
Hold = Callable[[], AbstractContextManager[None]]
"""Puts off Ctrl-C until the end of its block."""


class Output(Protocol):
    def write(self, item: object) -> None: ...


class Start:
    """The first item of a run."""


@dataclass(frozen=True)
class End:
    was_interrupted: bool = False


class Outputs(ExitStack):
    """Several as one. If the reader of one goes away, the others carry on."""

    def __init__(self, outputs: Iterable[Output]) -> None:
        super().__init__()
        self._outputs = list(outputs)
        self.reader_left = self.was_interrupted = False

    def __enter__(self) -> Self:
        with ExitStack() as entered:
            for output in self._outputs:
                if isinstance(output, AbstractContextManager):
                    entered.enter_context(output)
            self.push(entered.pop_all())
        return self

    def write(self, *items: object) -> None:
        for item in items:
            for output in self._outputs:
                try:
                    output.write(item)
                except ReaderGone:
                    self._outputs = [each for each in self._outputs if each is not output]
                    self.reader_left = True

    def deliver(self, items: Items, stop: Callable[[], None], hold: Hold | None) -> Items:
        """Each item, once the outputs have it. `stop` asks for an early end to the items.

        The outputs are finished also if the caller leaves the loop, a reader goes away, or a
        Ctrl-C that `hold` put off comes. After an error they are not.
        """
        has_left = False
        with closing(items):
            self.write(Start())
            try:
                for item in items:
                    self.write(item)
                    try:
                        if not has_left:
                            yield item
                    except GeneratorExit:
                        has_left = True
                    if has_left or self.reader_left:
                        stop()
            except KeyboardInterrupt:
                if hold is None:
                    raise
                self.was_interrupted = True
            self.write(End(self.was_interrupted))


def in_turn(jobs: Iterable[Iterable[object]], last: Iterable[object], hold: Hold | None) -> Items:
    """The items of each job, and then the `last` ones. Both are made only as they are taken.

    `hold` puts off Ctrl-C during a job, so that `last` can still follow before it goes on.
    """
    is_busy = False
    try:
        for job in jobs:
            with hold() if hold else nullcontext():
                is_busy = True
                yield from job
                is_busy = False
    except KeyboardInterrupt:
        if hold and not is_busy:
            yield from last
        raise
    yield from last
