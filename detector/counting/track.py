"""Track whole videos and streams, and count their people."""

import logging
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

from detector.base import defaults
from detector.base.errors import OptionError, PedhogError
from detector.base.files.atomic import protect_inputs
from detector.base.options import with_keywords
from detector.base.runtime.progress import Progress
from detector.base.shapes import Size
from detector.counting.counter import CountedFrame, SourceCounter
from detector.counting.doubt import DoubtWatch
from detector.counting.learning import by_view, keep, learn_files
from detector.counting.live_learning import LiveLearner
from detector.counting.options import CameraOptions, RunOptions
from detector.counting.outputs import OutputFiles
from detector.counting.overlay import TrackPainter
from detector.counting.site import Camera, cameras_of
from detector.detection.detector import SourceLike
from detector.detection.model import Model
from detector.detection.model.archive import check_model_path
from detector.io.media.frames import Gap, Moment, Selection
from detector.io.media.gaps import SHORTEST_LEAP_SECONDS
from detector.io.media.inputs import Kind, Source
from detector.io.media.recordings import read_footage
from detector.io.pipeline.drawn_paths import DrawnPaths, check_results_path
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.outputs import Hold, Output
from detector.io.pipeline.pipeline import Items, Pipeline, Run
from detector.io.records.reading import last_ids
from detector.io.records.record import DOUBTS
from detector.tracking.step import TrackingStep
from detector.tracking.tracker import SourceTracker, TrackerSetup

_NO_FILES = OutputFiles(RunOptions.of())
_NOTE_FRAMES = 250  # a live source's notes are brought up to date after so many frames
_log = logging.getLogger(__name__)


@with_keywords()
def track(
    source: SourceLike | None = None, *, settings: CameraOptions, options: RunOptions
) -> Generator[Frame, None, None]:
    """Each frame of any input of `pedhog track`, with `detections.ids`, in bounded memory.

    The options are the command's, and their files are written as the frames are taken. An input
    that fails raises `PedhogError`, after the frames before it. Files whose view the bundled model
    does not suit are learned before this returns.
    """
    return TrackingRun.of(source, settings, OutputFiles(options)).frames()


