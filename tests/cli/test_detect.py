import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detector.detection.detector import Detector
from detector.io.media.frames import Selection
from detector.io.media.images import read_image, write_image
from detector.io.media.video import read_video
from detector.pictures.overlay import BOX_COLOUR
from tests.cli.detecting import make_clip, make_photos, parsed, person, start
from tests.io.media.videos import PHOTO, jpeg, make_video, serving


def files(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("[!.]*.*"))


def test_a_photo_gives_the_detectors_boxes_and_a_summary(pedhog):
    make_photos("a.png")
    result = pedhog("detect", "a.png", "--min-height", 90, "--max-height", 160)
    (record,) = parsed(result.out)
    (hit,) = record.pop("detections")
    assert record == {"source": "a.png", "frame": None, "time": None, "width": 128, "height": 192}
    found = Detector(min_height=90, max_height=160).detect("a.png")
    assert hit["box"] == pytest.approx(found.boxes[0], abs=0.01)
    assert hit["score"] == pytest.approx(found.scores[0], abs=1e-4)
    assert result.status == 0
    assert "Found 1 person in 1 image" in result.err
    assert "heights from 90 px to 160 px" in result.err


def test_bad_inputs_keep_their_place_and_stop_nothing(pedhog):
    make_photos("photos/a.jpg", "photos/c.jpg")
    Path("photos/b.jpg").write_text("not an image")
    Path("empty").mkdir()
    Image.new("L", (1, 1)).save("dot.png")
    clip = make_clip("cut.mp4")
    clip.write_bytes(clip.read_bytes()[:-20])
    result = pedhog("detect", "gone.jpg", "photos", "empty", "cut.mp4", "dot.png")
    records = parsed(result.out)
    failures = [record for record in records if "error" in record]
    assert [f["source"] for f in failures] == ["gone.jpg", "photos/b.jpg", "empty", "cut.mp4"]
    for failure in failures:
        assert failure["error"].startswith(failure["source"] + ": ")
        assert failure["error"] in result.err
    assert ["error" in record for record in records[:6]] == [True, False, True, False, True, False]
    assert (records[-1]["source"], records[-1]["detections"]) == ("dot.png", [])
    assert result.status == 1


def test_a_video_too_large_to_scan_fails_once(pedhog):
    result = pedhog("detect", make_clip("a.mp4"), "--min-height", 0.5, "--threads", 2)
    (failure,) = parsed(result.out)
    assert failure["error"].startswith("a.mp4: a minimum height")


def test_threads_change_nothing(pedhog):
    make_photos(*(f"photos/{number}.jpg" for number in range(12)))
    inputs = ["photos", make_clip("a.mp4"), "photos/1*"]
    one, three = (pedhog("detect", *inputs, "--threads", count).out for count in (1, 3))
    assert one == three
    assert [record["frame"] for record in parsed(one)] == [None] * 12 + [*range(12)] + [None] * 3


@pytest.mark.parametrize(
    ("name", "start"),
    [("r.CSV", "source,frame"), ("r.json", '[\n{"image_id": 1'), ("new/r.txt", "1,-1,")],
)
def test_the_ending_chooses_the_format(pedhog, name, start):
    make_photos("a.jpg")
    assert pedhog("detect", "a.jpg", "--out", name).out == ""
    assert Path(name).read_text().startswith(start)


def test_coco_ids_come_from_the_labels(pedhog):
    make_photos("photos/a.jpg", "photos/b.jpg")
    Path("labels.json").write_text(json.dumps({"images": [{"id": 41, "file_name": "b.jpg"}]}))
    result = pedhog("detect", "photos", "--format", "coco", "--ids", "labels.json")
    assert [hit["image_id"] for hit in json.loads(result.out)] == [41]
    assert result.status == 1
    assert "a.jpg: the --ids file does not list" in result.err


