import csv
import json
import os
import signal
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest

import detector
from detector.base.errors import ReaderGone
from detector.counting.overlay import LINE_COLOUR, colour_of
from detector.io.media.frames import Selection
from detector.io.media.images import write_image
from detector.io.media.video import read_video
from detector.tracking.tracker import SourceTracker
from tests.cli.detecting import make_clip, parsed
from tests.io.media.videos import serving
from tests.tracking.scenes import crossing, make_crossing, record

SHAPES = "--line", "door=200,0,200,160", "--zone", "till=0,0,120,0,120,160,0,160"
LOGS = "--events", "events.jsonl", "--counts", "counts.csv", "--interval", 1


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make_crossing(tmp_path_factory.mktemp("clip") / "clip.mp4")


def lines(name):
    return parsed(Path(name).read_text())


@pytest.mark.parametrize("out", ["tracks.jsonl", "tracks.csv", "tracks.txt"])
def test_count_gives_what_track_gave(pedhog, clip, out):
    tracked = pedhog("track", clip, *SHAPES, *LOGS, "--out", out, "--json")
    (summary,) = json.loads(tracked.out)["sources"]
    assert (summary["frames"], summary["people"], summary["camera"]) == (30, 2, "fixed")
    assert summary["lines"] == {"door": {"in": 1, "out": 1}}
    assert summary["zones"]["till"]["visits"] == 2
    assert "heights from 24 px" in tracked.err
    logs = [Path(name).read_text() for name in LOGS[1:4:2]]
    counted = pedhog("count", out, *SHAPES, *LOGS, "--json", "--fps", 10, "--report", "r.html")
    name = out if out.endswith(".txt") else str(clip)
    assert json.loads(counted.out)["sources"] == [summary | {"source": name, "camera": None}]
    assert [Path(log).read_text().replace(name, str(clip)) for log in LOGS[1:4:2]] == logs
    assert ("data:image/jpeg" in Path("r.html").read_text()) == (name != out)


def test_the_library_writes_the_commands_files_also_when_its_loop_is_left(pedhog, clip):
    result = pedhog("track", clip, *SHAPES, "--events", "-", "--out", "ours.jsonl")
    assert "2 people in 30 frames" in result.err
    options = {"line": SHAPES[1], "zone": [SHAPES[3]], "events": "events.jsonl"}
    for _ in detector.track(clip, out="theirs.jsonl", report="r.html", **options):
        break
    assert lines("events.jsonl") == parsed(result.out) and len(parsed(result.out)) == 6
    assert lines("theirs.jsonl") == lines("ours.jsonl") and Path("r.html").exists()
    assert any(box["score"] is None for each in lines("ours.jsonl") for box in each["detections"])


def test_the_drawn_video_shows_each_track_in_its_colour_and_the_line(pedhog, clip):
    assert pedhog("track", clip, *SHAPES, "--draw", "drawn", "--out", "t.jsonl").status == 0
    pictures = [picture.rgb for _, picture in read_video("drawn/clip.mp4", Selection())]
    assert len(pictures) == 30
    for n in 4, 27:
        for found in lines("t.jsonl")[n]["detections"]:
            x0, _, _, y1 = map(round, found["box"])
            assert np.abs(pictures[n][y1 - 15, x0] - np.array(colour_of(found["id"]))).max() < 60
        assert np.abs(pictures[n][10, 200] - np.array(LINE_COLOUR)).max() < 60


def test_a_folder_is_one_sequence_and_each_source_has_its_own_ids(pedhog, clip):
    for n, image in enumerate(crossing(10)):
        write_image(f"frames/{n}.png", image)
    assert "--fps" in pedhog("track", "frames").err
    result = pedhog(
        "track", "frames", "frames/1.png", clip, "--fps", 10, "--every", 2, "--out", "-"
    )
    *frames, failure = parsed(result.out)[:6]
    assert result.status == 1 and "not a video" in failure["error"]
    assert [each["time"] for each in frames] == [0, 0.2, 0.4, 0.6, 0.8]
    for last in frames[-1], parsed(result.out)[-1]:
        assert [box["id"] for box in last["detections"]] == [1, 2]


