"""Cameras as they behave over a month: outages, stalls, new resolutions, and restarts of ours."""

import csv
import signal
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pytest

from detector.io.media import live
from tests.cli.detecting import make_clip, parsed, person, running
from tests.io.media.cameras import MEDIAMTX, free_port, publishing, rtsp_server, wait_until
from tests.io.media.videos import jpeg, serving


def logged(path="r.jsonl", **wanted):
    """The whole lines so far that have these values."""
    text = Path(path).read_text() if Path(path).exists() else ""
    records = parsed(text[: text.rfind("\n") + 1])
    return [record for record in records if record.items() >= wanted.items()]


def frame_sizes(path):
    with av.open(str(path)) as container:
        return [(frame.width, frame.height) for frame in container.decode(video=0)]


@contextmanager
def mjpeg_camera(seconds_per_frame=0.05):
    def respond(request, connection):
        request.start_camera()
        picture = person()
        while not request.stall(seconds_per_frame):
            request.send_frames([picture])

    with serving(respond) as host:
        yield f"http://{host}/"


@pytest.mark.skipif(not MEDIAMTX, reason="needs mediamtx")
def test_two_rtsp_cameras_through_outages_a_stall_and_a_kill(pedhog, tmp_path):
    port = free_port()
    door, yard = (f"rtsp://127.0.0.1:{port}/{name}" for name in ("door", "yard"))
    small, large = [person()], [np.pad(person(), ((0, 16), (0, 32), (0, 0)), "edge")]
    call = (door, yard, "--reconnect", "forever", "--append", "--out", "r.jsonl", "--draw", "out")

    def gaps(source):
        return [record for record in logged(source=source) if "gap" in record]

    with running("detect", *call, "--threads", "1") as process:
        wait_until(lambda: "refused" in process.stderr.readline())  # both are down at the start
        with rtsp_server(tmp_path, port), publishing(yard, small):
            wait_until(lambda: len(logged(source=yard)) > 5)
            assert not logged(source=door)
            with publishing(door, small) as is_sending:
                wait_until(lambda: logged(source=door))
                is_sending.clear()
                wait_until(lambda: "door: no frame came" in process.stderr.readline())
                is_sending.set()
                wait_until(lambda: len(gaps(door)) >= 2)
        with rtsp_server(tmp_path, port), publishing(door, large):
            wait_until(lambda: len(logged(source=door, width=160)) > 50)
            (recording,) = sorted(Path("out").glob("*door*"), key=lambda p: p.stat().st_mtime)[-1:]
            wait_until(lambda: recording.stat().st_size > 2000)
            process.kill()
            process.wait()
            before = logged()
            with running("detect", *call) as again:
                wait_until(lambda: len(logged()) > len(before) + 3)
                again.send_signal(signal.SIGTERM)
                assert again.wait(30) == 143

    assert parsed(Path("r.jsonl").read_text())[: len(before)] == before
    assert set(frame_sizes(recording)) == {(160, 208)}
    assert all(len(record["detections"]) == 1 for record in before)
    for source in (door, yard):
        records = [record for record in before if record["source"] == source]
        for earlier, later in pairwise(records):
            assert earlier["frame"] < later["frame"]
            assert earlier["time"] < later["time"]
            assert later.get("gap", 0) <= later["time"] - earlier["time"] + 0.001
    assert gaps(door)[1]["gap"] >= 2


def test_a_slow_camera_is_timed_by_arrival_and_has_a_clock(pedhog):
    pedhog("detect", make_clip("a.mp4", [0]))  # so that no frame waits for the kernels
    with mjpeg_camera(0.2) as camera:
        began = datetime.now(UTC) - timedelta(milliseconds=1)
        result = pedhog("detect", camera, "--end", 1.5)
    records = parsed(result.out)
    clocks = [datetime.fromisoformat(record["clock"]) for record in records]
    assert result.status == 0
    assert began <= clocks[0] <= clocks[-1] <= datetime.now(UTC)
    assert records[-1]["frame"] < 15  # 25 frames a second would make it 37
    passed = (clocks[-1] - clocks[0]).total_seconds()
    assert records[-1]["time"] - records[0]["time"] == pytest.approx(passed, abs=0.1)


