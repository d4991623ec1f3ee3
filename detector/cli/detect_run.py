"""The loop of `pedhog detect`: each outcome goes to the drawn video, the results and the window."""

from collections.abc import Callable, Sequence
from contextlib import closing

from detector.cli.console import complain, progress_bar, say
from detector.cli.detect_output import Output, ReaderGone
from detector.cli.detect_report import Position, Tally, counted
from detector.cli.interrupts import Interrupts
from detector.errors import PedhogError
from detector.media.inputs import Source
from detector.pipeline.drawn_videos import DrawnVideos
from detector.pipeline.pipeline import Pipeline
from detector.results.record import Failure, Record
from detector.results.resume import Earlier, recover


class Run:
    def __init__(self, pipeline: Pipeline, sources: Sequence[Source], output: Output) -> None:
        self._pipeline, self._sources, self._output = pipeline, sources, output
        self._preview = None
        if pipeline.for_preview:
            from detector.plots.preview import Preview

            self._preview = Preview()
        self._earlier = recover(output.path) if output.resume and output.path else Earlier()
        self._tally = Tally(sources, self._earlier.failures)
        self._interrupts = Interrupts()

    def finish(self) -> int:
        """Do the work, and return the exit status."""
        if self._earlier.records:
            say(f"Resuming after {counted(self._earlier.records, 'record')}.")
        # Outputs are finished when the reader leaves or Ctrl-C comes, but not after an error.
        with self._output.open() as write, DrawnVideos(self._pipeline.threads) as videos:
            try:
                write(self._output.format.header)
                with self._interrupts.ending_block():
                    self._deliver(write, videos)
                write(self._output.format.footer)
            except ReaderGone:
                return self._status()
        summary = self._tally.summary(self._pipeline.shared)
        say(f"Interrupted. {summary}" if self._interrupts.status else summary)
        if self._preview and self._tally.images and not self._interrupts.status:
            self._preview.wait_until_closed()
        return self._status()

    def _deliver(self, write: Callable[[str], None], videos: DrawnVideos) -> None:
        pipeline, sources, earlier = self._pipeline, self._sources, self._earlier
        with progress_bar() as progress, closing(pipeline.outcomes(sources, earlier)) as outcomes:
            position = Position(progress, pipeline.remaining(sources, earlier), pipeline.selection)
            for outcome in outcomes:
                with self._interrupts.held():
                    videos.add(outcome)
                    if not outcome.job.is_recorded:
                        write(self._text(outcome.record))
                    position.move(outcome.job)
                    if self._preview and outcome.picture is not None:
                        self._preview.show(outcome.picture)
                if self._preview and not self._preview.is_open:
                    return

    def _text(self, record: Record | Failure) -> str:
        if isinstance(record, Record):
            try:
                text = self._output.format.record(record)
            except PedhogError as error:
                record = Failure(record.source, str(error))
            else:
                self._tally.add(record)
                return text
        complain(record.error)
        self._tally.failures += 1
        return self._output.format.failure(record)

    def _status(self) -> int:
        return self._interrupts.status or int(self._tally.failures > 0)
