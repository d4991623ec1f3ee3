import gc
import threading
import weakref
from collections import deque
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.io.media import decoding, live
from detector.io.media.frames import Correction, Gap, Selection
from detector.io.media.images import write_image
from detector.io.media.inputs import resolve
from detector.io.media.recordings import as_recordings
from detector.io.media.video import read_video
from detector.io.pipeline.drawn_paths import DrawnPaths
from detector.io.pipeline.frame import Frame
from detector.io.pipeline.pipeline import Pipeline
from detector.io.records.record import Failure
from tests.io.media.videos import make_video, number_of, numbered, serving


def read_number(pixels):
    """A detector whose one score is the frame's painted number."""
    return Detections(np.float32([[0, 0, 9, 9]]), np.float32([number_of(pixels)]))


class Delay:
    """Keeps seven frames back, and notes with each how many it had seen by then."""

    def __init__(self, source):
        self.waiting, self.seen = deque(), 0

    def feed(self, frame):
        self.seen += 1
        self.waiting.append(replace(frame.without_pixels(), extra=self.seen))
        return [self.waiting.popleft()] if len(self.waiting) > 7 else []

    def gap(self, gap):
        return ["lost" if gap.end is None else "back"]

    def flush(self):
        return [*self.waiting, "flushed"]


@pytest.fixture
def clip(tmp_path):
    return str(make_video(tmp_path / "a.mp4"))


def outline(items):
    return [item.index if isinstance(item, Frame) else item for item in items]


@pytest.mark.parametrize("threads", [1, 3])
def test_each_source_has_its_own_step_which_is_flushed_at_its_end(clip, threads):
    with Pipeline(read_number, step=Delay, threads=threads) as pipeline:
        items = list(pipeline.run(resolve([clip, "gone", clip])))
    whole = [*range(20), "flushed"]
    assert outline(items) == [*whole, Failure("gone", "gone: no such file or folder"), *whole]
    for frame in reversed([item for item in items if isinstance(item, Frame)]):
        assert frame.detections.scores[0] == frame.index == frame.extra - 1
        assert number_of(frame.image) == frame.index


def test_delayed_frames_hold_no_pixels_and_are_drawn_after_their_step(clip, tmp_path):
    pictures = []

    class Watching(Delay):
        def feed(self, frame):
            pictures.append(weakref.ref(frame.picture))
            assert sum(picture() is not None for picture in pictures) <= 3
            return super().feed(frame)

    def draw(frame):
        assert number_of(frame.image) == frame.index
        return numbered(frame.extra)

    sources = resolve([clip])
    drawn, thinned = DrawnPaths(tmp_path / "out", sources), Selection(0.2, 2, 2)
    with Pipeline(step=Watching, draw=draw, drawn=drawn, selection=thinned) as pipeline:
        assert outline(pipeline.run(sources)) == [*range(2, 20, 2), "flushed"]
    frames = read_video(tmp_path / "out/a.mp4", Selection())
    assert [number_of(picture) for _, picture in frames] == list(range(1, 10))


def test_ctrl_c_and_stop_flush_the_step(clip):
    def interrupted(pixels):
        if number_of(pixels) == 10:
            raise KeyboardInterrupt
        return read_number(pixels)

    items = []
    with pytest.raises(KeyboardInterrupt), Pipeline(interrupted, step=Delay) as pipeline:
        for item in pipeline.run(resolve([clip]), nullcontext):
            items.append(item)
    assert outline(items) == [*range(10), "flushed"]

    with Pipeline(step=Delay) as pipeline:
        items = [pipeline.stop() or item for item in pipeline.run(resolve([clip, clip]))]
    assert outline(items) == [*range(8), "flushed"]