class TrackingRun(Run):
    """Tracks and counts each camera by its own settings. Whatever is wrong is refused at once."""

    def __init__(
        self,
        cameras: Sequence[Camera],
        outputs: Iterable[Output] = (),
        files: OutputFiles = _NO_FILES,
        *,
        show: bool = False,
        timezone: tzinfo | None = None,
        progress: Progress | None = None,
        watch: DoubtWatch | None = None,
        learner: LiveLearner | None = None,
    ) -> None:
        """A `watch` and a `learner` that are given serve the only camera, and outlive the run."""
        site, draw, paths = files.options.site, files.options.draw, files.paths
        self.counters: list[SourceCounter] = []
        self._cameras: dict[Source, tuple[Camera, TrackerSetup]] = {}
        sources: list[Source] = []
        for camera in cameras:
            setup, own = _setup_of(camera, site), camera.footage()
            _check_shapes(camera, own)
            self._cameras |= dict.fromkeys(own, (camera, setup))
            sources += own
        inputs = [site, *(camera.model for camera in cameras)]
        for path in paths.values():
            check_results_path(path, sources, *inputs)
        if files.format == "mot" and sum(s.kind is not Kind.FAILED for s in sources) > 1:
            raise OptionError("MOT output holds one sequence: give one video or one folder")
        self._save_model, self._closing = files.options.save_model, ExitStack()
        self._watch, self._learner = watch, learner
        if self._save_model:
            if Path(self._save_model).resolve() in map(Path.resolve, paths.values()):
                raise OptionError(f"{self._save_model}: --save-model needs a file of its own")
            protect_inputs([self._save_model], [each.address for each in sources])
            check_model_path(self._save_model)
        self.is_live = any(source.is_unattended for source in sources)
        logs = (paths[name] for name in ("out", "events") if name in paths)
        self._last_ids = [last_ids(path) for path in logs if self.is_live]
        self._is_drawn = show or draw is not None
        self._states_anchor = files.format == "jsonl"
        drawn = DrawnPaths(draw, sources, *paths.values()) if draw else None
        for camera in (each for each in cameras if each.has_to_learn):
            self._learn_files(camera, progress)
        anchored = any(_anchor_of(*each) != "feet" for each in self._cameras.values())
        if anchored and files.format == "mot":
            _log.warning("MOT cannot state the anchor, so count these tracks with --anchor centre")
        pipeline = Pipeline(
            step=self._step,
            threads=max((setup.threads for _, setup in self._cameras.values()), default=1),
            own={each: (c.selection, c.patience) for each, (c, _) in self._cameras.items()},
            draw=lambda frame: frame.extra(frame),
            drawn=drawn,
            keep_drawings=show,
        )
        written = files.outputs(live=self.is_live, anchored=anchored, timezone=timezone)
        super().__init__(pipeline, sources, [*written, *outputs])

    @staticmethod
    def of(
        source: SourceLike | None,
        settings: CameraOptions,
        files: OutputFiles,
        show: bool = False,
        progress: Progress | None = None,
    ) -> "TrackingRun":
        """From the options of the command or the function."""
        if (files.options.site is None) == (source is None):
            raise OptionError("give either INPUT, or --site with a site file that names cameras")
        cameras, timezone = cameras_of(settings, source, files.options.site, ("web", "mqtt"))
        if files.options.save_model and (files.options.site or not cameras[0].learn):
            raise OptionError("--save-model does not go with --site, --model or --no-learn")
        return TrackingRun(cameras, (), files, show=show, timezone=timezone, progress=progress)

    def items(self, hold: Hold | None = None) -> Items:
        with self._closing:
            yield from super().items(hold)

    def _learn_files(self, camera: Camera, progress: Progress | None) -> None:
        """Give each view among the camera's files a model of its own, if it needs one."""
        sources = [source for source, (own, _) in self._cameras.items() if own is camera]
        files = [each for each in sources if each.kind in (Kind.VIDEO, Kind.SEQUENCE)]
        if camera.online and files and not camera.name and (camera.from_motion or self._save_model):
            raise OptionError(
                "--online never learns a file: leave out --from-motion and --save-model"
            )
        views = [] if camera.online else by_view(files)
        if self._save_model and len(views) + sum(each.kind is Kind.LIVE for each in sources) > 1:
            raise OptionError("--save-model keeps one camera's model, but these show several views")
        for view in views:
            setup = self._cameras[view[0]][1]
            if model := learn_files(view, camera, setup, progress):
                self._cameras |= dict.fromkeys(view, (camera, _setup_with(model, camera)))
            elif self._save_model:
                _log.info(f"{view[0].name}: nothing was learned, so it keeps the bundled model.")
            if out := self._save_model or (model and camera.model_to_learn):
                keep(model or setup.model, out, view[0].name)

    def _step(self, source: Source) -> "CountingStep":
        camera, setup = self._cameras[source]
        earlier = [ids.get(key, 0) for ids in self._last_ids for key in (source.name, "")]
        first_id = max([0, *earlier]) + 1 if source.is_unattended else 1
        if first_id > 1:
            _log.warning(f"{source.name}: appending to the logs, with ids from {first_id}.")
        looks_ahead = not camera.online and source.kind is not Kind.LIVE
        ignored = camera.shapes.ignored_boxes
        tracker = SourceTracker(setup, looks_ahead=looks_ahead, first_id=first_id, ignored=ignored)
        nouns, learner = defaults.nouns(setup.model.label), self._learner
        counter = SourceCounter(source.name, camera.shapes, None, camera.min_stay, nouns)
        counter.settings = camera
        self.counters.append(counter)
        watch = self._watch or DoubtWatch()
        if not learner and camera.learn and source.kind is Kind.LIVE:
            learner = LiveLearner(camera, source.name, watch, self._save_model or camera.own_model)
            self._closing.callback(learner.close)
            if not self._states_anchor:  # CSV and MOT could not say that it has changed
                camera = camera.model_copy(update={"anchor": _anchor_of(camera, setup)})
        is_lone = len(self.sources) == 1 and camera.name is None
        tracking = TrackingStep(tracker)
        return CountingStep(camera, tracking, counter, watch, learner, self._is_drawn, is_lone)


