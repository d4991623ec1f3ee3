import json
import shutil
import subprocess
from fractions import Fraction

import pytest

from detector.media.frames import Moment, Selection
from detector.media.video import read_video
from detector.media.video_writer import write_video
from tests.media.videos import number_of, numbered

TIMES = [0, 0.04, 0.08, 0.5, 0.54, 2.0]


def write(path, height=48, width=64, aspect=None):
    with write_video(path) as add:
        for number, time in enumerate(TIMES):
            add(Moment(number, 7 + time, 0.25, aspect), numbered(number, height, width))
    return path


def test_frames_come_back_at_their_times_and_in_their_colours(tmp_path):
    frames = list(read_video(write(tmp_path / "a.mp4"), Selection()))
    assert [moment.time for moment, _ in frames] == TIMES
    assert [number_of(pixels) for _, pixels in frames] == list(range(6))
    assert frames[0][1].rgb[4, 4] == pytest.approx([255, 0, 0], abs=6)


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffprobe")
def test_odd_sizes_give_what_browsers_play(tmp_path):
    path = write(tmp_path / "a.mp4", 47, 63, Fraction(4, 3))
    probe = ["ffprobe", "-v", "error", "-show_streams", "-show_format", "-of", "json", path]
    facts = json.loads(subprocess.check_output(probe))
    expected = {"codec_name": "h264", "pix_fmt": "yuv420p", "width": 64, "height": 48}
    assert facts["streams"][0].items() >= {**expected, "sample_aspect_ratio": "4:3"}.items()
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
