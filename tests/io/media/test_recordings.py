import math
from pathlib import Path

import numpy as np
import pytest

from detector.base.errors import OptionError, PedhogError
from detector.io.media.frames import Picture, Selection
from detector.io.media.gaps import Blindness
from detector.io.media.inputs import Kind, resolve
from detector.io.media.recordings import Replay, as_recordings, read_footage, stated_length
from detector.io.media.video import read_video
from tests.io.media.videos import jpeg, make_video, number_of, numbered

ALL = Selection()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def walk(name, steps, first_stamp=0, stays=False):
    """A bright walker who is 3 px further in each step, at 10 steps a second."""
    pictures = [np.full((64, 160, 3), 60, np.uint8) for _ in steps]
    for step, pixels in zip(steps, pictures, strict=True):
        pixels[15:50, 10 + 3 * step * (not stays) :][:, :12] = 220
    stamps = range(first_stamp, first_stamp + 100 * len(steps), 100)
    return make_video(Path(name), stamps, pictures=pictures)


def recording(*inputs, **options):
    (source,) = as_recordings(resolve(inputs), **options)
    return source


def moments(source, selection=ALL):
    return [moment for moment, _ in read_footage(source, selection)]


def gaps(source, selection=ALL):
    return {each.index: each.gap for each in moments(source, selection) if each.gap is not None}


@pytest.mark.parametrize(
    "inputs", [["cam10.mp4", "cam2.mp4", "cam1.mp4"], ["."], ["*", "cam2.mp4"]]
)
def test_joined_files_are_one_recording_in_natural_order(inputs):
    for name, first in ("cam1.mp4", 0), ("cam2.mp4", 10), ("cam10.mp4", 20):
        walk(name, range(first, first + 10))
    source = recording(*inputs, join=True)
    assert (source.name, stated_length(source)) == ("cam1.mp4", pytest.approx(3, abs=0.31))
    found = [(each.index, each.time, each.gap) for each in moments(source)]
    assert found == [(index, pytest.approx(index / 10), None) for index in range(30)]
    assert [each.index for each in moments(source, Selection(0.75, 2.45, 7))] == [8, 15, 22]
    replay = Replay(source, ALL)
    left_edges = [np.argmax(replay.picture(index).rgb[30, :, 0] > 140) for index in (25, 12)]
    assert left_edges == [85, 46]


def test_a_cut_is_a_gap_where_the_scene_jumps():
    files = [walk("1.mp4", range(10)), walk("2.mp4", range(30, 40)), walk("3.mp4", range(40, 45))]
    source = recording(*files, make_video(Path("4.mp4")), join=True)
    assert gaps(source) == {10: 0, 25: 0}
    assert gaps(source, Selection(every=4)) == {12: 0, 28: 0}


def test_a_still_scene_carries_on():
    files = [walk(f"{number}.mp4", range(5), stays=True) for number in (1, 2)]
    assert gaps(recording(*files, join=True)) == {}


@pytest.mark.parametrize("is_empty", [True, False])
@pytest.mark.parametrize(("ending", "later", "gap"), [("mp4", 0, 0), ("ts", 2000, 1.1)])
def test_a_lost_file_is_a_gap_even_in_a_still_scene(is_empty, ending, later, gap):
    names = [f"{number}.{ending}" for number in (1, 2, 3)]
    walk(names[0], range(10), first_stamp=later // 2, stays=True)
    walk(names[2], range(10), first_stamp=later // 2 + later, stays=True)
    if is_empty:
        Path(names[1]).touch()
    found = []
    with pytest.raises(PedhogError, match=names[1]):
        found.extend(each.gap for each, _ in read_footage(recording(*names, join=True), ALL))
    assert found == [None] * 10 + [gap] + [None] * 9


def test_timestamps_that_run_on_tell_the_length_of_a_cut():
    files = [walk("1.ts", range(10), 5000), walk("2.ts", range(10, 20), 65_000)]
    assert gaps(recording(*files, join=True)) == {10: pytest.approx(59.1)}


def test_a_cut_inside_a_file_is_judged_too():
    parts = [walk("a.ts", steps).read_bytes() for steps in (range(9), range(9, 18), range(35, 44))]
    Path("a.ts").write_bytes(b"".join(parts))
    assert gaps(recording("a.ts")) == {18: 0}


def test_a_broken_part_is_reported_after_the_others_were_read():
    Path("2.mp4").write_bytes(b"nothing")
    source = recording(walk("1.mp4", range(5)), "2.mp4", walk("3.mp4", range(30, 35)), join=True)
    found = []
    with pytest.raises(PedhogError, match=r"^2\.mp4: cannot read"):
        found.extend(moment.gap for moment, _ in read_footage(source, ALL))
    assert found == [None] * 5 + [0] + [None] * 4


def test_only_video_files_are_joined():
    for text in "camera:987", ".":
        with pytest.raises(OptionError, match="--join takes video files"):
            recording(text, join=True)
    sources = as_recordings(resolve(["gone*.mp4", str(walk("a.mp4", range(2)))]), join=True)
    assert [source.kind for source in sources] == [Kind.VIDEO, Kind.FAILED]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
@pytest.mark.parametrize("every", [1, 3])
def test_a_leap_is_a_gap_and_no_frame_lasts_through_it(name, every):
    stamps = [*range(0, 1000, 100), *range(20_000, 21_000, 100)]
    source = recording(make_video(Path(name), stamps, options={"bf": "0"}))
    assert gaps(source, Selection(every=every)) == {math.ceil(10 / every) * every: 19.1}
    assert max(each.duration for each in moments(source, Selection(every=every))) < 0.31
    assert gaps(source, Selection(start=15)) == {10: 5}


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        ([0, 5, 10, 16, 20], {}),
        ([0, 4, 8, 8.1, 8.2, 12, 16], {}),
        ([0, 0.1, 0.2, 1.5, 1.6], {}),
        ([0, 5, 10, 38, 43], {3: 28}),
        ([0, 0.1, 100, 200, 200.1], {2: 99.9, 3: 100}),
    ],
)
def test_slow_footage_is_no_gap_while_it_is_steady(seconds, expected):
    video = make_video(Path("a.mkv"), [round(1000 * each) for each in seconds])
    assert gaps(recording(video)) == expected