def test_ctrl_c_finishes_every_output(pedhog, clip, monkeypatch):
    def follow(self, picture, time, follow=SourceTracker.update):
        if time == 1.9:
            os.kill(os.getpid(), signal.SIGINT)
        return follow(self, picture, time)

    monkeypatch.setattr(SourceTracker, "update", follow)
    outputs = "--out", "t.txt", "--draw", "drawn", "--report", "r.html"
    result = pedhog("track", clip, *SHAPES, *LOGS, *outputs)
    assert result.status == 130 and "2 people in 20 frames" in result.out
    assert len(Path("t.txt").read_text().splitlines()) == 40
    assert len(list(read_video("drawn/clip.mp4", Selection()))) == 20
    assert len(Path("counts.csv").read_text().splitlines()) == 7
    assert lines("events.jsonl") and "</html>" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--line", "door=1,2,3"], "3 numbers"),
        (["--line", "door=400,0,400,100"], "320×160"),
        (["--zone", "till=1,2,30,40"], "three points"),
        (["--interval", 5], "needs --counts"),
        (["--interval", 0, "--counts", "c.csv"], "--interval must"),
        (["--counts", "./events.jsonl"], "cannot both"),
        (["--out", "-", "--counts", "-"], "stdout"),
        (["--out", "t.json"], "jsonl, csv, mot"),
        (["--format", "csv"], "needs --out"),
        (["--report", "r.mp4"], "it is text"),
        (["--min-height", 0], "--min-height must be above 0"),
    ],
)
def test_wrong_options_are_refused_before_the_scan(pedhog, clip, monkeypatch, options, message):
    monkeypatch.delattr(SourceTracker, "update")
    Path("events.jsonl").write_text("earlier")
    result = pedhog("track", clip, "--events", "events.jsonl", *options)
    assert result.status == 2 and message in result.err
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


def test_a_missing_input_leaves_earlier_outputs(pedhog):
    names = "events.jsonl", "counts.csv", "t.jsonl", "r.html"
    for name in names:
        Path(name).write_text("earlier")
    assert pedhog("track", "gone.mp4", *LOGS, "--out", names[2], "--report", names[3]).status == 1
    assert [Path(name).read_text() for name in names] == ["earlier"] * 4


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1,-1,5,5,20,50,1\n", [], "no tracks"),
        ("1,1,5,5,20,50,1\n1,1,9,5,20,50,1\n", [], "twice"),
        ("1,1,5,5,20,50,1\n", SHAPES, "--fps"),
        ("1,1,5,5,20,50,1\n", ["--counts", "tracks.txt"], "overwrite"),
        (
            "".join(f'{{"source": "a", "frame": {n}, "detections": []}}\n' for n in (0, 2, 1)),
            [],
            "order",
        ),
        (
            "".join(f'{{"source": "a", "frame": {n}, "detections": []}}\n' for n in (2, 1, 0)),
            [],
            "order",
        ),
        ('{"source": "a", "frame": 0, "detections": []}\n{oops\n', [], "line 2"),
    ],
)
def test_count_refuses_what_it_cannot_count(pedhog, text, options, message):
    Path("tracks.txt").write_text(text)
    Path("events.jsonl").write_text("earlier")
    result = pedhog("count", "tracks.txt", "--events", "events.jsonl", *options)
    assert result.status and message in result.err
    assert Path("events.jsonl").read_text() == "earlier" and Path("tracks.txt").read_text() == text


def test_a_missing_file_of_a_recording_is_a_gap_of_unknown_length(pedhog):
    names = make_clip("1.mp4"), "2.mp4", make_clip("3.mp4")
    result = pedhog("track", *names, "--join", "--out", "t.jsonl", "--draw", "out")
    assert result.status == 1 and "2.mp4" in result.err
    for text in result.out, pedhog("count", "t.jsonl").out:
        assert "An unknown time was not observed, at a cut" in text and "observed for" not in text


