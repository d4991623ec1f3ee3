import re

import av
import numpy as np
import pytest

from detector.base.errors import OptionError, PedhogError
from detector.io.media.frames import Selection
from detector.io.media.video import read_video
from detector.io.options import ReadingOptions
from tests.io.media.videos import CODECS, make_video, number_of, numbered, set_display_matrix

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
        ReadingOptions.of(start=start, end=end)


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


def with_key_frames(path, codec="libx264", **options):
    """Forty frames, of which every tenth is a key frame, and where each packet starts."""
    make_video(
        path,
        range(0, 4000, 100),
        codec,
        options={"g": "10", "bf": "0", "sc_threshold": "0"} | options,
    )
    with av.open(str(path)) as container:
        return bytearray(path.read_bytes()), [p.pos for p in container.demux() if p.size]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("ending", [".mp4", ".mkv"])
def test_reading_goes_on_after_damage(tmp_path, ending, threads):
    path = tmp_path / f"a{ending}"
    content, starts = with_key_frames(path)
    content[starts[12] : starts[12] + 40] = b"\xff" * 40
    path.write_bytes(content)
    frames, error = read(path, threads)
    assert frames[:12] == WHOLE[:12]
    assert [frame[1:] for frame in frames[-10:]] == [(n / 10, n % 25) for n in range(30, 40)]
    assert re.search(r"it is damaged after frame (9|10|11) .* up to frame \d+ \(3.90 s\)", error)
    assert "damaged after" in read(path, end=3.5)[1]


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_lost_packet_of_a_transport_stream(tmp_path, codec):
    path = tmp_path / "a.ts"
    content, starts = with_key_frames(
        path, codec, crf="5", **{"x265-params": "log-level=none:scenecut=0:bframes=0"}
    )
    del content[starts[14] + 188 : starts[14] + 2 * 188]
    path.write_bytes(content)
    frames, error = read(path)
    assert (len(frames) >= 39, frames[-1][1], "it is damaged after" in error) == (True, 3.9, True)


def test_a_transport_stream_may_start_anywhere(tmp_path):
    path = tmp_path / "a.ts"
    content, starts = with_key_frames(path)
    path.write_bytes(content[starts[4] + 77 :])
    frames, error = read(path)
    assert ([number for *_, number in frames], error) == ([n % 25 for n in range(10, 40)], None)
    path.write_bytes(content[starts[4] + 77 : starts[35] + 100])
    assert "cut short" in read(path)[1]


def first_picture(path):
    return next(read_video(path, Selection()))[1]


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((-1, 0, 0, 1), numbered(0)[:, ::-1]),
        ((1, 0, 0, -1), numbered(0)[::-1]),
        ((0, 1, 1, 0), numbered(0).swapaxes(0, 1)),
        ((0, -1, -1, 0), numbered(0)[::-1, ::-1].swapaxes(0, 1)),
    ],
)
def test_mirrored_display_matrices(tmp_path, matrix, shown):
    set_display_matrix(path := make_video(tmp_path / "a.mp4", [0]), *matrix)
    picture = first_picture(path)
    assert np.abs(picture.rgb.astype(int) - shown).mean() < 8
    assert picture.luma.shape == picture.size[::-1] == shown.shape[:2]


@pytest.mark.parametrize(("turn", "size"), [(0, (128, 48)), (90, (48, 128))])
def test_wide_pixels_become_square(tmp_path, turn, size):
    path = make_video(tmp_path / "a.mp4", [0, 100], turn=turn, options={"x264-params": "sar=2/1"})
    for _, picture in read_video(path, Selection()):
        assert picture.size == picture.rgb.shape[1::-1] == picture.luma.shape[::-1] == size


def test_an_unsupported_colour_matrix_is_named(tmp_path):
    path = make_video(tmp_path / "a.mp4", [0], options={"x264-params": "colormatrix=YCgCo"})
    assert "colour matrix, YCgCo" in read(path)[1]


def test_thermal_video_keeps_its_levels(tmp_path):
    scene = np.tile(np.linspace(7000, 7600, 64).astype(np.uint16), (48, 1))
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=64, height=48, pix_fmt="gray16le")
        for warmth in (7000, 9000):
            scene[:8, :8] = warmth
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene, "gray16le")))
    cold, warm = (picture.rgb for _, picture in read_video(tmp_path / "a.mkv", Selection()))
    assert np.ptp(cold) > 180 and np.array_equal(cold[8:], warm[8:])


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
