"""Track files as people have them, and as a full disk leaves them."""

import json
import random
import tracemalloc
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from detector.base.boxes import Detections
from detector.base.errors import PedhogError
from detector.io.records.file import mend_log
from detector.io.records.formats import Csv, JsonLines, Mot
from detector.io.records.reading import last_ids, stream_records
from detector.io.records.record import Record
from tests.io.records.test_reading_back import NOON, write

FIXTURES = Path(__file__).parent / "fixtures"
HEADER = "source,frame,time,width,height,x0,y0,x1,y1,score,id"
BOXES = [(frame, track, 10.5 * frame + track) for frame in range(4) for track in (1, 2)]
ROWS = [f"a.mp4,{f},{f / 10},640,480,{x},20,{x + 30},120,0.5,{i}" for f, i, x in BOXES]
MOT = [f"{f + 1},{i},{x + 1},21,30,100,0.5,-1,-1,-1" for f, i, x in BOXES]
CLEAN = [(f, f / 10, i, [x, 20, x + 30, 120]) for f, i, x in BOXES]


def boxes(path, fps=10):
    records = stream_records(path, fps)
    return [(r.frame, r.time, track, box) for r in records for box, _, track in r.rounded()]


def saved(folder, lines, end="\n"):
    (path := folder / "tracks").write_text("\n".join(lines) + end, newline="")
    return path


def table(header, row):
    return [header, *(row(f + 1, i, x) for f, i, x in BOXES)]


FORMS = {
    "note": [f"{HEADER},note", *(f"{row},{'seen' * (n == 1)}" for n, row in enumerate(ROWS))],
    "title": ["Tracks by source,,,", ",,,", HEADER, *ROWS],
    "sep": ["sep=;", *(row.replace(",", ";").replace(".5", ",5") for row in [HEADER, *ROWS])],
    "totals": [HEADER, *ROWS, "Total,12,1.2,5120,3840,138,160,378,960,4,12"],
    "columns": [",".join(row.split(",")[::-1]) for row in [HEADER.upper(), *ROWS]],
    "margin": [f",{row}" for row in [HEADER, *ROWS]],
    "joined": [HEADER, *ROWS[:3], HEADER, *ROWS[3:]],
    "mot": ["Door, 3 May", "# made by hand", *MOT, "Total,,138"],
    "mot spaces": [row.replace(",", "  ") for row in MOT],
    "mot header": ["frame,id,x,y,w,h,conf,x,y,z", *MOT],
    "mot unknown header": ["frame,a,b,c,d,e,f,g,h,i", *MOT],
    "corners": table("frame,id,x1,y1,x2,y2", lambda f, i, x: f"{f},{i},{x},20,{x + 30},120"),
    "centres": table("Track ID,cx,cy,w,h,Frame", lambda f, i, x: f"{i},{x + 15},70,30,100,{f}"),
    "from 0": table(
        "x_min,y_min,x_max,y_max,class_id,tracker_id,frame_index",
        lambda f, i, x: f"{x},20,{x + 30},120,0,{i},{f - 1}",
    ),
}


@pytest.mark.parametrize("end", ["\n", ""])
@pytest.mark.parametrize("name", FORMS)
def test_a_table_gives_the_clean_files_boxes(tmp_path, name, end):
    assert boxes(saved(tmp_path, FORMS[name], end)) == CLEAN