def test_a_step_that_fails_ends_only_its_own_source(clip):
    class Failing(Delay):
        def feed(self, frame):
            if (frame.number, frame.index) == (0, 2):
                raise PedhogError("too large")
            return super().feed(frame)

    with Pipeline(read_number, step=Failing, threads=2) as pipeline:
        items = outline(pipeline.run(resolve([clip, clip])))
    assert items == [0, 1, "flushed", Failure(clip, f"{clip}: too large"), *range(20), "flushed"]


def test_gaps_reach_the_step_and_the_reader(monkeypatch):
    monkeypatch.setattr(live, "PAUSE_SECONDS", 0)

    def camera(request, connection):
        request.start_camera()
        request.send_frames([numbered(0)] * 3)
        request.stall(None if connection else 0)

    with serving(camera) as host, Pipeline(step=Delay) as pipeline:
        items = []
        for item in pipeline.run(resolve([f"http://{host}/"])):
            items.append(item)
            if item == "back":
                pipeline.stop()
    kinds = [item if isinstance(item, str) else type(item) for item in items]
    expected = ["lost", Gap, "back", Gap, "flushed"]
    assert [kind for kind in kinds if kind is not Frame] == expected


@pytest.mark.parametrize(
    ("folder", "fps", "rate"), [(".", None, 4), ("img1", None, 4), (".", 8, 8)]
)
def test_a_folder_is_one_sequence_in_the_order_of_its_numbers(tmp_path, folder, fps, rate):
    for number in range(12):
        write_image(tmp_path / f"img1/frame{number}.png", numbered(number))
    (tmp_path / "seqinfo.ini").write_text("\ufeff[Sequence]\r\nFrameRate = 4\r\n", "utf-8")
    sources = as_recordings(resolve([str(tmp_path / folder)]), fps)
    frames = Pipeline(step=Delay, selection=Selection(every=5)).frames(sources)
    seen = [(frame.index, frame.time, frame.size, number_of(frame.image)) for frame in frames]
    assert seen == [(number, number / rate, (64, 48), number) for number in (0, 5, 10)]


def test_a_sequence_needs_a_rate_and_one_folder(tmp_path):
    for name in "ab":
        write_image(tmp_path / name / "1.png", numbered(0))
    sources = resolve([str(tmp_path)])
    with pytest.raises(PedhogError, match="needs --fps"):
        as_recordings(sources)
    with pytest.raises(PedhogError, match="several folders"):
        next(Pipeline().frames(as_recordings(sources, 5)))


def test_leaving_the_loop_reads_no_further_and_leaves_no_thread(tmp_path):
    clip, scanned = make_video(tmp_path / "a.mp4", range(0, 20_000, 100)), []
    before = set(threading.enumerate())
    pipeline = Pipeline(lambda pixels: scanned.append(1) or read_number(pixels), threads=2)
    gc.disable()
    try:
        for _ in pipeline.frames(resolve([str(clip)])):
            break
        assert set(threading.enumerate()) <= before
    finally:
        gc.enable()
    assert len(scanned) <= 8


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("correction", [Correction(), Correction(90, 2.0)])
def test_only_the_frames_that_a_step_looks_at_are_converted(clip, correction, is_live, monkeypatch):
    converted, convert, looked = [], decoding._Display.pixels, []
    monkeypatch.setattr(
        decoding._Display, "pixels", lambda *given: converted.append(1) or convert(*given)
    )

    class Glancing(Delay):
        def feed(self, frame):
            if self.seen % 5 == 0:
                looked.append((frame.index, frame.picture.luma, frame.image, frame.image))
            return super().feed(frame)

    def camera(request, connection):
        request.start_camera()
        request.send_frames(map(numbered, range(20)))

    with serving(camera) as host, Pipeline(step=Glancing, reconnect=0) as pipeline:
        items = pipeline.run(resolve([f"http://{host}/" if is_live else clip], correction))
        records = [item.record() for item in items if isinstance(item, Frame)]
    assert records[-1].frame == 19
    assert len(converted) == len({0} | {index for index, *_ in looked}) <= 5
