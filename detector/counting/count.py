"""Count the tracks in saved files, without scanning again."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Any

from detector.base.errors import OptionError, PedhogError, check_type
from detector.base.files.atomic import protect_inputs
from detector.base.options import with_keywords
from detector.counting.counter import SourceCounter
from detector.counting.options import TRACKING_ONLY, CameraOptions, RunOptions
from detector.counting.outputs import OutputFiles
from detector.counting.site import Camera, cameras_of
from detector.io.media.frames import Picture, Selection
from detector.io.media.inputs import VIDEO_ENDINGS, Kind, Source, without_password
from detector.io.pipeline.outputs import Hold, Outputs, in_turn
from detector.io.records.reading import stream_records
from detector.io.records.record import Failure, Record

PathLike = str | os.PathLike[str]
_SPARSE = (
    "CSV has no rows for frames without people, so it cannot always tell an outage from an empty "
    "scene. JSON lines can."
)
_log = logging.getLogger(__name__)


@with_keywords(without=TRACKING_ONLY)
def count(
    tracks: PathLike | Sequence[PathLike],
    *,
    source: str | None = None,
    settings: CameraOptions,
    options: RunOptions,
) -> list[dict[str, Any]]:
    """Count saved tracks, with the options of `pedhog count`. Returns each source's summary."""
    run = CountingRun(tracks, source, settings, OutputFiles(options))
    run.count()
    return [counter.summary() for counter in run.counters]


@dataclass
class _SavedSource:
    counter: SourceCounter
    path: Path
    first_frame: int
    pictures: Callable[[int], Picture] | None


