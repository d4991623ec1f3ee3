"""Sources in, outcomes out, in order. This thread decodes while the workers detect."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path

from detector.detector import Detector
from detector.errors import PedhogError
from detector.media.frames import Frames, Selection
from detector.media.inputs import Kind, Source, unfolded
from detector.pipeline.drawn_paths import DrawnPaths
from detector.pipeline.jobs import Job, Outcome, work
from detector.results.record import Failure
from detector.results.resume import Earlier
from detector.runtime.workers import Threads, Workers


@dataclass
class Pipeline:
    shared: Detector
    """Has every thread, for pictures that come one at a time."""
    single: Detector
    """Has one thread, for pictures that are spread over the workers."""
    workers: Workers
    threads: int
    selection: Selection
    drawn: DrawnPaths | None
    for_preview: bool
    notify: Callable[[str], None]
    _failed: int = -1

    def remaining(self, sources: Sequence[Source], earlier: Earlier) -> Iterator[Source]:
        """An unfinished video comes first, so that only the last one ever is unfinished."""
        skip = self.drawn.folder if self.drawn and self.drawn.nested else None
        return chain(earlier.continued(sources), earlier.untouched(unfolded(sources, skip)))

    def outcomes(
        self, sources: Sequence[Source], earlier: Earlier
    ) -> Generator[Outcome, None, None]:
        """A source's outcomes end with its first failure."""
        is_lone_image = [source.kind for source in sources] == [Kind.IMAGE]
        numbered = enumerate(self.remaining(sources, earlier))
        recorded = {0: earlier.last_frame} if earlier.continued(sources) else {}
        for is_live, group in groupby(numbered, lambda pair: pair[1].kind is Kind.LIVE):
            jobs = chain.from_iterable(
                self._jobs(number, source, recorded.get(number, -1)) for number, source in group
            )
            if is_live or (is_lone_image and isinstance(self.workers, Threads)):
                yield from self._until_failure(map(self._work(self.shared), jobs))
            else:
                yield from self._until_failure(self.workers.map(self._work(self.single), jobs))

    def _work(self, finder: Detector) -> Callable[[Job], Outcome]:
        return partial(work, finder, self.for_preview)

    def _until_failure(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        for outcome in outcomes:
            if outcome.job.number != self._failed:
                if isinstance(outcome.record, Failure):
                    self._failed = outcome.job.number
                yield outcome

    def _jobs(self, number: int, source: Source, last_recorded: int) -> Iterator[Job]:
        job = partial(Job, number, source.name)
        try:
            if source.kind is Kind.FAILED:
                raise PedhogError(source.error)
            drawn_path = self.drawn.of(source).absolute() if self.drawn else None
            if source.kind is Kind.IMAGE:
                yield job(Path(source.address).absolute(), drawn_path=drawn_path)
                return
            for moment, pixels in self._frames(source):
                if number == self._failed:
                    return
                if drawn_path or moment.index > last_recorded:
                    yield job(pixels.rgb, moment, drawn_path, moment.index <= last_recorded)
        except PedhogError as error:
            yield job(error=str(error))

    def _frames(self, source: Source) -> Frames:
        # Imported here, so that photos do not wait for FFmpeg.
        from detector.media.live import read_live
        from detector.media.video import read_video

        if source.kind is Kind.LIVE:
            return read_live(source.address, self.selection, self.notify)
        # Decoding a frame takes about a quarter of the time of scanning it, or less.
        decoders = min(self.threads, max(1, self.threads * self.selection.every // 4))
        return read_video(source.address, self.selection, decoders)