@pytest.mark.parametrize(
    "arguments",
    [
        "a.jpg --resume",
        "a.jpg --append",
        "a.jpg --append --out r.json",
        "a.jpg --append --resume --out r.jsonl",
        "a.jpg --reconnect -1",
        "a.jpg --reconnect soon",
        "a.jpg --min-height tall",
        "- --min-height auto",
        "a.jpg --resume --out r.csv",
        "camera:987 --resume --out r.jsonl",
        "a.jpg a.mp4 --format mot",
        "a.jpg --ids labels.json",
        "a.jpg --out a.jpg",
        "a.jpg --out m.npz --model m.npz",
        "a.jpg --draw .",
        "a.mp4 --start 2 --end 1",
        "a.jpg --min-height 0 --out r.jsonl",
    ],
)
def test_a_wrong_call_touches_nothing(pedhog, arguments):
    for name in ("a.jpg", "a.mp4", "m.npz"):
        Path(name).write_text("mine")
    assert pedhog("detect", *arguments.split()).status == 2
    assert [path.read_text() for path in Path().iterdir()] == ["mine"] * 3


def test_drawn_files_keep_their_subfolders(pedhog):
    make_photos("día [1]/a.png", "night/deep/a.png")
    inputs = ["día [1]", "night", make_clip("a.mp4"), make_clip("a.avi")]
    record = parsed(pedhog("detect", *inputs, "--draw", "out").out)[0]
    assert files("out") == ["a.avi.mp4", "a.mp4", "día [1]/a.png", "night/deep/a.png"]
    x0, y0, _, y1 = map(round, record["detections"][0]["box"])
    assert tuple(read_image("out/día [1]/a.png")[(y0 + y1) // 2, x0]) == BOX_COLOUR


@pytest.mark.parametrize("every", [1, 3])
def test_a_drawn_video_lasts_as_long_as_its_input(pedhog, every):
    clip = make_clip("a.mkv", [0, 100, 200, 900, 1000, 3000])
    records = parsed(pedhog("detect", clip, "--draw", "out", "--every", every).out)
    drawn = list(read_video("out/a.mkv.mp4", Selection()))
    assert [record["time"] for record in records] == [0, 0.1, 0.2, 0.9, 1, 3][::every]
    assert [moment.time for moment, _ in drawn] == [record["time"] for record in records]
    assert drawn[-1][0].time + drawn[-1][0].duration == pytest.approx(3.1)
    for _, picture in drawn:
        assert (np.abs(picture.rgb - np.array(BOX_COLOUR)).max(axis=-1) < 60).sum() > 200


def test_drawing_inside_the_input_folder_can_be_repeated(pedhog):
    make_photos("a.jpg", "z/b.jpg")
    for _ in range(2):
        assert len(parsed(pedhog("detect", ".", "--draw", "drawn").out)) == 2
        assert files("drawn") == ["a.jpg", "z/b.jpg"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("photos --draw photos", 2),
        ("photos --draw photos/photos", 2),
        ("photos --draw alias", 2),
        ("photos/**/*.jpg --draw photos/photos", 2),
        ("photos --draw .", 1),
        ("links --draw photos", 1),
    ],
)
def test_drawing_never_overwrites_an_input(pedhog, arguments, status):
    originals = [Path("photos/a.jpg"), Path("photos/photos/a.jpg")]
    make_photos(*originals)
    Path("alias").symlink_to("photos")
    Path("links").mkdir()
    Path("links/a.jpg").symlink_to("../photos/a.jpg")
    before = [path.read_bytes() for path in originals]
    result = pedhog("detect", *arguments.split())
    assert (result.status, "overwrite" in result.err) == (status, True)
    assert [path.read_bytes() for path in originals] == before


@pytest.mark.parametrize("output", ["--out {}/r.jsonl", "--out {}/r.csv", "--draw {}/drawn"])
@pytest.mark.parametrize("place", ["a.jpg", "locked"])
def test_an_unwritable_output_is_named(pedhog, output, place):
    make_photos("a.jpg")
    Path("locked").mkdir(mode=0o555)
    if place == "locked" and os.access(place, os.W_OK):
        pytest.skip("this user may write anywhere")
    result = pedhog("detect", "a.jpg", *output.format(place).split())
    assert result.status == 1
    assert f"{output.format(place).split()[1]}: cannot write" in result.err


def test_a_stream_is_recorded_without_its_password(pedhog):
    def respond(request, connection):
        request.start_camera()
        request.send_frames([person()] * 80)

    with serving(respond) as host:
        camera = f"http://ann:sesame@{host}/cam?pwd=sesame"
        result = pedhog("detect", camera, "--draw", "out", "--reconnect", 0)
    *records, failure = parsed(result.out)
    assert (records[-1]["frame"], len(records[-1]["detections"])) == (79, 1)
    assert f"Skipped {80 - len(records)} live frame" in result.err
    assert (result.status, "gave up" in failure["error"]) == (1, True)
    videos = list(Path("out").iterdir())
    assert sum(len(list(read_video(video, Selection()))) for video in videos) == len(records)
    assert "sesame" not in result.out + result.err + str(videos)


def test_a_photo_imports_nothing_that_it_does_not_need(pedhog):
    make_photos("a.jpg")
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    script += "from detector.cli.main import run; run()"
    command = [sys.executable, "-c", script, "detect", "a.jpg", "--draw", "out"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert "numba" in modules
    assert not modules & {"av", "cv2", "dask", "distributed", "matplotlib", "skimage"}


def test_ffmpeg_says_what_is_a_video_where_the_ending_does_not(pedhog):
    make_clip("a.mkv", [0, 100]).rename("recording.001")
    Path("frames").write_bytes(jpeg(person()) * 3)
    Path("photo").write_bytes(jpeg(person()))
    Path("notes.txt").write_text("FFmpeg would show this as a film.\n" * 500)
    records = parsed(pedhog("detect", "recording.001", "frames", "photo", "notes.txt").out)
    assert [record.get("frame", "failed") for record in records] == [0, 1, 0, 1, 2, None, "failed"]


def test_the_summary_names_the_heights_that_the_pictures_were_scanned_from(pedhog):
    write_image("large.png", np.zeros((1080, 1100, 3), np.uint8))
    usual = pedhog("detect", PHOTO)
    assert "Found 6 people" in usual.err and "heights from 48 px up" in usual.err
    assert "heights from 48–60 px up" in pedhog("detect", PHOTO, "large.png").err


def test_auto_chooses_a_height(pedhog):
    small = np.asarray(Image.fromarray(read_image(PHOTO)).reduce(2))
    write_image("a.png", small)
    make_video(Path("long.mp4"), range(0, 90_000, 30_000), pictures=[small])
    for source in ("a.png", "long.mp4"):
        chosen = pedhog("detect", source, "gone.jpg", "--min-height", "auto")
        height = re.search(r"heights from (\d+) px", chosen.err)[1]
        assert int(height) < 64
        assert chosen.out == pedhog("detect", source, "gone.jpg", "--min-height", height).out
        assert len(parsed(chosen.out)[0]["detections"]) >= 2


def test_a_terminal_shows_the_bar_and_then_the_summary(pedhog):
    pty = pytest.importorskip("pty")
    make_photos("photos/a.jpg", "photos/b.jpg")
    inputs = ["photos", str(make_clip("a [b].mp4", range(0, 3000, 250)))]
    ours, theirs = pty.openpty()
    screen, terminal = b"", os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with (
        start(*inputs, stdout=subprocess.DEVNULL, stderr=theirs, env=terminal) as process,
        suppress(OSError),
    ):
        os.close(theirs)
        while chunk := os.read(ours, 4096):  # Linux ends it with an error
            screen += chunk
    os.close(ours)
    text = re.sub(r"\x1b\[[0-9;?]*\w", "", screen.decode())
    assert re.search(r"a \[b\]\.mp4 \(3 of 3\), seconds [━╸╺ ]+2/3", text)
    assert text.splitlines()[-1].startswith("Found 14 people in 2 images and 12 frames")
    assert screen.rindex(b"\x1b[?25h") > screen.rindex(b"\x1b[?25l")  # the cursor is back
    assert process.returncode == 0


def test_a_cluster_gives_the_same_records_and_drawings(pedhog):
    distributed = pytest.importorskip("distributed")
    make_photos("photos/a.jpg")
    inputs = ["photos", "gone.jpg", make_clip("a.mp4", [0, 100, 200])]
    local = pedhog("detect", *inputs, "--draw", "local")
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        address = cluster.scheduler_address
        remote = pedhog("detect", *inputs, "--draw", "remote", "--scheduler", address)
    assert (remote.status, remote.out) == (1, local.out)
    for name in ("a.mp4", "photos/a.jpg"):
        assert Path("remote", name).read_bytes() == Path("local", name).read_bytes()