def test_a_live_source_has_gaps_and_goes_on_after_a_restart(pedhog, monkeypatch):
    monkeypatch.setattr("detector.io.media.live.PAUSE_SECONDS", 0.8)
    pictures, follow, followed = crossing(2), SourceTracker.update, []

    def counting(self, picture, time):
        followed.append(time)
        if len(followed) % 30 == 0:
            os.kill(os.getpid(), signal.SIGTERM)
        return follow(self, picture, time)

    def camera(request, connection):
        request.start_camera()
        for image in cycle(pictures):
            request.send_frames([image])
            if request.stall(0.03) or (connection == 0 and len(followed) >= 15):
                return

    monkeypatch.setattr(SourceTracker, "update", counting)
    # A rehearsal, since compiling in mid-run takes long enough for tracks to be forgotten.
    with serving(camera) as address:
        assert pedhog("track", f"http://{address}/", *SHAPES, "--threshold", -0.2).status == 143
    followed.clear()
    with serving(camera) as address:
        options = *SHAPES, *LOGS[:-1], 0.25, "--out", "t.jsonl", "--threshold", -0.2
        results = [pedhog("track", f"http://{address}/", *options) for _ in range(2)]
    assert [result.status for result in results] == [143, 143]
    assert "not observed" in results[0].out and "ids from 5" in results[1].err
    events = lines("events.jsonl")
    assert [event["event"] for event in events] == [
        *("enter", "leave", "gap", "gap_end"),
        *("enter", "leave") * 2,
    ]
    assert len({event["id"] for event in events if "id" in event}) == 3
    assert len(lines("t.jsonl")) == 60 and all("clock" in each for each in events)
    rows = list(csv.DictReader(Path("counts.csv").read_text().splitlines()))[1::3]
    starts = [datetime.fromisoformat(row["start"]).timestamp() for row in rows]
    assert set(np.diff(starts)) <= {0, 0.25} and starts[0] % 0.25 == 0
    assert {row["in"] for row in rows} == {"0", ""}
    (summary,) = json.loads(pedhog("count", "t.jsonl", "--json").out)["sources"]
    assert summary["people"] == 6 and summary["unobserved_seconds"] > 0.8


def test_a_live_run_whose_events_lose_their_reader_fails_and_keeps_its_counts(pedhog, monkeypatch):
    def gone(text):
        if text:
            raise ReaderGone

    def camera(request, connection):
        request.start_camera()
        for image in cycle(crossing(2)):
            request.send_frames([image])
            if request.stall(0.03):
                return

    monkeypatch.setattr("detector.cli.counting.write_stdout", gone)
    with serving(camera) as address:
        options = *SHAPES, "--events", "-", "--counts", "c.csv", "--threshold", -0.2
        result = pedhog("track", f"http://{address}/", *options)
    assert result.status == 1 and "the program that read stdout has ended" in result.err
    rows = csv.DictReader(Path("c.csv").read_text().splitlines())
    assert sum(int(row["visits"]) for row in rows if row["kind"] == "zone") == 1


def test_a_black_picture_is_unobserved_in_track_and_in_count(pedhog):
    pictures = crossing(10)
    for n, image in enumerate([*pictures, *[0 * pictures[0]] * 40, *pictures]):
        write_image(f"frames/{n}.png", image)
    result = pedhog("track", "frames", "--fps", 10, "--out", "t.jsonl", "--json")
    (summary,) = json.loads(result.out)["sources"]
    assert 2.5 < summary["unobserved_seconds"] <= 4 and summary["people"] == 4
    assert detector.count("t.jsonl") == [summary | {"camera": None}]


def test_several_logs_of_a_camera_are_counted_in_the_order_of_time(pedhog):
    noon = datetime.fromisoformat("2030-01-02T12:00:00+01:00")
    for name, minutes in ("a.jsonl", 3), ("b.jsonl", 0):
        clocks = (noon + timedelta(minutes=minutes, seconds=n / 10) for n in range(2))
        records = (record(n, {1: (250 - 100 * n, 120)}, clock) for n, clock in enumerate(clocks))
        Path(name).write_text("".join(json.dumps(each.to_json()) + "\n" for each in records))
    result = pedhog("count", "a.jsonl", "b.jsonl", *SHAPES[:2], "--counts", "-")
    assert "2 people in 4 frames" in result.err
    assert [row["in"] for row in csv.DictReader(result.out.splitlines())][1::2] == [
        "1",
        "",
        "",
        "1",
    ]
    assert "twice" in pedhog("count", "a.jsonl", "./a.jsonl").err


def test_count_reads_pipes_whole_and_hides_the_secrets_of_an_old_log(pedhog):
    records = [
        replace(record(n, {1: (250 - 100 * n, 120)}), source="http://h/?jwt=sesame") for n in (0, 1)
    ]
    pipes = [os.pipe() for _ in range(2)]
    for _, end in pipes:
        with os.fdopen(end, "w") as pipe:
            pipe.writelines(json.dumps(each.to_json()) + "\n" for each in records)
    result = pedhog("count", *(f"/dev/fd/{end}" for end, _ in pipes), *SHAPES[:2])
    assert result.out.count("1 in, 0 out") == 2 and "sesame" not in result.out


def test_the_summary_uses_the_objects_own_name(pedhog, clip):
    replace(detector.load_model(), label="fox").save("fox.npz")
    assert "2 foxes in 30 frames" in pedhog("track", clip, "--model", "fox.npz").out