class CountingRun:
    def __init__(
        self, tracks: Any, source: str | None, camera: CameraOptions, files: OutputFiles
    ) -> None:
        """`tracks` is a path or a list of them. With a `source`, only that one is counted."""
        tracks, site = tracks if isinstance(tracks, list | tuple) else [tracks], files.options.site
        for each in tracks:
            check_type("tracks", each, str | os.PathLike, "a path or a list of paths")
        self._paths, self._options = list(map(Path, tracks)), files.options
        self._fps, self._wanted = camera.fps, source
        protect_inputs(files.paths.values(), [*self._paths, site])
        if len(set(map(os.path.realpath, self._paths))) < len(self._paths):
            raise OptionError("a track file is given twice, and would be counted twice")
        cameras, timezone = cameras_of(camera, None, site, ("web", "mqtt", "cameras.*.source"))
        self._cameras = {camera.name: camera for camera in cameras}
        if source and site and source not in self._cameras:
            raise OptionError(f"{site}: it has no camera {source!r}")
        self.outputs = Outputs(files.outputs(growing=False, timezone=timezone))
        self.counters: list[SourceCounter] = []
        self._open: dict[str, _SavedSource] = {}
        self._passed_over: dict[str, None] = {}

    def count(self, hold: Hold | None = None) -> None:
        """`hold` puts off Ctrl-C during a record. The outputs are then finished when it comes."""
        items = in_turn(starmap(self._count, self._records()), self._totals(), hold)
        with self.outputs:  # it never stops early: if a reader goes away, the others still get all
            deque(self.outputs.deliver(items, lambda: None, hold), maxlen=0)

    def _totals(self) -> Iterator[object]:
        for source in self._open.values():
            yield from source.counter.finish()

    def _records(self) -> Iterator[tuple[Path, Record]]:
        can_look_ahead = self._paths[1:] and all(path.is_file() for path in self._paths)  # no pipe
        for path in sorted(self._paths, key=self._first_clock) if can_look_ahead else self._paths:
            is_empty = True
            for record in stream_records(path, self._fps):
                if isinstance(record, Failure):
                    _log.warning(f"{path} records a failure: {record.error}")
                    self.outputs.write(record)
                    continue
                if self._wanted and record.source == str(path):  # a MOT file names no source
                    record = replace(record, source=self._wanted)
                elif "://" in record.source:  # a log may be older than a kind of secret's masking
                    record = replace(record, source=without_password(record.source))
                is_empty = False
                yield path, record
            if is_empty and path.stat().st_size and path.suffix.lower() != ".csv":
                raise PedhogError(f"{path}: it holds no tracked frame")
            if is_empty:
                _log.info(f"{path}: it holds no tracks.")
        self._check_counted()

    def _first_clock(self, path: Path) -> float:
        """The logs of live sources are counted in the order of time, however they are named."""
        records = (each for each in stream_records(path, self._fps) if isinstance(each, Record))
        first = next(records, None)
        return first.clock.timestamp() if first and first.clock else 0.0

    def _count(self, path: Path, record: Record) -> Iterator[object]:
        name, frame = record.source, record.frame or 0
        camera = self._cameras.get(name) or self._cameras.get(None)
        if camera is None or self._wanted not in (None, name):
            self._passed_over[name] = None
            return
        self._check(path, record, camera)
        if (source := self._open.get(name)) and (last := source.counter.last) and not record.clock:
            is_again = frame <= source.first_frame < (last.frame or 0)
            if source.path == path and frame <= (last.frame or 0) and not is_again:
                raise PedhogError(f"{path}: frame {frame} of {name} is out of order")
            if source.path != path or frame <= (last.frame or 0):  # it was tracked twice
                yield from self._open.pop(name).counter.finish()
        if name not in self._open:
            counter = SourceCounter(name, camera.shapes, camera.anchor, camera.min_stay)
            counter.remarks = [_SPARSE] if record.is_sparse and record.clock else []
            counter.settings = camera
            self.counters.append(counter)
            pictures = self._pictures(path, record, camera, counter)
            self._open[name] = _SavedSource(counter, path, frame, pictures)
        source = self._open[name]
        picture = source.pictures(frame) if source.pictures else None
        yield from source.counter.add(record, picture)

    def _check(self, path: Path, record: Record, camera: Camera) -> None:
        ids, files = record.found.ids, self._options
        if record.frame is None or (ids is None and len(record.found)):
            raise PedhogError(f"{path}: it holds no tracks; write them with pedhog track")
        if ids is not None and len(set(ids.tolist())) < len(ids):
            raise PedhogError(f"{path}: an id stands twice in frame {record.frame}")
        if record.time is None and (camera.zones or files.counts or files.report):
            raise OptionError(
                f"{path}: it states no times, so zones, --counts and --report need --fps"
            )

    def _check_counted(self) -> None:
        """Refuse a choice of sources, or a shape, that nothing in the files fits."""
        others, where = ", ".join(map(repr, self._passed_over)), ", ".join(map(str, self._paths))
        if others and not self.counters:
            wanted = self._wanted or " or ".join(map(str, self._cameras))
            raise OptionError(f"{where}: no camera's tracks are named {wanted}, only {others}")
        if others and not self._wanted:
            _log.warning(f"{where}: left out, as the site file has no such camera: {others}")
        for name, camera in self._cameras.items():
            own = (each for each in self.counters if name in (None, each.source))
            camera.shapes.check_within(*((c.source, c.first_size) for c in own if c.first_size))

    def _pictures(
        self, path: Path, record: Record, camera: Camera, counter: SourceCounter
    ) -> Callable[[int], Picture] | None:
        """The footage, if it is on this machine: beside the tracks, or where the record says."""
        if record.clock or not (self._options.report and self._options.pictures):
            return None
        from detector.io.media.recordings import Replay

        named = camera.source if isinstance(camera.source, str) else record.source
        beside = path.parent / named, path.parent / Path(named).name
        for place in map(str, [named] if camera.name else [*beside, named]):
            is_video = os.path.isfile(place) and Path(place).suffix.lower() in VIDEO_ENDINGS  # noqa: PTH113 (Path raises on a long name)
            if is_video or os.path.isdir(place):  # noqa: PTH112
                kind = Kind.VIDEO if is_video else Kind.SEQUENCE
                source = Source(kind, place, fps=1, correction=camera.correction)
                replay = Replay(source, Selection())
                try:
                    if replay.picture(record.frame or 0).size == (record.width, record.height):
                        counter.footage = place
                        return replay.picture
                except PedhogError as error:
                    _log.warning(str(error))
        return None
