import csv
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from detector.base.errors import OptionError, PedhogError
from detector.base.shapes import Shapes
from detector.counting.counter import SourceCounter
from detector.counting.events import Event
from detector.counting.outputs import CountLog
from detector.io.media.frames import Gap
from detector.io.pipeline.outputs import Outputs, Start
from tests.tracking.scenes import record

DOOR, TILL = "door=300,100,300,400", "till=100,100,200,100,200,400,100,400"
NOON = datetime(2026, 3, 1, 12, 0, 0, tzinfo=timezone(timedelta(hours=5, minutes=45)))


def count(records, line=DOOR, zone=TILL, interval=60, ignore=(), timezone=None, **options):
    """The summary, the events and the rows of the counts."""
    counter, items, texts = (
        SourceCounter("door.mp4", Shapes.parse(line, zone, ignore), **options),
        [],
        [],
    )
    for each in records:
        items += counter.gap(each) if isinstance(each, Gap) else counter.add(each)
    items += counter.finish()
    Outputs([CountLog(texts.append, interval, timezone)]).write(*items)
    events = [item.to_json() for item in items if isinstance(item, Event)]
    return counter.summary(), events, list(csv.DictReader("".join(texts).splitlines()))


def walk(*points):
    return [record(n, {1: point}) for n, point in enumerate(points)]


@pytest.mark.parametrize(
    ("line", "path", "expected"),
    [
        (DOOR, [(350, 200), (250, 200)], ["in"]),
        ("door=300,400,300,100", [(350, 200), (250, 200)], ["out"]),
        ("door=100,300,500,300", [(300, 250), (300, 350)], ["in"]),
        (DOOR, [(250, 200), (300, 200), (350, 200), (300, 200), (250, 200)], ["out", "in"]),
        (DOOR, [(250, 200), *[(305, 200), (295, 200)] * 9, (350, 200)], ["out"]),
        (DOOR, [(250, 200), *[(305, 200), (295, 200)] * 9, (250, 200)], []),
        (DOOR, [(250, 420), (350, 420)], []),
        (DOOR, [(250, 420), (350, 420), (350, 200), (250, 200)], ["in"]),
        (DOOR, [(250, 390), (305, 390), (305, 410), (250, 410)], []),
        (DOOR, [(250, 390), (305, 390), (350, 450)], ["out"]),
        # Feet that the frame cuts off.
        ("door=300,0,300,479", [(350, 480), (250, 480)], ["in"]),
        ("door=0,475,640,475", [(300, 400), (300, 480), (300, 400)], ["in", "out"]),
    ],
)
def test_crossings(line, path, expected):
    summary, events, _ = count(walk(*path), line, ())
    assert [event["event"] for event in events] == expected
    assert summary["lines"]["door"] == {way: expected.count(way) for way in ("in", "out")}


@pytest.mark.parametrize("seed", range(5))
def test_a_random_walk_crosses_a_long_line_as_often_as_it_changes_sides(seed):
    xs = 300 + 40 * np.sin(np.random.default_rng(seed).normal(0, 0.4, 400).cumsum())
    changes = np.diff(np.sign(xs - 300)[np.abs(xs - 300) > 10])
    summary, _, rows = count(walk(*((x, 200) for x in xs)), interval=3)
    assert summary["lines"]["door"] == {"in": (changes < 0).sum(), "out": (changes > 0).sum()}
    assert sum(int(row["in"] or 0) for row in rows) == (changes < 0).sum() > 0


def test_visits_their_lengths_and_the_most_at_once():
    def feet(n):
        first = {1: (50 if n < 10 or n >= 40 else 195 + 8 * (n % 2), 200)}  # sways on the edge
        return first | ({2: (150, 300)} if 20 <= n <= 30 and n != 25 else {})  # vanishes inside

    summary, events, _ = count([record(n, feet(n)) for n in range(100)])
    assert summary["people"] == 2
    assert summary["zones"]["till"] == {"visits": 2, "mean_seconds": 2.0, "most_at_once": 2}
    assert [(e["id"], e["event"], e["time"], e.get("seconds")) for e in events] == [
        (1, "enter", 1, None),
        (2, "enter", 2, None),
        (2, "leave", 3, 1),
        (1, "leave", 4, 3),
    ]


def test_empty_intervals_have_rows_of_zeros():
    people = {5: {1: (350, 200)}, 6: {1: (250, 200)}}
    *_, rows = count([record(n, people.get(n, {})) for n in range(250)], interval=10)
    assert [(r["start"], r["observed_seconds"], r["in"]) for r in rows if r["kind"] == "line"] == [
        ("0.0", "10.0", "1"),
        ("10.0", "10.0", "0"),
        ("20.0", "5.0", "0"),
    ]