def test_a_camera_that_is_down_holds_up_no_other(pedhog, monkeypatch):
    monkeypatch.setattr(live, "PAUSE_SECONDS", 0.05)
    down = f"http://127.0.0.1:{free_port()}/"
    with mjpeg_camera() as first, mjpeg_camera() as second:
        result = pedhog("detect", down, first, second, "--end", 1, "--reconnect", 0.3)
    records = parsed(result.out)
    (failure,) = [record for record in records if "error" in record]
    assert (failure["source"], result.status) == (down, 1)
    assert "gave up after 0.3 s" in failure["error"]
    assert result.err.count("reconnecting") == 1
    assert {record["source"] for record in records} == {down, first, second}


def test_appending_csv_keeps_one_header_and_drops_a_cut_row(pedhog):
    with mjpeg_camera() as camera:
        call = ("detect", camera, "--end", 0.3, "--out", "r.csv", "--append")
        pedhog(*call)
        before = Path("r.csv").read_text()
        Path("r.csv").write_text(before + before.splitlines()[1][:-9])
        assert pedhog(*call).status == 0
    after = Path("r.csv").read_text()
    assert after.startswith(before) and after != before
    rows = list(csv.DictReader(after.splitlines()))
    assert all(datetime.fromisoformat(row["clock"]).tzinfo for row in rows)


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv"])
def test_a_live_source_never_replaces_its_log(pedhog, name):
    with mjpeg_camera() as camera:
        pedhog("detect", camera, "--end", 0.3, "--out", name)
        before = Path(name).read_text()
        assert pedhog("detect", camera, "--end", 0.3, "--out", name).status == 0
    assert Path(name).read_text().startswith(before) and Path(name).read_text() != before


def test_a_csv_log_without_a_clock_goes_on_in_its_own_columns(pedhog):
    pedhog("detect", make_clip("a.mp4", [0]), "--out", "r.csv")
    before = Path("r.csv").read_text()
    with mjpeg_camera() as camera:
        assert pedhog("detect", camera, "--end", 0.3, "--out", "r.csv").status == 0
    after = Path("r.csv").read_text()
    assert after.startswith(before) and after != before
    assert {len(row) for row in csv.reader(after.splitlines())} == {10}


def test_a_live_source_never_replaces_a_coco_file(pedhog):
    Path("r.json").write_text("[]")
    result = pedhog("detect", f"http://127.0.0.1:{free_port()}/", "--end", 1, "--out", "r.json")
    assert (result.status, Path("r.json").read_text()) == (2, "[]") and ".jsonl" in result.err


def test_a_picture_on_the_web_is_a_photo_unless_it_is_to_be_watched(pedhog):
    def camera(request, connection):
        request.send_response(200)
        request.end_headers()
        request.wfile.write(jpeg(person(connection % 12)))

    with serving(camera) as host:
        once = pedhog("detect", f"http://{host}/a.jpg", "--reconnect", 0)
        watched = pedhog("detect", f"http://{host}/a.jpg", "--end", 1)
    (record,) = parsed(once.out)
    assert (once.status, len(record["detections"])) == (0, 1) and "fetched once" in once.err
    assert watched.status == 0 and parsed(watched.out)[-1]["frame"] > 0


@pytest.mark.parametrize("ending", [".mkv", ".mp4"])
def test_a_dash_reads_every_frame_from_a_pipe(pedhog, ending):
    clip = make_clip(f"a{ending}")
    with running("detect", "-", stdin=subprocess.PIPE, text=False) as process:
        out, _ = process.communicate(clip.read_bytes())
    expected = [record | {"source": "-"} for record in parsed(pedhog("detect", clip).out)]
    assert (process.returncode, parsed(out)) == (0, expected)
