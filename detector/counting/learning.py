"""Learn a view from its files before they are tracked, if the bundled model does not suit it."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from detector.base.errors import PedhogError
from detector.base.runtime.progress import Progress
from detector.counting.site import Camera
from detector.detection.model import Model
from detector.io.media.frames import Selection
from detector.io.media.inputs import Source
from detector.io.media.recordings import read_footage, stated_length, stretches_in_turn
from detector.tracking.camera_motion import Stabiliser, thumbnail_of
from detector.tracking.tracker import SourceTracker, TrackerSetup
from detector.training.adapting.options import AdaptOptions

_log = logging.getLogger(__name__)

_SHORTEST = 5.0  # Footage of fewer seconds has too few people to learn from.
_GLANCE = 0.24  # The check tracks frames that lie so many seconds apart.
_CHECKED_SHARE = 0.08  # It watches this share of the footage, but between so many seconds:
_CHECKED_SECONDS = (2.0, 60.0)
_PATIENCE = 90.0  # While nothing moves, it goes on for so many seconds more.


def by_view(files: Sequence[Source]) -> list[list[Source]]:
    """The files of each camera, by their first frames. One that has none fails when tracked."""
    if len(files) == 1:
        return [list(files)]
    views: dict[Stabiliser, list[Source]] = {}
    for source in files:
        with suppress(PedhogError, StopIteration):
            thumbnail = thumbnail_of(next(read_footage(source, Selection()))[1].luma)
            known = (view for view in views if view.warp(thumbnail) is not None)
            views.setdefault(next(known, None) or Stabiliser(thumbnail), []).append(source)
    return list(views.values())


def learn_files(
    files: Sequence[Source], camera: Camera, setup: TrackerSetup, progress: Progress | None
) -> Model | None:
    """A model of the files' one view. None if that of `setup` suits, or nothing was learned."""
    name = files[0].name
    try:
        if not (camera.from_motion or _needs_learning(files, camera, setup)):
            return None
        why = "as asked" if camera.from_motion else "which the bundled model does not suit"
        _log.info(f"{name}: first learning this view, {why}. --no-learn skips that.")
        from detector.training.adapting.run import learn_camera, recordings

        footage = recordings(files, Selection(camera.start, camera.selection.end), progress)
        model = learn_camera(footage, adapt_options(camera), progress)
    except Exception as error:  # no failure of learning may cost the counts
        _log.warning(f"{name}: learning failed, so the bundled model is used: {error}")
        return None
    level = logging.INFO if model.geometry else logging.WARNING
    _log.log(level, f"{name}: {model.training['adapted']['reason']}")
    return model if model.geometry else None


def adapt_options(camera: Camera) -> AdaptOptions:
    return AdaptOptions.of(
        from_motion=camera.from_motion, ignore=camera.ignore, threads=camera.threads
    )


def keep(model: Model, path: Path | str, name: str) -> None:
    """Save a model that is used in any case."""
    try:
        model.save(path)
        _log.info(f"{name}: its model is saved as {path}.")
    except PedhogError as error:
        _log.warning(f"{name}: its model is not saved: {error}")


def _needs_learning(files: Sequence[Source], camera: Camera, setup: TrackerSetup) -> bool:
    """Track a few frames a second of a part of the footage, and ask the tracker's check."""
    selection = Selection(camera.start, camera.selection.end)
    tracker, watched = SourceTracker(setup, ignored=camera.shapes.ignored_boxes), 0.0
    with suppress(PedhogError):  # the run itself reports a file that cannot be read
        ends = (min(stated_length(each) or math.inf, selection.end) for each in files)
        if (length := sum(max(end - selection.start, 0) for end in ends)) < _SHORTEST:
            return False
        enough = min(max(_CHECKED_SHARE * length, _CHECKED_SECONDS[0]), _CHECKED_SECONDS[1])
        for _, frames in stretches_in_turn(files, selection):
            tracker.restart()
            seconds = _GLANCE
            for moment, picture in frames:
                if seconds >= _GLANCE:
                    watched, seconds = watched + seconds, 0.0
                    tracker.update(picture, watched)
                    is_clear = tracker.check.suits is not None or tracker.camera == "moving"
                    if watched >= enough + (0 if is_clear else _PATIENCE):
                        return tracker.camera == "fixed" and tracker.check.suits is False
                seconds += moment.duration
    return tracker.camera == "fixed" and tracker.check.suits is False
