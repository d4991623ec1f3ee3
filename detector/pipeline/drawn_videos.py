"""Gather drawn frames into one video per source."""

from contextlib import ExitStack

from detector.pipeline.jobs import Outcome


class DrawnVideos(ExitStack):
    """Leaving the block finishes the open video, or after an error drops it."""

    def __init__(self, threads: int) -> None:
        super().__init__()
        self._threads = threads
        self._number = -1

    def add(self, outcome: Outcome) -> None:
        """Call before writing the record: resuming trusts that earlier videos are finished."""
        job = outcome.job
        if not (job.moment and job.drawn_path and outcome.picture is not None):
            self.close()
            return
        if job.number != self._number:
            from detector.media.video_writer import write_video

            self.close()
            self._number = job.number
            self._write = self.enter_context(write_video(job.drawn_path, self._threads))
        self._write(job.moment, outcome.picture)
