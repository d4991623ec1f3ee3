"""Runs that end early: a kill, Ctrl-C, a closed pipe, a full disk."""

import json
import resource
import signal
from itertools import repeat
from pathlib import Path

import pytest

from detector.io.media.frames import Selection
from detector.io.media.video import read_video
from tests.cli.detecting import make_clip, make_photos, parsed, person, start
from tests.io.media.videos import serving

RESUME = ("--out", "r.jsonl", "--resume")
FAILURE = '{"source": "a.jpg", "error": "ended by a carriage return"}\r'


def frame_count(path):
    return len(list(read_video(path, Selection())))


def test_resuming_from_any_point_gives_the_whole_run(pedhog):
    make_photos("photos/a.jpg", "photos/b.jpg")
    clip = make_clip("a.mp4", [0, 100, 200])
    call = ("detect", "photos", clip, clip, "gone.jpg", "photos/a.jpg", *RESUME)
    pedhog(*call)
    whole = Path("r.jsonl").read_bytes()
    assert len(parsed(whole)) == 10
    ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    for length in [0, 3, *ends, *(end - 1 for end in ends), *(end - 30 for end in ends)]:
        Path("r.jsonl").write_bytes(whole[:length])
        assert pedhog(*call).status == 1
        assert Path("r.jsonl").read_bytes() == whole


def test_resuming_redraws_the_unfinished_video_and_takes_new_files(pedhog):
    make_photos("photos/b.jpg")
    make_clip("a.mp4")
    pedhog("detect", "photos", "a.mp4", "--end", 0.5, *RESUME)
    make_photos("photos/a.jpg")
    assert pedhog("detect", "./photos/", "a.mp4", "--draw", "out", *RESUME).status == 0
    records = [(Path(r["source"]).name, r["frame"]) for r in parsed(Path("r.jsonl").read_text())]
    assert records == [("b.jpg", None), *zip(repeat("a.mp4"), range(12)), ("a.jpg", None)]
    assert frame_count("out/a.mp4") == 12


@pytest.mark.parametrize("content", ["my notes", "a,b\n1,2\n", '{"source": "a.jpg"}\n'])
def test_resuming_leaves_another_kind_of_file_alone(pedhog, content):
    Path("r.jsonl").write_bytes(content.encode())
    result = pedhog("detect", "a.jpg", *RESUME)
    assert (result.status, Path("r.jsonl").read_bytes()) == (1, content.encode())
    assert "r.jsonl, line 1" in result.err


def test_resuming_keeps_records_that_end_in_a_carriage_return(pedhog):
    make_photos("b.jpg")
    Path("r.jsonl").write_bytes(FAILURE.encode() * 2)
    assert "after 2 records" in pedhog("detect", "b.jpg", *RESUME).err
    assert Path("r.jsonl").read_bytes().startswith(FAILURE.encode() * 2 + b'{"source": "b.jpg"')


@pytest.fixture
def camera():
    def respond(request, connection):
        request.start_camera()
        picture = person()
        while not request.stall(0.02):
            request.send_frames([picture])

    with serving(respond) as host:
        yield f"http://{host}/"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_leaves_valid_records_and_a_playable_video(pedhog, camera, number):
    with start(camera, "--format", "coco", "--draw", "out") as process:
        text = "".join(process.stdout.readline() for _ in range(4))
        process.send_signal(number)
        text += process.stdout.read()
        assert "Interrupted. Found" in process.stderr.read()
    assert process.returncode == 128 + number
    (video,) = Path("out").iterdir()
    assert frame_count(video) == len(json.loads(text)) >= 3


def test_a_kill_leaves_the_earlier_video(pedhog):
    make_clip("a.mp4", range(0, 100_000, 100))
    pedhog("detect", "a.mp4", "--end", 0.3, "--draw", "out")
    with start("a.mp4", "--draw", "out") as process:
        for _ in range(30):
            assert process.stdout.readline()
        process.kill()
    assert frame_count("out/a.mp4") == 3


def test_a_closed_pipe_ends_quietly(pedhog, camera):
    with start(camera) as process:
        assert json.loads(process.stdout.readline())["detections"]
        process.stdout.close()
        assert [line for line in process.stderr if "Compiling" not in line] == []
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        ("a.mp4 --out r.csv", "r.csv"),
        ("a.mp4 --draw out", "out/a.mp4"),
        ("a.jpg --draw out", "out/a.jpg"),
    ],
)
def test_a_full_disk_is_an_error_and_leaves_the_earlier_file(pedhog, arguments, output):
    make_clip("a.mp4")
    make_photos("a.jpg")
    pedhog("detect", *arguments.split())
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    process = start(*arguments.split(), preexec_fn=fill_disk)
    (message,) = process.communicate()[1].splitlines()
    assert f"{output}: cannot write" in message
    assert process.returncode == 1
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