class CountingStep:
    """Hands on each tracked frame, and then what was counted in it."""

    def __init__(
        self,
        camera: Camera,
        tracking: TrackingStep,
        counter: SourceCounter,
        watch: DoubtWatch,
        learner: LiveLearner | None,
        drawn: bool,
        lone: bool,
    ) -> None:
        """A `lone` source fails at a shape outside its frames. Any other counts at the rest."""
        self._tracking, self._counter, self._lone = tracking, counter, lone
        self._camera, self._watch, self._learner = camera, watch, learner
        self._anchor = _anchor_of(camera, tracking.tracker.setup)
        self._painter = TrackPainter() if drawn else None
        tracking.tracker.clearances = lambda boxes: counter.shapes.distances(boxes, self._anchor)
        self._said = 0
        self._last: Moment | None = None

    def feed(self, frame: Frame) -> list[object]:
        if self._lone:
            self._counter.typed_shapes.check_within((frame.source, frame.size))
            self._lone = False
        frames, tracker = self._tracking.feed(self._after_stall(frame)), self._tracking.tracker
        before, moves = self._watch.doubt, self._watch.moves
        self._watch.see(tracker, frame.picture, self._counter)
        if self._watch.moves != moves:  # what it knows of the heights of people is outdated
            tracker.use(tracker.setup)
        if frame.clock and (doubt := self._watch.doubt) != before:
            why = doubt and f"its counts are probably too low: {DOUBTS[doubt]}"
            _log.warning(f"{frame.source}: {why or 'it is no longer in doubt'}.")
        return self._counted(frames)

    def gap(self, gap: Gap) -> list[object]:
        return [*self._counted(self._tracking.gap(gap)), *self._counter.gap(gap)]

    def flush(self) -> list[object]:
        items = self._counted(self._tracking.flush())
        self._counter.camera = self._tracking.tracker.camera
        return [*items, *self._counter.finish()]

    def _after_stall(self, frame: Frame) -> Frame:
        """A live source's frames are skipped while we stand still, and so are not observed."""
        last, self._last = self._last, frame.moment
        if last and (now := frame.moment) and now.clock and now.gap is None:
            seconds, skips = now.time - last.time, now.index - last.index > 2 * self._camera.every
            if skips and seconds > SHORTEST_LEAP_SECONDS:
                return replace(frame, moment=replace(now, gap=round(seconds, 3)))
        return frame

    def _counted(self, frames: list[Frame]) -> list[object]:
        items: list[object] = []
        for frame in frames:
            if not frame.blind and (doubt := self._watch.doubt):
                frame = replace(frame, doubt=doubt)
            record = frame.record()
            # As they are saved, so that counting the file gives the very same.
            found = replace(record.found, boxes=record.found.boxes.round(2))
            record = replace(record, found=found, anchor=self._anchor)
            counted = self._counter.add(record, frame.picture)
            counted_frame = next(item for item in counted if isinstance(item, CountedFrame))
            if self._learner:
                self._learn(self._learner, counted_frame)
            kept = counted_frame.record
            if len(kept.found) < len(found):
                frame = replace(frame, detections=kept.found)
            extra = self._painter and self._painter.with_counts(self._counter)
            items += [replace(frame, anchor=kept.anchor, extra=extra), *counted]
            if frame.clock and self._counter.frames % _NOTE_FRAMES == 1:
                self._say_notes()
        return items

    def _learn(self, learner: LiveLearner, frame: CountedFrame) -> None:
        tracker = self._tracking.tracker
        learner.see(frame, tracker)
        if learner.model and learner.model is not tracker.setup.model:
            tracker.use(_setup_with(learner.model, self._camera))
        if not len(tracker.association.tracks):  # or their anchors would leap over a line
            self._anchor = _anchor_of(self._camera, tracker.setup)

    def _say_notes(self) -> None:
        """A live run's summary may be months away."""
        if len(notes := self._counter.warnings) > self._said:
            self._said = len(notes)
            _log.warning(f"{self._counter.source}: {' '.join(notes)}")


def _anchor_of(camera: Camera, setup: TrackerSetup) -> str:
    return camera.anchor or (setup.model.geometry.anchor if setup.model.geometry else "feet")


def _setup_with(model: Model, camera: Camera) -> TrackerSetup:
    return TrackerSetup(options=camera.model_copy(update={"model": model}))


def _setup_of(camera: Camera, site: Path | None) -> TrackerSetup:
    try:
        stand_in = {"model": defaults.MODEL} if camera.has_to_learn else {}
        return TrackerSetup(options=camera.model_copy(update=stand_in))
    except PedhogError as error:
        if site is None:
            raise
        raise type(error)(f"{site}: cameras.{camera.name}: {error}") from None


def _check_shapes(camera: Camera, sources: Sequence[Source]) -> None:
    """By each file's first frame. A source that cannot give one fails later, in its turn."""
    shapes = camera.shapes
    sizes: list[tuple[str, Size]] = []
    if any(source.kind is Kind.LIVE for source in sources) or not (any(shapes) or shapes.ignored):
        return
    for source in (each for each in sources if each.kind is not Kind.FAILED):
        with suppress(PedhogError, StopIteration):
            sizes.append((source.name, next(read_footage(source, Selection()))[1].size))
            if not shapes.outside(sizes[-1][1]):
                return
    shapes.check_within(*sizes)