@pytest.mark.parametrize("is_told", [True, False], ids=["live", "saved"])
def test_a_gap_is_unobserved_and_no_track_bridges_it(is_told):
    def at(seconds):
        return NOON + timedelta(seconds=seconds)

    before = [record(n, {1: (150, 200)}, at(890 + n / 10)) for n in range(51)]
    after = [
        record(18150 + n, {1: (350, 200)}, at(2705 + n / 10), None if n else 1810) for n in range(9)
    ]
    lost = "door.mp4", "timed out", 5, at(895)
    told = [Gap(*lost), Gap(*lost, 1815, at(2705))] if is_told else []
    summary, events, rows = count([*before, *told, *after], interval=900)
    assert [event["event"] for event in events] == ["enter", "leave", "gap", "gap_end"]
    assert events[-1]["seconds"] == summary["unobserved_seconds"] == 1810
    assert [(r["start"][11:], r["observed_seconds"], r["out"]) for r in rows[1::3]] == [
        ("12:00:00+05:45", "5.0", "0"),
        ("12:15:00+05:45", "0.0", ""),
        ("12:30:00+05:45", "0.0", ""),
        ("12:45:00+05:45", "0.9", "0"),
    ]


def test_intervals_have_no_hole_when_the_clocks_change_or_are_set():
    def at(minutes):
        zone = timezone(timedelta(hours=1 + (minutes >= 100)))
        return (NOON + timedelta(minutes=minutes)).astimezone(zone)

    minutes = [*range(200), *range(150, 300)]
    *_, rows = count([record(600 * n, {}, at(m)) for n, m in enumerate(minutes)], (), (), 7200)
    ends = [datetime.fromisoformat(row[key]) for row in rows for key in ("start", "end")]
    assert ends[1:-1:2] == ends[2::2] and ends[-1].hour % 2 == 0
    assert sum(float(row["observed_seconds"]) for row in rows) == 300 * 60


@pytest.mark.parametrize("leap", [3600, 730 * 86400])
def test_intervals_go_on_after_a_clock_has_leapt_ahead_and_come_back(leap):
    clocks = [NOON + timedelta(seconds=n + leap * (10 <= n < 13)) for n in range(200)]
    *_, rows = count([replace(record(10 * n, {}, c), time=n) for n, c in enumerate(clocks)], (), ())
    assert datetime.fromisoformat(rows[-2]["start"]) == NOON + timedelta(minutes=2)
    assert float(rows[-2]["observed_seconds"]) == 60


