"""The one loop that takes a pipeline's items to the outputs."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, closing

from detector.io.media.inputs import Source
from detector.io.pipeline.outputs import End, Output, Outputs, Start
from detector.io.pipeline.pipeline import Pipeline


class Run:
    def __init__(
        self, pipeline: Pipeline, sources: Sequence[Source], outputs: Iterable[Output]
    ) -> None:
        self.pipeline, self.sources, self.outputs = pipeline, sources, Outputs(outputs)
        self._is_stopped = False

    def items(
        self, hold: Callable[[], AbstractContextManager[None]] | None = None
    ) -> Generator[object, None, None]:
        """Each item, once the outputs have it. `hold` is as for `Pipeline.run`.

        The outputs are finished also if the caller leaves the loop, a reader goes away, or a
        Ctrl-C that `hold` put off comes. After an error they are not.
        """
        has_left = False
        with self.outputs, self.pipeline, closing(self.pipeline.run(self.sources, hold)) as items:
            self.outputs.write(Start())
            try:
                for item in items:
                    self.outputs.write(item)
                    try:
                        if not has_left:
                            yield item
                    except GeneratorExit:
                        has_left = True
                    if has_left or self.outputs.reader_left:
                        self.stop()
            except KeyboardInterrupt:
                if hold is None:
                    raise
                self.stop()
            self.outputs.write(End(self._is_stopped))

    def stop(self) -> None:
        """Read no further frame. Any thread may call it."""
        self._is_stopped = True
        self.pipeline.stop()