@pytest.mark.parametrize("seed", range(10))
def test_rows_may_stand_in_any_order(tmp_path, seed):
    shuffle = random.Random(seed).sample
    assert sorted(boxes(saved(tmp_path, shuffle(MOT, 8)))) == CLEAN
    # A live log whose frames begin again after a restart.
    clocks = [NOON + timedelta(seconds=n // 2) for n in range(16)]
    rows = [f"{row},{clock.isoformat()}" for row, clock in zip(ROWS * 2, clocks, strict=True)]
    records = stream_records(saved(tmp_path, [f"{HEADER},clock", *shuffle(rows, 16)]))
    assert [(r.clock, len(r.found)) for r in records] == [(clock, 2) for clock in clocks[::2]]


def test_two_runs_and_a_clock_that_is_set_back_keep_their_order(tmp_path):
    assert boxes(saved(tmp_path, [HEADER, *ROWS, *ROWS])) == CLEAN * 2
    rows = [f"{row},2030-01-01T00:00:0{'5634'[n // 2]}Z" for n, row in enumerate(ROWS)]
    assert boxes(saved(tmp_path, [f"{HEADER},clock", *rows])) == CLEAN


@pytest.mark.parametrize(
    ("ending", "other", "note"),
    [
        ("1,1,1", "2,7,5,5,9,9,1,3,1", "1 row of another class than 1"),
        ("0.5,0,-1", "2,7,5,5,9,9,0.5,1,-1", "1 row of another class than 0"),
        ("1,1,1", "2,7,5,5,9,9,0,1,1", "1 row flagged"),
        ("1,4.2,3.1,0", "2,7,5,5,9,9,0,4.2,3.1,0", "1 row flagged"),
        ("0,-1,-1,-1", "2,-1,5,5,9,9,0,-1,-1,-1", "1 row without an id"),
    ],
)
def test_mot_rows_that_are_no_tracked_people_are_left_out(tmp_path, caplog, ending, other, note):
    rows = [row.replace("0.5,-1,-1,-1", ending) for row in MOT]
    assert boxes(saved(tmp_path, [*rows, other])) == CLEAN
    assert [note in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["my notes"], "line 1: this is no JSON record"),
        (["a,b,c,d,e,f", MOT[0]], "line 1: the header names no box"),
        ([MOT[0], "2,1,5,", MOT[2]], "line 2: top is missing"),
        ([HEADER, ROWS[0][:-6], ROWS[1]], "line 2: it has fewer values"),
        ([MOT[0], '"1,000",1,5,5,9,9,1,-1,-1,-1'], "write 1000"),
        ([MOT[0], "1,1,1,088,5,9,9,1,-1,-1,-1"], "write 1088"),
        (["1,1,5,5,9,9,1,3,1", "1,2,5,5,9,9,1,4,1"], "none of its classes is people.*3, 4"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, lines, message):
    with pytest.raises(PedhogError, match=message):
        boxes(saved(tmp_path, lines))


def test_a_rate_that_is_not_used_gets_a_note(tmp_path, caplog):
    assert boxes(saved(tmp_path, [HEADER, *ROWS]), fps=99) == CLEAN
    assert ["--fps is not used" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("form", "kinds"),
    [(JsonLines, {}), (Csv, {}), (Csv, {"live": True, "anchored": True}), (Mot, {"live": True})],
)
def test_a_cut_at_any_byte_costs_that_line_alone(tmp_path, caplog, form, kinds):
    caplog.set_level("ERROR", "detector")
    found = Detections([[1.5, 2, 31, 102.25], [51, 2, 81, 102]], [0.25, -1], [1, 12])
    record = Record("tür,1", 10, 1.0, 64, 48, found, NOON if kinds else None)
    path = write(tmp_path / "r", form(tracked=True, **kinds), [record])
    whole, added, ended, least = path.read_bytes(), boxes(path), b"", []
    for line in whole.splitlines(True):
        path.write_bytes(ended + line)
        most = boxes(path)  # the cut line may be kept, if nothing that matters is missing
        for length in range(len(line)):
            path.write_bytes(ended + line[:length])
            assert boxes(path) in (least, most), line[:length]
            assert max(last_ids(path).values(), default=0) >= len(least)
            write(path, form(tracked=True, **kinds), [replace(record, frame=12)], append=True)
            assert path.read_bytes().startswith(ended)
            after = [box[2:] for box in boxes(path)]
            assert after in [[box[2:] for box in kept + added] for kept in (least, most)]
        ended, least = ended + line, most


@pytest.mark.parametrize("name", ["events-1.jsonl", "counts-1.csv"])
def test_a_cut_at_any_byte_of_events_or_counts_leaves_whole_lines(tmp_path, name):
    lines, path = (FIXTURES / name).read_text().splitlines(True)[:3], tmp_path / name
    header, whole = lines[0] * name.endswith(".csv"), "".join(lines)
    for length in range(len(whole) + 1):
        path.write_text(whole[:length])
        if not header:
            last_ids(path)
        mend_log(path, header, JsonLines.start)
        assert path.read_text() in [
            "".join(lines[: whole.count("\n", 0, length + more)]) for more in (0, 1)
        ]


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_appending_keeps_lines_with_other_ends(tmp_path, end):
    path = saved(tmp_path, [end.join([HEADER, *ROWS])], end)
    assert mend_log(path, HEADER) == ROWS[-1]
    assert boxes(path) == CLEAN


@pytest.mark.parametrize("row", ["{},1,5,5,9,9,1,-1,-1,-1", "a,{},0,64,48,5,5,9,9,1,1"])
def test_an_ordered_log_is_not_held_in_memory(tmp_path, row):
    path = saved(tmp_path, [HEADER] * (row[0] == "a") + [row.format(n + 1) for n in range(1500)])
    tracemalloc.start()
    count = sum(1 for _ in stream_records(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1500
    assert peak < 400_000  # its rows take twice that


def test_the_released_track_files_open_whole():
    lines = (FIXTURES / "tracks-1.jsonl").read_text().splitlines()
    assert [json.dumps(r.to_json()) for r in stream_records(FIXTURES / "tracks-1.jsonl")] == lines
    expected, form = boxes(FIXTURES / "tracks-1.jsonl"), Csv(tracked=True)
    text = form.header + "".join(map(form.record, stream_records(FIXTURES / "tracks-1.csv")))
    released = (FIXTURES / "tracks-1.csv").read_text().splitlines()
    assert [row.rpartition(",")[0] for row in text.splitlines()] == released
    mot = boxes(FIXTURES / "tracks-1.txt")
    assert [each[:3] for each in mot] == [each[:3] for each in expected] != []
    np.testing.assert_allclose([b[3] for b in mot], [b[3] for b in expected], atol=0.011)


def test_the_released_events_and_counts_can_go_on(tmp_path):
    columns = (FIXTURES / "counts-1.csv").read_text().splitlines()[0]
    for name, header in (("events-1.jsonl", ""), ("counts-1.csv", columns)):
        (path := tmp_path / name).write_text(text := (FIXTURES / name).read_text())
        assert mend_log(path, header, JsonLines.start) == text.splitlines()[-1]
        assert path.read_text() == text
    events = (FIXTURES / "events-1.jsonl").read_text().splitlines()
    highest = max(json.loads(line)["id"] for line in events)
    assert last_ids(FIXTURES / "events-1.jsonl") == {"street.mp4": highest}


@pytest.mark.parametrize(
    ("name", "column"), [("tracks-1.csv", "doubt"), ("counts-1.csv", "doubtful_seconds")]
)
def test_a_released_table_gains_its_last_column_before_it_goes_on(tmp_path, name, column):
    header, *rows = (FIXTURES / name).read_text().splitlines()
    (path := tmp_path / name).write_text("\n".join([header, *rows, rows[-1][:20]]))
    mend_log(path, f"{header},{column}\n")
    assert path.read_text().splitlines() == [f"{header},{column}", *(f'{r},""' for r in rows)]


@pytest.mark.parametrize("form", [Csv, JsonLines])
def test_tracks_keep_their_doubt_also_while_they_have_no_box(tmp_path, form):
    doubts, form = [None] * 5 + ["missed"] * 20 + ["fogged"] * 3 + [None] * 5, form(tracked=True)
    one = Detections(np.array([[1.0, 2, 30, 90]]), np.ones(1), np.ones(1, int))
    records = [
        Record("a", n, n / 10, 64, 48, one[: n in (0, 12)], doubt=doubt)
        for n, doubt in enumerate(doubts)
    ]
    path = saved(tmp_path, [form.header + "".join(map(form.text, records))], "")
    read = {each.frame: each for each in stream_records(path)}
    assert read.keys() >= {0, 5, 10, 12, 20, 25, 28}
    assert all(each.doubt == doubts[n] for n, each in read.items())
    assert [n for n, each in read.items() if len(each.found)] == [0, 12]
