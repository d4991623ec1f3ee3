import av
import numpy as np
import pytest

from detector.errors import OptionError, PedhogError
from detector.media.frames import Selection
from detector.media.video import read_video
from tests.media.videos import CODECS, make_video, number_of, numbered

TENTHS = [number / 10 for number in range(20)]


def read(path, threads=1, **selection):
    """Each frame's index, time and painted number, and the error that ended them."""
    frames = []
    try:
        for moment, pixels in read_video(path, Selection(**selection), threads):
            frames.append((moment.index, moment.time, number_of(pixels)))
    except PedhogError as error:
        return frames, str(error)
    return frames, None


WHOLE = [(number, time, number) for number, time in enumerate(TENTHS)]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("ending", "codec"), [*CODECS.items(), (".avi", "libx264")])
def test_every_frame_comes_once_and_in_order(tmp_path, ending, codec, threads):
    assert read(make_video(tmp_path / f"a{ending}", codec=codec), threads) == (WHOLE, None)


@pytest.mark.parametrize("ending", CODECS)
def test_frames_keep_their_own_times(tmp_path, ending):
    frames, _ = read(make_video(tmp_path / f"a{ending}", [0, 100, 200, 900, 1000, 3000]))
    assert [time for _, time, _ in frames] == [0, 0.1, 0.2, 0.9, 1, 3]


@pytest.mark.parametrize("claimed", [5, 500])
def test_a_wrong_frame_count_is_ignored(tmp_path, claimed):
    path = make_video(tmp_path / "a.avi")
    content = bytearray(path.read_bytes())
    for start in (content.index(b"avih") + 24, content.index(b"strh") + 40):
        assert content[start] == 20
        content[start : start + 4] = claimed.to_bytes(4, "little")
    path.write_bytes(content)
    assert read(path) == (WHOLE, None)


def test_time_runs_on_through_joined_recordings(tmp_path):
    path = make_video(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes() * 2)
    assert read(path) == ([(number, number / 10, number % 20) for number in range(40)], None)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_turned_upright(tmp_path, degrees):
    pixels = next(read_video(make_video(tmp_path / "a.mp4", turn=degrees), Selection()))[1].rgb
    expected = np.rot90(numbered(0), -degrees // 90)
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < 8


def test_start_end_and_every_keep_the_frame_numbers(tmp_path):
    path = make_video(tmp_path / "a.mp4")
    assert read(path, start=0.5, end=1.1, every=3) == ([WHOLE[5], WHOLE[8]], None)
    durations = [moment.duration for moment, _ in read_video(path, Selection(every=8))]
    assert durations == pytest.approx([0.8, 0.8, 0.4], abs=0.1)


@pytest.mark.parametrize(("start", "end"), [(-1, 1), (2, 1), (float("nan"), 1)])
def test_an_impossible_span_is_a_wrong_call(start, end):
    with pytest.raises(OptionError):
        Selection(start, end)


@pytest.mark.parametrize("ending", [".mp4", ".mov", ".avi", ".mkv", ".webm"])
def test_a_cut_gives_the_frames_before_it_and_an_error(tmp_path, ending):
    path = make_video(tmp_path / f"a{ending}")
    content = path.read_bytes()
    with av.open(str(path)) as container:
        boundary = [packet.pos for packet in container.demux()][14]
    anywhere = np.random.default_rng(0).integers(0, boundary, 10)
    for number, length in enumerate([boundary, boundary + 20, *anywhere]):
        path.write_bytes(content[:length])
        frames, error = read(path, threads=1 + number % 2)
        assert frames == WHOLE[: len(frames)]
        assert len(frames) >= (10 if length >= boundary else 0)
        assert error.startswith(f"{path}: cannot read the video")


def test_damage_in_the_middle_ends_the_frames(tmp_path):
    path = make_video(tmp_path / "a.mp4")
    with av.open(str(path)) as container:
        start = [packet.pos for packet in container.demux()][12]
    content = bytearray(path.read_bytes())
    content[start : start + 40] = b"\xff" * 40
    path.write_bytes(content)
    frames, error = read(path)
    assert frames == WHOLE[:10]
    assert "damaged after frame 9 (0.90 s)" in error


@pytest.mark.parametrize("content", [b"", b"not a video"])
def test_other_content_is_named(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    frames, error = read(tmp_path / "a.mp4")
    assert frames == []
    assert "a.mp4: cannot read the video" in error


def test_a_name_may_look_like_a_protocol(tmp_path, monkeypatch):
    make_video(tmp_path / "12:30 [día] %d.mp4")
    monkeypatch.chdir(tmp_path)
    assert read("12:30 [día] %d.mp4") == (WHOLE, None)
