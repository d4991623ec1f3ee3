import json
import shutil
import subprocess
from datetime import datetime, timedelta

import pytest

from detector.io.media import video_writer
from detector.io.media.frames import Moment, Selection
from detector.io.media.video import read_video
from detector.io.media.video_writer import record_live, write_video
from tests.io.media.videos import number_of, numbered

TIMES = [0, 0.04, 0.08, 0.5, 0.54, 2.0]


def write(path, height=48, width=64):
    with write_video(path) as add:
        for number, time in enumerate(TIMES):
            add(Moment(number, 7 + time, 0.25), numbered(number, height, width))
    return path


def test_frames_come_back_at_their_times_and_in_their_colours(tmp_path):
    frames = list(read_video(write(tmp_path / "a.mp4"), Selection()))
    assert [moment.time for moment, _ in frames] == TIMES
    assert [number_of(pixels) for _, pixels in frames] == list(range(6))
    assert frames[0][1].rgb[4, 4] == pytest.approx([255, 0, 0], abs=6)


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffprobe")
def test_odd_sizes_give_what_browsers_play(tmp_path):
    path = write(tmp_path / "a.mp4", 47, 63)
    probe = ["ffprobe", "-v", "error", "-show_streams", "-show_format", "-of", "json", path]
    facts = json.loads(subprocess.check_output(probe))
    expected = {"codec_name": "h264", "pix_fmt": "yuv420p", "width": 64, "height": 48}
    assert facts["streams"][0].items() >= expected.items()
    assert float(facts["format"]["duration"]) == 2.25
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_frames_may_change_size_or_share_a_time(tmp_path):
    with write_video(tmp_path / "a.mp4") as add:
        add(Moment(0, 0, 0.1), numbered(0))
        add(Moment(1, 0, 0.1), numbered(1, 96, 128))
    shapes = [picture.rgb.shape for _, picture in read_video(tmp_path / "a.mp4", Selection())]
    assert shapes == [(48, 64, 3)] * 2


def test_an_error_leaves_the_earlier_video(tmp_path):
    earlier = write(tmp_path / "a.mp4").read_bytes()
    with pytest.raises(ZeroDivisionError), write_video(tmp_path / "a.mp4") as add:
        add(Moment(0, 0, 0.1), numbered(0))
        raise ZeroDivisionError
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]


def test_a_live_recording_plays_while_it_grows_in_files_of_bounded_length(tmp_path, monkeypatch):
    monkeypatch.setattr(video_writer, "SEGMENT_SECONDS", 5)
    began = datetime(2030, 1, 2, 3, 4, 5)
    (tmp_path / "door-20300102-030405.mp4").write_text("an earlier run's")
    with record_live(tmp_path / "door.mp4") as add:
        for number in range(95):
            clock = began + timedelta(seconds=number / 10)
            add(Moment(number, number / 10, 0.1, clock=clock), numbered(number))
        growing = shutil.copy(tmp_path / "door-20300102-030410.mp4", tmp_path / "killed.mkv")
        add(Moment(95, 9.5, 0.1, clock=clock), numbered(0, 96, 128))
    assert len(list(read_video(growing, Selection()))) >= 30
    earlier, *files = sorted(tmp_path.glob("door-*"))
    assert earlier.read_text() == "an earlier run's"
    counts = {path.stem[-8:]: len(list(read_video(path, Selection()))) for path in files}
    assert counts == {"030405_2": 50, "2-030410": 45, "2-030414": 1}