def test_fps_sets_the_rate_of_a_raw_stream(caplog):
    Path("a.mjpeg").write_bytes(b"".join(jpeg(numbered(number)) for number in range(20)))
    for name in "a.mjpeg", make_video(Path("a.h264"), codec="libx264"):
        frames = list(read_footage(recording(name, fps=4), ALL))
        assert [(moment.time, moment.duration) for moment, _ in frames] == [
            (number_of(picture) / 4, 0.25) for _, picture in frames
        ]
    recording("a.h264")
    assert not caplog.messages
    recording("a.mjpeg")
    assert "a.mjpeg: it states no frame rate" in caplog.text


def test_fps_is_not_ignored_in_silence(caplog):
    assert moments(recording(walk("a.mp4", range(3)), fps=4))[-1].time == 0.2
    recording("camera:987", fps=4)
    assert sum("--fps is not used" in message for message in caplog.messages) == 2


def verdicts(pictures):
    """At a picture a second."""
    blindness = Blindness()
    return [blindness.check(picture, time) for time, picture in enumerate(pictures)], blindness


def noisy(level, time, scene=0):
    noise = np.random.default_rng(time).integers(0, 6, (96, 128, 1))
    pixels = np.broadcast_to(level + noise + scene, (96, 128, 3)).astype(np.uint8)
    pixels[2:8, :40] = 255 - time  # the recorder's clock
    return pixels


def test_a_black_picture_is_blind_but_a_dark_scene_is_not():
    door = np.zeros((96, 128, 1), int)
    door[30:70, 50:80] = 14
    found, blindness = verdicts(Picture(noisy(5, time, door * (time < 3))) for time in range(6))
    assert (found, blindness.since) == ([None] * 3 + ["black"] * 3, 2)
    assert blindness.check(Picture(noisy(90, 6)), 6) is None


def test_a_frozen_picture_is_blind_though_its_clock_runs():
    pictures = [noisy(90, time) for time in range(40)]
    for pixels in pictures[5:]:
        pixels[10:] = pictures[5][10:]
    found, blindness = verdicts(map(Picture, pictures))
    assert (found, blindness.since) == ([None] * 35 + ["frozen"] * 5, 5)
    assert blindness.check(Picture(pictures[5]), 3600) is None


def test_a_clip_in_a_loop_is_not_frozen():
    clip = [picture for _, picture in read_video(walk("a.mp4", range(10)), ALL)]
    assert verdicts(clip * 6)[0] == [None] * 60


@pytest.mark.parametrize("is_frozen", [True, False])
def test_repeats_between_key_frames_are_frozen_only_if_the_key_frames_repeat_too(is_frozen):
    pictures = [noisy(90, 0 if is_frozen else time // 40) for time in range(130)]
    options = {"g": "40", "qp": "0"}
    video = make_video(Path("a.mp4"), range(0, 130_000, 1000), pictures=pictures, options=options)
    found, _ = verdicts(picture for _, picture in read_video(video, ALL))
    assert found == [None] * 40 + ["frozen" if is_frozen else None] * 90