def test_a_live_log_holds_its_open_interval_at_any_moment_and_ends_as_usual(tmp_path):
    counter, path, texts = (
        SourceCounter("door.mp4", Shapes.parse(DOOR, TILL)),
        tmp_path / "counts.csv",
        [],
    )
    with Outputs([CountLog(path, 60, append=True), CountLog(texts.append, 60)]) as logs:
        logs.write(Start())
        for n in range(200):
            feet = (250, 350)[n // 7 % 2], 200
            logs.write(*counter.add(record(10 * n, {1: feet}, NOON + timedelta(seconds=n))))
            rows = [r for r in csv.DictReader(path.read_text().splitlines()) if r["kind"] == "line"]
            assert sum(int(row["in"]) + int(row["out"]) for row in rows) == n // 7
        logs.write(*counter.finish())
    assert path.read_text() == "".join(texts)


def test_a_time_far_ahead_is_refused_rather_than_filled_with_rows():
    with pytest.raises(PedhogError, match="jumps"):
        count([record(0, {}), record(10**12, {})])


def test_a_name_stays_text_in_a_spreadsheet():
    *_, rows = count(walk((0, 200)), '=SUM(A1;"x")=1,1,9,9', ())
    assert rows[1]["name"] == '\'=SUM(A1;"x")'


@pytest.mark.parametrize(
    ("line", "zone", "message"),
    [
        ("1,2,3,4", (), "begin with a name"),
        ("a=1,2,3", (), "3 numbers"),
        ("a=1,2,3,x", (), "numbers of pixels"),
        ("a=1,2,3,nan", (), "within"),
        ("a=1,2,1,2", (), "apart"),
        ("a=1,2,3,4,5,6", (), "two points"),
        ([DOOR, DOOR], (), "twice"),
        ([(1, 2, 3, 4)], (), "text of the form"),
        ("a=700,0,700,400", (), "wholly outside"),
        ("a=-100,50,50,-100", (), "wholly outside"),
        ("r=0.5,0,0.5,1", (), "write r=50%,0%,50%,100%"),
        ("a=120%,0,120%,50%", (), "wholly outside"),
        ("a\nb=1,2,30,40", (), "begin with a name"),
        ((), "a=1,2,3,4", "three points"),
        ((), "a=0,0,5,5,9,9", "no area"),
        ((), "a=0,0,90,90,90,0,0,90", "sides cross"),
        ((), "a=700,0,800,0,800,90", "wholly outside"),
    ],
)
def test_wrong_shapes_are_refused(line, zone, message):
    with pytest.raises(OptionError, match=message):
        Shapes.parse(line, zone).check_within(("door.mp4", (640, 480)))


def test_shapes_may_reach_beyond_the_frame_and_be_typed_loosely():
    shapes = Shapes.parse(" a b = -50, 9.5, 900, 9", "all=-9,-9,999,-9,999,999,-9,999,-9,-9")
    shapes.check_within(("door.mp4", (640, 480)))
    assert [shape.name for shape in shapes] == ["a b", "all"]


@pytest.mark.parametrize("name", ["入口\u3000東", "Tür\xa01", "در\u200cها"])
def test_any_space_or_joiner_may_stand_in_a_name(name):
    summary, *_ = count(walk((350, 200), (250, 200)), f"{name}=300,100,300,400", ())
    assert summary["lines"] == {name: {"in": 1, "out": 0}}


@pytest.mark.parametrize("line", [DOOR, "door=46.875%,100,300,90%"])
def test_shapes_follow_a_change_of_resolution(line):
    small = [record(2 + n, {2: feet}) for n, feet in enumerate([(125, 150), (175, 150)])]
    small = [replace(each, width=320, height=240) for each in small]
    summary, *_ = count([*walk((350, 200), (250, 200)), *small], line, ())
    assert summary["lines"]["door"] == {"in": 1, "out": 1}


def test_a_line_outside_a_small_first_picture_returns_with_the_picture():
    small = replace(record(0, {}), width=160, height=120)
    large = [record(1 + n, {1: feet}) for n, feet in enumerate([(350, 200), (250, 200)])]
    summary, *_ = count([small, *large], zone=())
    assert (summary["lines"], "notes" in summary) == ({"door": {"in": 1, "out": 0}}, False)


def test_a_later_run_at_another_resolution_takes_the_pixels_as_typed():
    def run(minutes, width):
        records = walk((350, 200), (250, 200))
        start = NOON + timedelta(minutes=minutes)
        return [replace(r, width=width, clock=start + timedelta(seconds=r.time)) for r in records]

    assert count(run(0, 640) + run(5, 1280), zone=())[0]["lines"]["door"]["in"] == 2


def test_a_shape_outside_the_frame_is_left_out_with_a_note_and_not_counted_as_zero():
    summary, *_ = count(walk((350, 200), (250, 200)), [DOOR, "far=700,0,700,400"], ())
    assert list(summary["lines"]) == ["door"] and "'far' lies wholly outside" in summary["notes"][0]


def test_shapes_can_be_replaced_in_mid_run():
    counter = SourceCounter("door.mp4", Shapes.parse(DOOR, TILL))
    items = counter.add(record(0, {1: (150, 200)}))
    counter.typed_shapes = Shapes.parse(DOOR, "till=400,100,500,100,500,400")
    items += counter.add(record(1, {1: (350, 200)})) + counter.finish()
    assert [each.event for each in items if isinstance(each, Event)] == ["enter", "leave", "out"]


def test_the_anchor_is_the_records_unless_one_is_given():
    records = walk((300, 250), (300, 320))  # the centre is 50 px above the feet
    line = "door=0,235,640,235"
    centred = [replace(each, anchor="centre") for each in records]
    counts = [
        count(given, line, (), anchor=anchor)[0]["lines"]["door"]["in"]
        for given, anchor in (
            (records, None),
            (records, "centre"),
            (centred, None),
            (centred, "feet"),
        )
    ]
    assert counts == [0, 1, 1, 0]


def test_whoever_stays_in_an_ignored_area_is_nobody():
    records = [record(n, {1: (150, 200), 2: (350 - 100 * n, 300)}) for n in range(2)]
    summary, *_ = count(records, ignore="20%,150,30%,150,30%,250,20%,250")
    assert summary["people"] == 1 and summary["zones"]["till"]["visits"] == 0
    assert summary["lines"]["door"]["in"] == 1


def test_a_step_right_through_a_zone_is_a_visit():
    summary, *_ = count(walk((50, 200), (250, 200), (250, 450), (50, 450)))
    assert summary["zones"]["till"] == {"visits": 1, "mean_seconds": 0.05, "most_at_once": 1}


@pytest.mark.parametrize(("frames", "visits"), [(1, 0), (4, 0), (5, 1), (90, 1)])
def test_a_short_stay_is_no_visit_and_a_long_one_counts_from_its_start(frames, visits):
    path = (50, 200), *[(150, 200)] * frames, (50, 200)
    summary, events, rows = count(walk(*path), interval=0.2, min_stay=0.5)
    assert [event["time"] for event in events] == [0.1, (frames + 1) / 10][: 2 * visits]
    assert summary["zones"]["till"]["visits"] == int(rows[2]["visits"]) == visits


@pytest.mark.parametrize(("x", "is_noted"), [(10, True), (630, True), (100, False)])
def test_a_line_at_the_frames_edge_says_that_it_cannot_count(x, is_noted):
    summary, *_ = count(walk(*((at, 300) for at in range(15, 630, 10))), f"a={x},0,{x},480", ())
    assert ("notes" in summary) == is_noted == (summary["lines"]["a"]["out"] == 0)


@pytest.mark.parametrize("cause", ["stated", "leap", "black"])
def test_a_files_time_without_a_picture_is_unobserved(cause):
    before = [record(n, {1: (350, 200)}) for n in range(50)]
    black = [replace(record(n, {}), blind="black") for n in range(50, 300) if cause == "black"]
    after = [record(n, {1: (250, 200)}) for n in range(300, 310)]
    if cause == "stated":
        after[0] = replace(after[0], gap=25.0)
    if cause == "leap":
        after = [replace(each, frame=each.frame - 250) for each in after]
    summary, events, rows = count(before + black + after, zone=(), interval=10)
    assert [event["event"] for event in events] == ["gap", "gap_end"]
    assert summary["unobserved_seconds"] == pytest.approx(25, abs=0.11)
    assert [row["in"] for row in rows[1::2]] == ["0", "", "", "0"]


def test_rows_that_leave_out_empty_frames_are_no_leap():
    summary, *_ = count([record(n, {1: (350, 200)}) for n in (0, 1, 2, 9000, 9001)])
    assert "unobserved_seconds" not in summary


@pytest.mark.parametrize("is_given", [False, True])
@pytest.mark.parametrize(("day", "hours"), [((3, 30), 23), ((10, 26), 25)])
@pytest.mark.parametrize("step", [1, 31])
def test_days_and_hours_follow_the_clock_when_it_changes(day, hours, is_given, step):
    berlin = ZoneInfo("Europe/Berlin")
    start = datetime(2025, *day, tzinfo=berlin).timestamp() - 86400
    clocks = [datetime.fromtimestamp(start + 1800 + 3600 * n, berlin) for n in range(96)]
    # Saved clocks state only their offset.
    records = [
        record(36000 * n, {}, datetime.fromisoformat(clocks[n].isoformat()))
        for n in range(0, 96, step)
    ]
    for interval, lengths in (86400, [24, hours, 24]), (3600, [1] * 60):
        *_, rows = count(records, (), (), interval, timezone=berlin if is_given else None)
        edges = [datetime.fromisoformat(row["start"]) for row in rows]
        assert [(b - a).total_seconds() / 3600 for a, b in pairwise(edges)][
            : len(lengths)
        ] == lengths
        assert all((e.hour * 3600 + e.minute * 60) % interval == 0 for e in edges)


def test_doubt_is_a_part_of_the_observed_time_and_ends_with_it():
    records = [
        replace(record(n, {}), time=float(n), doubt="missed" if 50 <= n < 70 or n >= 80 else None)
        for n in range(90)
    ]
    summary, events, rows = count([*records, replace(records[-1], time=90.0, blind="black")])
    assert [(e["event"], e["time"], e.get("seconds")) for e in events[:4]] == [
        ("doubt", 50, None),
        ("doubt_end", 70, 20),
        ("doubt", 80, None),
        ("doubt_end", 89, 9),
    ]
    assert "person's size" in events[0]["reason"] and summary["doubtful_seconds"] == 29
    assert [list(row.items())[-1] for row in rows if row["kind"] == "line"] == [
        ("doubtful_seconds", "10.0"),
        ("doubtful_seconds", "19.0"),
    ]
